local NUMBER, PLUS, TIMES, OPEN, CLOSE, END = 1, 2, 3, 4, 5, 6
local byte_at = string.byte

local function is_digit(byte) return byte >= 48 and byte <= 57 end

local function scan(parser)
  local text = parser.text
  while parser.at <= #text and byte_at(text, parser.at) == 32 do parser.at = parser.at + 1 end
  if parser.at > #text then return END end
  local byte = byte_at(text, parser.at)
  if is_digit(byte) then
    local value = 0
    while parser.at <= #text and is_digit(byte_at(text, parser.at)) do
      value = value * 10 + byte_at(text, parser.at) - 48
      parser.at = parser.at + 1
    end
    return NUMBER, value
  end
  parser.at = parser.at + 1
  if byte == 43 then return PLUS elseif byte == 42 then return TIMES elseif byte == 40 then return OPEN end
  return CLOSE
end

local function advance(parser) parser.token, parser.number = scan(parser) end

local expression

local function factor(parser)
  local value
  if parser.token == NUMBER then
    value = parser.number
  elseif parser.token == OPEN then
    advance(parser)
    value = expression(parser)
  else
    error("expected a number")
  end
  advance(parser)
  return value
end

local function term(parser)
  local value = factor(parser)
  while parser.token == TIMES do
    advance(parser)
    value = value * factor(parser) % 1000003
  end
  return value
end

function expression(parser)
  local value = term(parser)
  while parser.token == PLUS do
    advance(parser)
    value = (value + term(parser)) % 1000003
  end
  return value
end

local function source(depth, seed)
  if depth == 0 then return tostring(seed * 7919 % 10007) end
  local operator = seed % 3 == 0 and " * " or " + "
  return "(" .. source(depth - 1, seed * 2) .. operator .. source(depth - 1, seed * 2 + 1) .. ")"
end

local text, total = source(13, 1), 0
for _ = 1, 100 do
  local parser = { text = text, at = 1, token = END, number = 0 }
  advance(parser)
  total = total + expression(parser)
end
print(total)
