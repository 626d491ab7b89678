"""Seeded programs that run hot, change their behaviour midway, and pass objects around. They end, and never fail.

A template's `<type>` stands for an expression of that type, and its `$type` for a variable.
"""

import random
import re

ANNOTATIONS = {
    "int": "I64",
    "num": "F64",
    "bool": "Bool",
    "str": "Str",
    "ints": "Arr[I64]",
    "nums": "Arr[F64]",
    "strs": "Arr[Str]",
    "box": "Box",
    "boxes": "Arr[Box]",
    "opt": "Opt[Str]",
    "table": "Dict[Str, I64]",
    "step": "fn(F64) -> F64",
    "any": "Any",
}

LEAVES = {
    "int": ["0", "3", "-7", "turn", "140737488355327", "4503599627370495"],
    "num": ["0.5", "-2.0", "f64(turn)"],
    "bool": ["true", "turn > 25", "turn % 7 == 3", "turn == 40"],
    "str": ['""', '"ab"', "str(turn % 3)"],
    "ints": ["list(1, turn)"],
    "nums": ["list(0.25, 4.0)"],
    "strs": ['list("x", str(turn))'],
    "box": ['Box { size: 1, weight: 2.0, name: "b" }', 'Box { name: "c", weight: 0.0, size: turn }'],
    "boxes": ['list(Box { size: 5, weight: 1.0, name: "d" })'],
    "opt": ["none()", 'Some("s")'],
    "table": ["new_table()"],
    "step": ["half", "fn(x: F64) -> F64 = x + 1.0"],
    "any": ["unit", "1.5", '"any"'],
}

EXPRESSIONS: dict[str, list[str]] = {
    "int": [
        "(<int> + <int>)",
        "(<int> * <int> % 1000003)",
        "(<int> // 7)",
        "(<int> % (turn + 2))",
        "(<int> xor (<int> shl 9))",
        "len(<str>)",
        "<box>.size",
        "<ints>[0]",
        "dict_or(<table>, <str>, <int>)",
        "depth(turn % 4)",
    ],
    "num": [
        "(<num> * <num> % 64.0)",
        "(<num> - <num>)",
        "(<num> / 3.0)",
        "(-<num>)",
        "sin(<num>)",
        "maximum(<num>, <num>)",
        "(<num> // 3.0)",
        "floor(<num>)",
        "<box>.weight",
        "<nums>[turn % 2]",
        "(<step>)(<num>)",
    ],
    "bool": [
        "(<num> < <num>)",
        "(<int> >= <int>)",
        "(<str> == <str>)",
        "(<any> == <any>)",
        "(<bool> and not <bool>)",
        "(<opt> == None)",
        "dict_has(<table>, <str>)",
    ],
    "str": ["slice(<str> + <str>, 0, 9)", "<box>.name", "<strs>[0]", 'match <opt> { Some(s) => s, None => "-" }'],
    "ints": ["list(<int>, <int>)"],
    "nums": ["list(<num>, <num>)"],
    "strs": ["list(<str>, <str>)"],
    "box": ["(Box { size: <int>, weight: <num>, name: <str> })", "<boxes>[0]"],
    "boxes": ["list(<box>, <box>)"],
    "opt": ["Some(<str>)", "doubled(<opt>)"],
    "table": [],
    "step": ["scaler(<num>)", "counter()"],
    "any": ["any_of(<int>)", "any_of(<num>)", "any_of(<str>)", "any_of(<box>)", "any_of(<strs>)"],
}

STATEMENTS = [
    "$box.size = <int>",
    "$box.weight = <num>",
    "$box.name = <str>",
    "$ints[1] = <int>",
    "$nums[0] = <num>",
    "$strs[0] = <str>",
    "$boxes[0] = <box>",
    "$table[<str>] = <int>",
    "push($strs, <str>); $str = pop($strs_again)",
    "push($ints, <int>); $int = pop($ints_again)",
    "shared = <any>",
    "total = (total + <int>) % 99991",
    "note(<any>)",
]

PRELUDE = """
struct Box { size: I64, weight: F64, name: Str }
let shared: Any = unit
let total: I64 = 0
let digest: I64 = 0
fn note(value: Any) { for byte in str(value) { digest = (digest * 31 + byte) % 1000003 } }
fn any_of(value: Any) -> Any = value
fn none() -> Opt[Str] = None
fn new_table() -> Dict[Str, I64] = dict_new()
fn half(x: F64) -> F64 = x / 2.0
fn depth(n: I64) -> I64 = if n == 0 { 0 } else { 1 + depth(n - 1) }
fn doubled(text: Opt[Str]) -> Opt[Str] = Some(slice(text? + "!", 0, 5))
fn scaler(by: F64) -> fn(F64) -> F64 = fn(x: F64) -> F64 = x * by % 9.0
fn counter() -> fn(F64) -> F64 {
  let count = 0.0
  fn(x: F64) -> F64 { count = count + x; count }
}
"""

