"""A seeded generator of loops over small tensors, which the native tier compiles as stretches.

Shapes always fit. What varies is everything that a recording might wrongly take for fixed: values, branches, aliases,
the functions in variables, and the length of the vectors, which changes halfway. Effects come at any depth.
"""

import random
import re

PRELUDE = """\
let n = 0
let calls = 0
let rate = 0.25
let u = 0
let v = 0
let m = 0
let table = 0
let p = 0
let kept = 0
let f = 0
let log_of = list()

fn start(length) {
  n = length
  u = randn(n)
  v = rand(n) + 0.5
  m = randn(n, n) / n
  p = { w: randn(n), bias: 0.5, name: "p" }
  table = randn(2000, n)
  kept = u
  f = fn(x) = tanh(x)
}

fn show(value) = map_leaves(fn(leaf) = print(map(f64_bits, reshape(leaf, -1))), value)
fn counted(x) { calls += 1; x }
fn damped(x: F64, by: F64 = 2.0) -> F64 = x / (by + x * x)
fn scaled_by(k) = fn(x) = x * k
"""

# `<name>` stands for one of the templates of that name. `x` is a vector, and under a transform its variable.
TEMPLATES = {
    "constant": "0.5 | 2 | -1.25 | 3 | 0 | 1",
    "number": "<constant> | rate | (turn / 64) | p.bias | a | damped(rate) | exp(-rate) | (turn % 3) | n | rand()",
    "unary": "tanh | sin | cos | sigmoid | relu | abs | square | erf | atan | floor | sign | round | f",
    "operator": "+ | - | * | + | - | *",
    "vector": """x | x | x | u | v | p.w | local | (<vector> <operator> <vector>) | (<vector> <operator> <scalar>)
        | (<scalar> <operator> <vector>) | <unary>(<vector>) | (<vector> / v) | (<matrix> @ <vector>) | -<vector>
        | (<vector> @ <matrix>) | sqrt(1 + square(<vector>)) | log(1 + exp(<vector>)) | softmax(<vector>)
        | where(<vector> > <scalar>, <vector>, <vector>) | maximum(<vector>, <scalar>) | clip(<vector>, -0.5, v)
        | sum(<matrix>, <axis>) | max(<matrix>, <axis>) | <matrix>[1] | <matrix>[:, 0] | flip(<vector>)
        | <rare_vector>""",
    "rare_vector": """(<vector> ^ 2) | (v ^ <scalar>) | (v ^ 1.5) | cumsum(<vector>) | sort(<vector>)
        | roll(<vector>, 1) | concat([<vector>[1:], <vector>[:1]], 0) | stack(map(fn(e) = e * e, <vector>))
        | (<vector> % 0.75) | <vector>.to(f32).to(f64) | counted(<vector>) | (((table @ <vector>) @ table) / 2000)
        | table[7] | table[3 * turn] | (<vector> + randn(n)) | stop_grad(<vector>) | zeros(n) | fill(<scalar>, n)
        | diag(<matrix>) | solve(m + 4 * eye(n), <vector>) | scaled_by(<scalar>)(<vector>)
        | (if <condition> { <vector> } else { <vector> }) | { let y = copy(<vector>); y[0] = <scalar>; y }
        | gather(<vector>, flip(arange(n))) | fold(fn(y, k) = tanh(y) + k, <vector>, list(1, rate))
        | vmap(fn(row) = sum(row * x))(<matrix>) | checkpoint(fn(y) = sin(y) * y)(<vector>)""",
    "axis": "0 | 1",
    "matrix": """m | m | m | transpose(<matrix>) | (<matrix> <operator> <vector>) | (<matrix> @ <matrix>)
        | (reshape(<vector>, n, 1) * <vector>) | tanh(<matrix>) | softmax(<matrix>, <axis>)""",
    "scalar": """<number> | <number> | <number> | sum(<vector>) | mean(<vector>) | <vector>[0] | <vector>[-1]
        | (<scalar> <operator> <scalar>) | <unary>(<scalar>) | (<vector> @ <vector>) | logsumexp(<vector>)
        | min(<vector>) | (<scalar> ^ 2) | item(<scalar>) | <vector>[turn % n] | mean(<matrix>)
        | mean(table[turn:turn + 4] @ <vector>) | sum(table[turn / 2:turn]) | prod(<vector>)""",
    "condition": """<scalar> > 0 | turn % 16 == 5 | rate < 0.3 | n == 3 | x[0] <= x[1] | p.name == "p"
        | all_finite(x)""",
    "loss": """sum(<vector>) | <scalar> * x[0] | mean(square(<vector>))
        | { let t = x[0]; for k in range(3) { t = sin(t) + <scalar> }; t }""",
    "step": """<vector> | <vector> | grad(fn(x) = <loss>)(x) | grad(fn(x) = <loss>)(x)
        | grad(fn(x) = <loss>)(<vector>) | value_and_grad(fn(x) = <loss>)(x)[1] | hvp(fn(x) = <loss>)(x, v)
        | jvp(fn(x) = <vector>)(x, v)[1] | grad(fn(p) = <loss>)({ w: x, bias: rate, name: "q" }).w
        | jacobian(fn(x) = <vector>)(x)[0]""",
    "statement": """x = tanh(x + <step>) | x = tanh(x + <step>) | x = tanh(x + <step>) | u = tanh(<step>)
        | local = sin(<step>) | a = grad(fn(a) = <loss>)(tanh(a)) | a = tanh(<scalar>)
        | rate = 0.25 + 0.1 * sin(<scalar>) | p.w = cos(<step>)
        | p = { w: tanh(<step>), bias: sin(<scalar>), name: p.name } | kept = x | local = x | u = x
        | x[1] = cos(<scalar>) | { let y = sin(<step>); u = y; local = y } | u[0] = 0.125
        | if <condition> { x = sin(<step>) } | if turn % 32 == 9 { show(x) } | push(log_of, <scalar>)
        | f = scaled_by(tanh(<scalar>)) | if turn == 70 { f = fn(y) = y / 2 } | m = transpose(tanh(<matrix>) / n)
        | m = tanh(<matrix>) / n
        | v = 1 + sigmoid(<step>)""",
}

CHOICES = {name: [choice.strip() for choice in re.split(r"\s\|\s", text)] for name, text in TEMPLATES.items()}
HOLE = re.compile(r"<(\w+)>")
DEEPEST = 5


def expand(name: str, chance: random.Random, depth: int = 0) -> str:
    """The first choices of each template are the ones that end."""
    choice = chance.choice(CHOICES[name] if depth < DEEPEST else CHOICES[name][:3])
    return HOLE.sub(lambda hole: expand(hole[1], chance, depth + 1), choice)


def generate(seed: int) -> str:
    chance = random.Random(seed)
    body = "\n".join(f"    {expand('statement', chance)}" for _ in range(chance.randint(1, 5)))
    lengths = chance.sample([2, 3, 4, 5, 8, 11, 17, 24], 2)
    return f"""{PRELUDE}
fn work(length) {{
  start(length)
  let x = randn(n)
  let local = ones(n)
  let a = 0.5
  for turn in range(100) {{
{body}
  }}
  show([x, local, a, u, v, m, p.w, p.bias, kept, rate, log_of, calls, rand()])
}}

work({lengths[0]})
work({lengths[1]})
"""
