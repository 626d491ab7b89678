local function mixed(x, shift) return x ~ (x >> shift) end

local function next(generator)
  generator.state = generator.state + 0x9e3779b97f4a7c15
  local z = mixed(generator.state, 30) * 0xbf58476d1ce4e5b9
  return mixed(mixed(z, 27) * 0x94d049bb133111eb, 31)
end

local function fnv(text, hash)
  local byte_at = string.byte
  for i = 1, #text do hash = (hash ~ byte_at(text, i)) * 0x100000001b3 end
  return hash
end

local generator, buffer = { state = 1 }, {}
for i = 1, 1000000 do buffer[i] = string.char(next(generator) & 127) end
local text, hash = table.concat(buffer), 0xcbf29ce484222325
for _ = 1, 8 do hash = fnv(text, hash) end
print(hash & 0xffffff)
