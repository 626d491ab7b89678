local size = 64

local function zeros()
  local rows = {}
  for i = 0, size - 1 do
    rows[i] = {}
    for j = 0, size - 1 do rows[i][j] = 0 end
  end
  return rows
end

local grid = zeros()
for i = 0, size - 1 do
  for j = 0, size - 1 do grid[i][j] = (i * i * 7 + j * j * j + i * j) % 11 < 4 and 1 or 0 end
end
for _ = 1, 300 do
  local next = zeros()
  for i = 0, size - 1 do
    for j = 0, size - 1 do
      local alive = 0
      for down = -1, 1 do
        for across = -1, 1 do alive = alive + grid[(i + down) % size][(j + across) % size] end
      end
      next[i][j] = (alive == 3 or alive == 4 and grid[i][j] == 1) and 1 or 0
    end
  end
  grid = next
end

local total = 0
for i = 0, size - 1 do
  for j = 0, size - 1 do total = total + grid[i][j] end
end
print(total)
