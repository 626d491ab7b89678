local function solve(size, row, taken, rising, falling)
  if row == size then return 1 end
  local count = 0
  for column = 0, size - 1 do
    if not taken[column] and not rising[row + column] and not falling[row - column + size] then
      taken[column], rising[row + column], falling[row - column + size] = true, true, true
      count = count + solve(size, row + 1, taken, rising, falling)
      taken[column], rising[row + column], falling[row - column + size] = false, false, false
    end
  end
  return count
end

local function flags(size)
  local cleared = {}
  for i = 0, size - 1 do cleared[i] = false end
  return cleared
end

print(solve(11, 0, flags(11), flags(30), flags(30)))
