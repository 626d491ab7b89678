"""Input past each limit is refused with a message, under caps on memory and time. The docs list every limit."""

import os
import re
import unittest

from scratch import ROOT, TWILL, ScratchTest

# A sanitizer needs terabytes of address space, and is several times slower.
CAPS = "ulimit -t 50" if os.environ.get("TWILL_IS_SANITIZED") == "true" else "ulimit -t 5; ulimit -v 2500000"


def limits_in_header() -> dict[str, int]:
    text = (ROOT / "include/twill/support/limits.hpp").read_text().replace("'", "")
    found = re.findall(r'(?:constexpr \S+ |\{")(\w+)(?: = |", )(?:std::\w+\{)?(\d+)\}?(?: << (\d+))?', text)
    return {name: int(base) << int(shift or 0) for name, base, shift in found}


def number_in(cell: str) -> int:
    digits, _, unit = cell.replace(",", "").partition(" ")
    return 1 << int(digits[2:]) if digits.startswith("2^") else int(digits) << {"": 0, "KB": 10, "MB": 20}[unit]


LIMITS = limits_in_header()

NESTED = "fn nested(depth) = fold(fn(inner, _) = list(inner), 1, range(depth))\n"
RECORDS = "fn nested(depth) = fold(fn(inner, _) = { a: inner }, 1, range(depth))\n"
META = 'mode systems\nimport "std/meta" as meta\n'
JSON = 'import "std/json" as json\nimport "std/text" as text\n'


