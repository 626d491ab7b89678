local total = 0
for y = 0, 499 do
  for x = 0, 499 do
    local cr, ci = x / 250 - 1.5, y / 250 - 1
    local zr, zi, i = 0, 0, 0
    while i < 100 and zr * zr + zi * zi < 4 do
      zr, zi = zr * zr - zi * zi + cr, 2 * zr * zi + ci
      i = i + 1
    end
    total = total + i
  end
end
print(total)
