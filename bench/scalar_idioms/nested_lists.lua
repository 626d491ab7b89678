local function make(size)
  local rows = {}
  for i = 0, size - 1 do
    local row = {}
    for j = 0, size - 1 do row[j] = i * j % 7 end
    rows[i] = row
  end
  return rows
end

local function multiply(a, b, size)
  local c = make(size)
  for i = 0, size - 1 do
    for j = 0, size - 1 do
      local total = 0
      for k = 0, size - 1 do total = total + a[i][k] * b[k][j] end
      c[i][j] = total
    end
  end
  return c
end

print(multiply(make(300), make(300), 300)[101][102])