class Limits(ScratchTest):
    def outcome(self, source: str) -> tuple[int, str]:
        self.write("program.tw", source)
        self.environment.setdefault("TWILL_THREADS", "2")
        done = self.run_command("sh", "-c", CAPS + '; exec "$0" run program.tw', TWILL, status=None)
        return done.returncode, done.stderr

    def assert_refused(self, source: str, message: str) -> None:
        status, errors = self.outcome(source)
        self.assertEqual(status, 1, errors[:500])
        self.assertRegex(errors.partition("\n")[0], r"^\S+\.tw:\d+:\d+: .*" + message)
        self.assertLess(len(errors), 10_000)

    def assert_limited(self, name: str, template: str, message: str, share: float = 0.99) -> None:
        """The program, with a size for `$`, runs at this share of the limit, and is refused just past it and far."""
        self.assertEqual(self.outcome(template.replace("$", str(int(LIMITS[name] * share)))), (0, ""))
        for size in [LIMITS[name] + 1, LIMITS[name] * 50]:
            self.assert_refused(template.replace("$", str(size)), message)

    @unittest.skipIf("ulimit -v" not in CAPS, "a sanitizer cannot run under a cap on address space")
    def test_small_caps_on_address_space(self) -> None:
        self.write("program.tw", "fn depth(n) = if n == 0 { 0 } else { 1 + depth(n - 1) }\nprint(depth(200000))")
        capped = 'ulimit -v $1; exec "$0" run program.tw'
        for kilobytes in ["110000", "250000"]:
            self.assertEqual(self.run_command("sh", "-c", capped, TWILL, kilobytes).stdout, "200000\n")
        self.assertIn("out of memory", self.run_command("sh", "-c", capped, TWILL, "30000", status=1).stderr)

    def test_the_docs_list_them(self) -> None:
        rows = re.findall(r"^\|.*\| (.+) \|.*\| `(\w+)` \|$", (ROOT / "docs/limits.md").read_text(), re.M)
        self.assertEqual({name: number_in(cell) for cell, name in rows}, LIMITS)
        self.assertIn("call_depth", LIMITS)

    def test_calls(self) -> None:
        self.assert_limited("call_depth", "fn f(n) = if n == 0 { 0 } else { 1 + f(n - 1) }\nf($)", "stack overflow")

    def test_registers(self) -> None:
        variables = [f"v{index}" for index in range(1000)]
        body = "".join(f"let {name} = str(n)[:0]\n" for name in variables[:2])
        body += "".join(f"let {name} = v0\n{name} = v1\n" for name in variables[2:])
        self.assert_refused(f"fn f(n) {{\n{body}list(f(n + 1), {', '.join(variables)})\n}}\nf(0)", r"is \d{5} calls")

    def test_calls_through_builtins(self) -> None:
        recursion = "fn f(n) = if n == 0 { 0 } else { map_leaves(fn(_) = f(n - 1), 1) }\n"
        self.assert_limited("callback_depth", recursion + "f($)", "stack overflow", share=0.45)
        in_task = 'import "std/task" as task\ntask.par_map(f, list($))'
        self.assert_limited("callback_depth", recursion + in_task, "stack overflow", share=0.45)

    def test_nesting_in_source(self) -> None:
        forms = [("(", ")"), ("list(", ")"), ("{ a: ", " }"), ("- ", ""), ("fn() = ", ""), ("if true { ", " }")]
        for opening, closing in forms:
            with self.subTest(opening):
                depth = LIMITS["SOURCE_DEPTH"] // 2 - 2
                self.assertEqual(self.outcome(f"let x = {opening * depth}1{closing * depth}"), (0, ""))
                depth = LIMITS["SOURCE_DEPTH"] * 50
                self.assert_refused(f"let x = {opening * depth}1{closing * depth}", "too deep")

    def test_nesting_in_trees(self) -> None:
        for use in ["tensor(nested($))", "grad(fn(_) = 1)(nested($))", "nbytes(nested($))"]:
            self.assert_limited("tree_depth", NESTED + use, "levels deep")

    def test_nesting_in_files(self) -> None:
        self.assert_limited("saved_depth", NESTED + 'save(nested($), "out")\nload("out")', "nested more than")
        self.assert_limited("named_depth", RECORDS + 'save_safetensors(nested($), "out")', "deep")
        parse = 'match json.parse(text.repeat("[", $) + text.repeat("]", $)) { Err(e) => abort(e), _ => unit }'
        self.assert_limited("JSON_DEPTH", JSON + parse, "nested more than")

    def test_nesting_in_messages(self) -> None:
        self.assert_limited("named_depth", NESTED + "assert_close(nested($), nested($))", "deep")
        self.assert_limited("named_depth", NESTED + 'format("{:.1f}", nested($))', "deep")

    def test_sizes(self) -> None:
        self.assert_limited("format_width", 'format("{:$}", 1)', "cannot be above")
        self.assert_limited("format_width", 'format("{:.$f}", 1)', "cannot be above")
        self.assert_limited("window_step", "conv2d(ones(1, 2, 2), ones(1, 1, 1, 1), stride: $)", "stride")
        count = LIMITS["positions"] + 1
        self.assert_refused(f"permutation({count})", "the count must be")
        for operation in ["argsort", "median"]:
            self.assert_refused(f"{operation}(broadcast_to(scalar(1, i8), {count}))", "too long")

    def test_threads(self) -> None:
        self.environment["TWILL_THREADS"] = str(LIMITS["threads"] + 1)
        self.assert_refused("print(sum(exp(rand(1000000))))", "TWILL_THREADS must be")

    def test_computed_types(self) -> None:
        loop = META + "fn T() -> meta.Type {\n  for _ in range($) {}\n  I64\n}\ntype A = T()"
        self.assert_limited("COMPILE_TIME_STEPS", loop, "budget of steps")
        hoard = META + "fn T() -> meta.Type {\n  let kept = buf_new($)\n  I64\n}\ntype A = T()"
        self.assert_limited("COMPILE_TIME_BYTES", hoard, "out of memory", share=0.1)
        self.assert_refused(META + "struct Tower[T] { up: Opt[Tower[Arr[T]]] }\nprint(Tower[I64])", "ever larger")

    def test_the_name_of_a_package(self) -> None:
        self.twill("pkg", "init", "n" * (LIMITS["PACKAGE_NAME_BYTES"] + 1), status=None)
        self.assertFalse((self.folder / "spool.toml").exists())
        self.twill("pkg", "init", "n" * LIMITS["PACKAGE_NAME_BYTES"])

    @unittest.skipIf("-v" not in CAPS, "there is no cap on memory")
    def test_memory(self) -> None:
        for growth in ["push(kept, buf_new(50000000))", "push(kept, rand(5000000))", "text = text + text"]:
            self.assert_refused(f'let kept = list()\nlet text = "x"\nwhile true {{ {growth} }}', "out of memory")
        for size in ["1e9", "1e15"]:
            self.assert_refused(f"print(sum(sort(rand({size}))))", "memory")


if __name__ == "__main__":
    unittest.main()
