local function padded(text, width)
  while #text < width do text = " " .. text end
  return text
end

local function report(rows, seed)
  local names, lines = { "north", "south", "east", "west", "centre" }, {}
  for row = 0, rows - 1 do
    local amount = (row * 7919 + seed) % 100003
    lines[row + 1] = padded(tostring(row), 6) .. " | " .. names[row % 5 + 1] .. " | " .. padded(tostring(amount), 7) .. "\n"
  end
  return table.concat(lines)
end

local total = 0
for seed = 0, 59 do
  local text = report(10000, seed)
  total = total + #text + text:byte(#text - 1)
end
print(total)
