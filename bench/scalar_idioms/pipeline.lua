local function range(count)
  local items = {}
  for i = 1, count do items[i] = i - 1 end
  return items
end

local function map(f, items)
  local results = {}
  for i = 1, #items do results[i] = f(items[i]) end
  return results
end

local function filter(keep, items)
  local kept, count = {}, 0
  for i = 1, #items do
    if keep(items[i]) then
      count = count + 1
      kept[count] = items[i]
    end
  end
  return kept
end

local function fold(f, total, items)
  for i = 1, #items do total = f(total, items[i]) end
  return total
end

local total = 0
for k = 0, 199 do
  local xs = map(function(x) return x * k + 1 end, range(10000))
  local thirds = filter(function(x) return x % 3 == 0 end, xs)
  total = total + fold(function(so_far, x) return so_far + x % 7 end, 0, thirds)
end
print(total)
