"""A seeded generator of the statements of tensor programs, many of which are mistakes.

It knows nothing of shapes: it fills templates at random, and leaves it to a run to say which statements work.
"""

import itertools
import random
import re

# `flag` and `n` come from the command line, so the checker cannot know them.
PRELUDE = """\
let flag = args()[1] == "yes"
let n = len(args()[2])
let k0 = 2
let k1 = 3
let t0 = ones(2, 3)
let t1 = [1.0, 0.0, 1.0]
let t2 = eye(3) + 0.5
let t3 = ones(n, 3)
let t4 = ones(2, 2, 3, 3)
let xs = [t0, t1]
let ys = list(t2, t2)
let r = { a: t0, b: t1 }
let s = { a: t2, b: 1.0 }
let box = dict_new()
dict_set(box, "list", [t1])
dict_set(box, "record", { a: t1, b: t1 })
dict_set(box, "function", fn() {})
"""

# `<name>` stands for one of the templates of that name. Conditions are marked « and ».
TEMPLATES = {
    "variable": "t0 | t1 | t2 | t3 | t4 | t0 | t1 | t2",
    "list": "xs | ys",
    "record": "r | s",
    "counter": "k0 | k1",
    "field": "a | b",
    "small": "0 | 1 | 2 | 3 | 1 | 2 | 3",
    "axis": "0 | 0 | 1 | 1 | -1 | -2 | 2",
    "index": "0 | 1 | -1 | 2 | n - 2 | <counter> - 2",
    "size": "<small> | <small> | <counter> | n | n + 1 | 2 * n | len(<atom>) | len(<list>) | 7 / 2 | <counter> % 3",
    "dtype": "f32 | bf16 | f16 | i32 | bool | f64",
    "atom": "<variable> | <variable> | <variable> | <list>[<index>] | <record>.<field>",
    "operand": "<atom> | <atom> | <atom> | <atom> | (<tensor>) | 2.0",
    "reduction": "sum | mean | max | prod | median | argmax | logsumexp",
    "along": "softmax | sort | argsort | flip | diff | cumsum | cummax",
    "condition": "«<test>»",
    "test": """flag | not flag | n > 2 | <counter> > 2 | len(<list>) > 1 | len(shape(<atom>)) == 2
        | flag and <counter> == 2 | shape(<atom>) == shape(<atom>) | len(<atom>) == 3""",
    "tensor": """zeros(<size>, <size>) | ones(<size>) | fill(2, shape(<atom>)) | eye(<size>) | arange(<size>)
        | linspace(0, 1, <size>) | ones(<size>, <size>, <dtype>) | tensor(<list>) | tensor([<atom>, <atom>])
        | <operand> + <operand> | <operand> * <operand> | <operand> / 2 | <operand> ^ <operand> | -<operand>
        | <operand> @ <operand> | <operand> @ <operand> | linear(<operand>, <operand>) | <atom>.to(<dtype>)
        | maximum(<operand>, <operand>) | where(<operand>, <operand>, <operand>) | clip(<operand>, 0, <operand>)
        | greater(<operand>, <operand>) | tanh(<operand>) | sqrt(<operand>) | floor(<operand>) | sign(<operand>)
        | <reduction>(<operand>) | <reduction>(<operand>, <axis>) | <reduction>(<operand>, <axis>, keep: true)
        | sum(<operand>, list(0, <axis>)) | <along>(<operand>) | <along>(<operand>, <axis>)
        | topk(<operand>, <size>, <axis>) | roll(<operand>, 1, <axis>) | reshape(<operand>, <size>, <size>)
        | reshape(<operand>, -1, <size>) | reshape(<operand>, shape(<atom>)) | broadcast_to(<operand>, <size>, 3)
        | transpose(<operand>) | transpose(<operand>, <axis>, <axis>) | concat([<operand>, <operand>], <axis>)
        | concat(<list>, <axis>) | stack([<operand>, <operand>], <axis>) | split(<operand>, <size>, <axis>)[0]
        | split(<operand>, list(1, <size>))[1] | gather(<operand>, list(0, <small>)) | gather(<atom>, t1)
        | squeeze(<operand>) | expand_dims(<operand>, <axis>) | pad(<operand>, list(1, <size>)) | diag(<operand>)
        | diag(<operand>, <axis>) | tril(<operand>) | scatter_add(<operand>, [0, 1], <operand>)
        | <atom>[<index>] | <atom>[<index>:] | <atom>[:<size>] | <atom>[<index>:<index>] | <atom>[:, <index>]
        | <atom>[..., <index>] | <atom>[::2] | <atom>[[0, 1]] | <atom>[[0, 1], :, <index>] | <atom>[:, [1, 0], [0, 0]]
        | <atom>[<atom> > 0.7] | einsum("ij,jk->ik", <operand>, <operand>) | einsum("ii", <operand>)
        | einsum("...i,i->...", <operand>, <operand>) | conv2d(<atom>, ones(2, 2, <size>, 2), pad: <small>)
        | maxpool2d(<atom>, <size>) | conv2d(t4, t4, stride: 2, pad: 1) | det(<operand>) | qr(<operand>)[1]
        | svd(<operand>)[2] | eigh(<operand>)[0] | lstsq(<operand>, <operand>)
        | grad(fn(x) = sum(<step>))(<atom>) | grad(fn(p) = sum(p.a * p.b))(<record>).<field>
        | jacobian(fn(x) = <step>)(<atom>) | jvp(fn(x) = <step>)(<atom>, <atom>)[1] | vmap(fn(x) = <step>)(<atom>)
        | vjp(fn(x) = <step>)(<atom>, <atom>)[1] | fold(fn(x, y) = <step> + y, <atom>, <list>)
        | tensor(map(fn(x) = <step>, <atom>)) | map_leaves(fn(x) = <step>, <record>).<field>
        | zip_leaves(fn(pair) = pair[0] - pair[1], [r, s]).<field> | (if <condition> { <atom> } else { <atom> })""",
    "step": "x * <operand> | (x @ <operand>) | tanh(x) | transpose(x) | sum(x, <axis>) | concat([x, x], <axis>)",
    "change": """<variable> = <tensor> | <variable> = <tensor> | <variable> = <atom> | <counter> = <size>
        | <counter> += 1 | <list>[<index>] = <atom> | <record>.<field> = <atom> | push(<list>, <atom>)
        | <list> = <list> | <record> = <record> | <list> = append(<list>, <atom>) | <list> = [<atom>, <atom>]
        | <record> = { a: <atom>, b: <atom> } | <record> = with_field(<record>, "a", <atom>) | t1[0] = <small>
        | <list> = map(fn(x) = <step>, <list>) | if len(<list>) > 2 { pop(<list>) } | <variable>[0] = <operand>
        | <list> = (if <condition> { xs } else { ys }) | <record> = (if <condition> { r } else { s })
        | dict_set(box, "list", <list>) | dict_set(box, "record", <record>) | <list> = box["list"]
        | box["list"][0] = <atom> | box["record"].<field> = <atom> | box["function"]()
        | dict_set(box, "function", fn() { <plain_change> })""",
    "plain_change": "<counter> = 1 | <variable> = <variable> | <record>.<field> = <variable> | push(<list>, t1)",
    "turns": "range(2) | range(3) | range(20) | range(n) | range(10 * n) | xs | t1",
    "jump": "break | continue",
    "statement": """<variable> = <tensor> | <variable> = <tensor> | <variable> = <tensor> | <variable> = <tensor>
        | <change> | <change> | <change> | <change>
        | if <condition> { <change> } | if <condition> { <change> } else { <change>; <change> }
        | for _ in <turns> { <limit>; <change>; <change> }
        | for i in range(10 * n) { <limit>; if i == <small> { <change> }; <plain_change> }
        | for _ in <turns> { <limit>; <change>; if flag { <jump> }; <change> }
        | { let i = 0; while i < 9 * n { <limit>; i += 1; <change> } }
        | { fn act() { <change>; <change> }; act(); act() }
        | { fn act(p, q) { p.<field> = <atom>; q }; <record> = act(<record>, <record>) }
        | { fn act(x) { if <condition> { return <step> }; <change>; x }; <variable> = act(<atom>) }
        | { fn wrap(x) = { a: x, b: [x, x][0] }; r = wrap(<atom>); s = wrap(<atom>) }
        | { fn again(x, k) = if k <= 0 { x } else { again(<step>, k - 1) }; <variable> = again(<atom>, 2) }
        | { fn again(k) { <plain_change>; if k > 1 { again(k - 1) } }; again(n) }""",
    "limit": "if numel(t0) + numel(t1) + numel(t2) + numel(t3) + nbytes([t4, xs, ys, r, s]) / 8 > 2000 { break }",
}

CHOICES = {name: [choice.strip() for choice in text.split("|")] for name, text in TEMPLATES.items()}
HOLE = re.compile(r"<(\w+)>")


def generate(name: str, chance: random.Random) -> str:
    """Source text for one of the templates of this name."""
    return HOLE.sub(lambda hole: generate(hole[1], chance), chance.choice(CHOICES[name]))


def as_written(statement: str) -> str:
    return statement.replace("«", "").replace("»", "")


def with_every_branch_reached(statement: str) -> str:
    """The statement with conditions that go each way in some run."""
    stand_ins = itertools.cycle(["flag", "n > 2"])
    return re.sub("«.*?»", lambda _: next(stand_ins), statement)