# The later runs must hold on to no memory.
ENDING = """
fn run_all() { total = 0; shared = unit; for turn in range(60) { work(turn) } }
run_all(); run_all()
let before = mem_live_bytes()
run_all()
print(digest, total, shared, mem_live_bytes() - before)
"""


class Writer:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.is_systems = seed % 2 == 0
        self.variables: list[tuple[str, str]] = []
        self.functions: list[tuple[str, str, str]] = []
        self.count = 0

    def fresh(self) -> str:
        self.count += 1
        return f"v{self.count}"

    def annotated(self, name: str, kind: str) -> str:
        return f"{name}: {ANNOTATIONS[kind]}" if self.is_systems else name

    def variable(self, kind: str) -> str:
        return self.random.choice([name for name, each in self.variables if each == kind])

    def filled(self, template: str, depth: int) -> str:
        chosen: dict[str, str] = {}

        def replacement(match: re.Match[str]) -> str:
            if match[1]:
                return self.expression(match[1], depth)
            return chosen[match[2]] if match[3] else chosen.setdefault(match[2], self.variable(match[2]))

        return re.sub(r"<([a-z]+)>|\$([a-z]+)(_again)?", replacement, template)

    def expression(self, kind: str, depth: int) -> str:
        if depth == 0 or self.random.random() < 0.25:
            has_variable = any(each == kind for _, each in self.variables)
            if has_variable and self.random.random() < 0.8:
                return self.variable(kind)
            leaf = self.random.choice(LEAVES[kind])
            return f"any_of({leaf})" if kind == "any" else f"({leaf})"
        calls = [f"{name}(turn, <{parameter}>)" for name, parameter, result in self.functions if result == kind]
        choice = f"(if <bool> {{ <{kind}> }} else {{ <{kind}> }})"
        return self.filled(self.random.choice([*EXPRESSIONS[kind], *calls, choice]), depth - 1)

    def declaration(self, kind: str, depth: int) -> str:
        name, value = self.fresh(), self.expression(kind, depth)
        self.variables.append((name, kind))
        return f"let {self.annotated(name, kind)} = {value}"

    def block(self, depth: int, in_loop: bool) -> str:
        outer = len(self.variables)
        statements = [self.statement(depth, in_loop) for _ in range(self.random.randint(1, 5))]
        del self.variables[outer:]
        return "{\n" + ";\n".join(statements) + "\n}"

    def statement(self, depth: int, in_loop: bool) -> str:
        kind = self.random.choice(list(ANNOTATIONS))
        match self.random.randrange(10 if depth > 0 else 6):
            case 0:
                return self.declaration(kind, 2)
            case 1 | 2:
                return self.filled(f"${kind} = <{kind}>", 2)
            case 6:
                return f"if {self.expression('bool', 2)} {self.block(depth - 1, in_loop)}"
            case 7:
                return f"for _ in {self.filled('<strs>[:]', 1)} {self.block(depth - 1, True)}"
            case 8:
                name = self.fresh()
                body = self.block(depth - 1, True).replace("{", f"{{ {name} = {name} + 1;", 1)
                return f"let {name} = 0; while {name} < 3 {body}"
            case 9 if in_loop:
                return f"if {self.expression('bool', 1)} {{ {self.random.choice(['break', 'continue'])} }}"
        return self.filled(self.random.choice(STATEMENTS), 2)

    def helper(self) -> str:
        name = self.fresh()
        parameter, result = self.random.choices(list(ANNOTATIONS), k=2)
        self.variables = [("given", parameter)]
        body = self.expression(result, 2)
        self.functions.append((name, parameter, result))
        arrow = f" -> {ANNOTATIONS[result]}" if self.is_systems else ""
        return f"fn {name}({self.annotated('turn', 'int')}, {self.annotated('given', parameter)}){arrow} = {body}"

    def work(self) -> str:
        self.variables = []
        declarations = [self.declaration(kind, 0) for kind in ANNOTATIONS]
        notes = [f"note({name})" for name, kind in self.variables if kind != "step" and self.random.random() < 0.5]
        loop = f"for _ in range(4) {self.block(3, True)}"
        statements = [*declarations, loop, self.block(2, False), *notes]
        return f"fn work({self.annotated('turn', 'int')}) {{\n" + ";\n".join(statements) + "\n}"


def generate(seed: int) -> str:
    """A systems-mode program for an even seed, and a numeric-mode one for an odd seed."""
    writer = Writer(seed)
    functions = [*(writer.helper() for _ in range(8)), writer.work()]
    return ("mode systems\n" if writer.is_systems else "") + PRELUDE + "\n".join(functions) + ENDING
