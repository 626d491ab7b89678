local NUM, VAR, ADD, MUL, NEG = 1, 2, 3, 4, 5

local function build(depth, seed)
  if depth == 0 then
    if seed % 3 == 0 then return { kind = VAR, value = seed % 2 == 0 and "x" or "y" } end
    return { kind = NUM, value = seed % 10 }
  end
  if seed % 5 == 0 then return { kind = NEG, value = build(depth - 1, seed * 3 + 1) } end
  local left, right = build(depth - 1, seed * 2 % 1009), build(depth - 1, (seed * 2 + 1) % 1009)
  return { kind = seed % 2 == 0 and ADD or MUL, left = left, right = right }
end

local function eval(expr, env)
  local kind = expr.kind
  if kind == NUM then return expr.value end
  if kind == VAR then return env[expr.value] or 0 end
  if kind == ADD then return (eval(expr.left, env) + eval(expr.right, env)) % 10007 end
  if kind == MUL then return eval(expr.left, env) * eval(expr.right, env) % 10007 end
  return 10007 - eval(expr.value, env)
end

local expr, env, total = build(12, 1), {}, 0
for i = 0, 1999 do
  env.x, env.y = i, i + 1
  total = total + eval(expr, env)
end
print(total)
