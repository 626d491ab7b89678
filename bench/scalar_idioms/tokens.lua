local function kind(word)
  if word == "let" then return 1 end
  if word == "fn" then return 2 end
  if word == "while" then return 3 end
  return word == "return" and 4 or 0
end

local text = ""
for i = 0, 1999 do text = text .. "let x" .. i .. " = fn while return y " end
local total = 0
for _ = 1, 100 do
  local words, current = {}, ""
  for i = 1, #text do
    local letter = text:sub(i, i)
    if letter == " " then
      words[#words + 1] = current
      current = ""
    else
      current = current .. letter
    end
  end
  for _, word in ipairs(words) do total = total + kind(word) end
end
print(total)
