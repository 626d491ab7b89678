"""Compares the code that the emitter gives for small functions with their disassembly.

usage: emitted_code.py TWILL
"""

import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from harness import run_checks


@dataclass
class Snippet:
    name: str
    source: str  # of a systems file that declares `f`
    code: list[str]  # the instructions of `f`

    def __str__(self) -> str:
        return self.name


SNIPPETS = [
    Snippet(
        "integers stay in raw registers",
        "fn f(x: I64, y: I64) -> I64 = x * y + 1",
        ["MulInt i2 i0 i1", "AddIntK i2 i2 1", "ReturnInt i2"],
    ),
    Snippet(
        "floats stay in raw registers",
        "fn f(x: F64, y: F64) -> F64 = x / y - 0.5",
        ["DivFloat f2 f0 f1", "AddFloatK f2 f2 -0.5", "ReturnFloat f2"],
    ),
    Snippet(
        "typed fields and items are read unboxed",
        """struct Point { x: F64, count: I64 }
        fn f(p: Point, xs: Arr[F64]) -> F64 = xs[p.count + 1] - p.x""",
        [
            'GetFieldInt i2 v0 "count"',
            "GetItemFloat f3 v1! i2 1",
            'GetFieldFloat f4 v0! "x"',
            "SubFloat f4 f3 f4",
            "ReturnFloat f4",
        ],
    ),
    Snippet(
        "a match on cases is a jump table",
        """enum Shape { Dot, Square(I64), Line }
        fn f(s: Shape) -> I64 = match s { Dot => 0, Square(n) => n, Line => 3 }""",
        [
            'Switch v0 "Dot" L2 "Square" L3 "Line" L4',
            "Jump L1",
            *["Label L2", "LoadInt i1 0", "ReturnInt i1"],
            *["Label L3", "PayloadInt i1 v0", "ReturnInt i1"],
            *["Label L4", "LoadInt i1 3", "ReturnInt i1"],
            *["Label L1", "NoMatch v0!"],
        ],
    ),
    Snippet(
        "a long match on integers is a binary search",
        "fn f(n: I64) { match n { 8 => (), 7 => (), 6 => (), 5 => (), 4 => (), 3 => (), 2 => (), 1 => (), _ => () } }",
        [
            "IfKLessInt 4 i0 L10",
            *["IfKLessInt 2 i0 L11", "IfEqualIntK i0 1 L9", "IfEqualIntK i0 2 L8", "Jump L1"],
            *["Label L11", "IfEqualIntK i0 3 L7", "IfEqualIntK i0 4 L6", "Jump L1"],
            *["Label L10", "IfKLessInt 6 i0 L12", "IfEqualIntK i0 5 L5", "IfEqualIntK i0 6 L4", "Jump L1"],
            *["Label L12", "IfEqualIntK i0 7 L3", "IfEqualIntK i0 8 L2", "Jump L1"],
            *(line for arm in range(2, 10) for line in [f"Label L{arm}", "Jump L0"]),
            *["Label L1", "Label L0", "Load v1 k0", "Return v1!"],
        ],
    ),
    Snippet(
        "constants are folded through variables",
        """let WIDTH: I64 = 4 * 8
        fn f() -> I64 = WIDTH * 2 + 1""",
        ["LoadInt i0 65", "ReturnInt i0"],
    ),
    Snippet(
        "a small function is inlined",
        """fn twice(n: I64) -> I64 = n + n
        fn f(n: I64) -> I64 = twice(n) - 1""",
        ['InlineBegin "twice" "snippet.tw"', "AddInt i1 i0 i0", "InlineEnd", "AddIntK i1 i1 -1", "ReturnInt i1"],
    ),
    Snippet(
        "an inlined predicate becomes jumps",
        """fn is_digit(c: I64) -> Bool = 48 <= c and c <= 57
        fn f(c: I64) -> I64 = if is_digit(c) { 1 } else { 0 }""",
        [
            *['InlineBegin "is_digit" "snippet.tw"', "IfLessIntK i0 48 L1", "IfKLessInt 57 i0 L1", "InlineEnd"],
            *["LoadInt i1 1", "ReturnInt i1"],
            *["Label L1", "LoadInt i1 0", "ReturnInt i1"],
        ],
    ),
    Snippet(
        "only the last use of a variable takes its value",
        "fn f(s: Str, t: Str) -> Str = s + t + s",
        ["Add v2 v0 v1!", "Add v2 v2! v0!", "Return v2!"],
    ),
    Snippet(
        "a use that a loop may repeat is not the last",
        "fn f(s: Str) { while true { print(s) } }",
        ["Jump L1", "Loop L2", 'CallBuiltin v1 "print" v0', "Label L1", "Jump L2"],
    ),
]


def instructions_of_f(listing: str) -> list[str]:
    """Without their source positions and comments."""
    body = re.search(r'function fn\d+ "f" .*\n((?:.+\n)*)', listing)
    return [line.split(" @")[0].strip() for line in body[1].splitlines()] if body else []


def difference(twill: Path, snippet: Snippet) -> str | None:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "snippet.tw").write_text(f"mode systems\n{snippet.source}\n")
        command: list[str | Path] = [twill, "build", "snippet.tw", "--emit=ir"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    found = instructions_of_f(done.stdout)
    return None if found == snippet.code else "\n".join([done.stderr + "the code is:", *found])


if __name__ == "__main__":
    binary = Path(sys.argv[1]).resolve()
    sys.exit(run_checks(lambda snippet: difference(binary, snippet), SNIPPETS))
