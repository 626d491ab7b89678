local function make(depth, seed)
  if depth == 0 then
    if seed % 2 == 0 then return function(x) return x end end
    return function(_) return seed end
  end
  local left, right = make(depth - 1, seed * 3 % 101), make(depth - 1, (seed * 5 + 1) % 103)
  if seed % 3 == 0 then return function(x) return (left(x) + right(x)) % 10007 end end
  return function(x) return left(x) * right(x + 1) % 10007 end
end

local root, total = make(10, 1), 0
for i = 0, 3999 do total = total + root(i) end
print(total)
