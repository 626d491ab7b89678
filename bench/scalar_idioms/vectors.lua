local function add(a, b) return { x = a.x + b.x, y = a.y + b.y, z = a.z + b.z } end
local function scale(a, k) return { x = a.x * k, y = a.y * k, z = a.z * k } end
local function inner(a, b) return a.x * b.x + a.y * b.y + a.z * b.z end

local position, velocity = { x = 1, y = 0, z = 0 }, { x = 0, y = 1, z = 0.1 }
for _ = 1, 3000000 do
  local squared = inner(position, position)
  velocity = add(velocity, scale(position, -0.001 / (squared * math.sqrt(squared))))
  position = add(position, scale(velocity, 0.001))
end
print((math.modf(position.x * 100)))
