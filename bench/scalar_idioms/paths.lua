local total = 0
for _ = 1, 20000 do
  local spot = 100
  for _ = 1, 100 do spot = spot * math.exp(0.0003 + 0.02 * (math.random() - 0.5)) end
  total = total + math.max(spot - 100, 0)
end
print(math.floor(total / 20000 + 0.5))
