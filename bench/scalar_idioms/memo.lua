local memo = {}

local function chain(n)
  if n == 1 then return 1 end
  local known = memo[n]
  if known then return known end
  local length = 1 + chain(n % 2 == 0 and n / 2 or 3 * n + 1)
  memo[n] = length
  return length
end

local best = 0
for i = 1, 399999 do
  local length = chain(i)
  if length > best then best = length end
end
print(best)
