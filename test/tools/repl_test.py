"""The REPL, through a pipe and on a terminal."""

import os
import pty
import select
import signal
import time
import unittest

from scratch import PATIENCE, TWILL, ScratchTest, hear_interrupts

UP = "\x1b[A"
LEFT = "\x1b[D"
CONTROL_C = "\x03"
CONTROL_D = "\x04"


class Piped(ScratchTest):
    def answers(self, *entries: str) -> list[str]:
        return self.twill(stdin="\n".join(entries)).stdout.splitlines()

    def test_a_refused_assignment_stays_refused(self) -> None:
        self.write("typed.tw", "mode systems\nfn f(n: I64) -> I64 = n")
        self.write("patch.tw", 'mode systems\nimport "typed.tw"\nf = fn(n: I64) -> I64 = 1000')
        entries = ['import "typed.tw"', 'import "patch.tw"', 'import "patch.tw"', "f(3)", "map(f, list(3))"]
        done = self.twill(stdin="\n".join(entries))
        self.assertEqual(done.stdout.splitlines(), ["3", "[3]"])
        self.assertEqual(done.stderr.count("typed.tw is running already"), 2)

    def test_a_file_with_a_syntax_error_can_be_mended(self) -> None:
        self.write("part.tw", "let x = )")
        mend = 'let written = write_file("part.tw", "let x = 4")'
        self.assertEqual(self.answers('import "part.tw"', mend, 'import "part.tw"', "x"), ["4"])

    def test_entries_share_one_scope(self) -> None:
        self.assertEqual(
            self.answers(
                "let k = 1",
                "fn f() = k + g()",
                "fn g() = 10",
                "f()",
                "let k = 2",
                "f()",
                "fn g() = 20",
                "f()",
                "k = k + 1",
                "f()",
                "let sum = sum([k, 1])",
                "sum",
            ),
            ["11", "12", "22", "23", "4"],
        )

    def test_imports_and_types_last(self) -> None:
        self.write("lib.tw", 'print("loaded")\nlet n = 1\n')
        self.assertEqual(
            self.answers(
                'import "lib.tw" as lib',
                "lib.n = 5",
                'import "lib.tw"',
                "n",
                "enum E { A(F64) }",
                "match A(2) { A(x) => x }",
                "fn narrow(x) = x.to(f32)",
                "dtype(narrow([1]))",
            ),
            ["loaded", "5", "2", "f32"],
        )

    def test_survives_errors(self) -> None:
        entries = ["let a = 1; let b = nothing", "$", ")", "fn f() = f() + 1", "f()", ":what", "b", "a", "(1 +"]
        done = self.twill("repl", stdin="\n".join(entries))
        self.assertEqual(done.stdout, "1\n")
        self.assertEqual((done.stderr.count("runtime error"), done.stderr.count("syntax error")), (3, 3))

    def test_an_entry_goes_on_inside_a_string_or_bracket(self) -> None:
        self.assertEqual(self.answers('len("(', '#") + len([ # ]', "1])"), ["4"])

    def test_type_and_shape_run_nothing(self) -> None:
        self.assertEqual(
            self.answers(
                "unit m",
                "let d: m = 3",
                "let w = ones(2, 3)",
                ":shape w * d",
                ":shape 1",
                ":type w",
                ':type "a"',
                ":shape { print(1); w[0] }",
                ":shape w @ w",
                ":q",
                "1",
            ),
            ["[2, 3] m", "[]", "Tensor [2, 3]", "Str", "[3]"],
        )

    def test_abridges_large_tensors(self) -> None:
        row = "[0, 1, 2, ..., 1998, 1999, 2000]"
        self.assertEqual(
            self.answers("{ w: [arange(2001).to(f32)], b: [1, 2] }"),
            [f"{{w: [tensor({row}, shape=[2001], dtype=f32)], b: tensor([1, 2], shape=[2])}}"],
        )


class OnTerminal(ScratchTest):
    def open_repl(self) -> None:
        self.child, self.terminal = pty.fork()
        if self.child == 0:
            hear_interrupts()
            os.execve(TWILL, [TWILL], self.environment | {"TERM": "xterm"})
        self.addCleanup(os.close, self.terminal)
        self.screen = ""
        self.wait_for("twill> ")

    def wait_for(self, text: str) -> None:
        while text not in self.screen:
            if not select.select([self.terminal], [], [], PATIENCE)[0]:
                os.kill(self.child, signal.SIGKILL)
                self.fail(f"{text!r} did not follow {self.screen!r}")
            self.screen += os.read(self.terminal, 4096).decode(errors="replace")
        self.screen = self.screen.partition(text)[2]

    def press(self, keys: str, *expected: str) -> None:
        os.write(self.terminal, keys.encode())
        for text in expected:
            self.wait_for(text)

    def cancel_line(self) -> None:
        """libedit misses a signal that comes between its echo and its next read, so wait as a person would."""
        for _ in range(10):
            time.sleep(0.1)
            os.write(self.terminal, CONTROL_C.encode())
            if select.select([self.terminal], [], [], 2)[0]:
                break
        self.wait_for("twill> ")

    def leave(self) -> None:
        self.press(":q\r")
        self.assertEqual(os.waitpid(self.child, 0)[1], 0)

    def test_interrupt_stops_the_entry_and_not_the_session(self) -> None:
        self.open_repl()
        self.press("let n = 6; print(n * 7); while true {\r", "   ...> ")
        self.press("}\r", "42")
        self.press(CONTROL_C, "interrupted", "twill> ")
        self.press("range(200000)\r", "[0, 1, 2")
        self.press(CONTROL_C, "twill> ")
        self.press("n * n\r", "36", "twill> ")
        self.leave()

    @unittest.skipIf(os.environ.get("TWILL_HAS_LIBEDIT") == "false", "built without libedit")
    def test_editing_completion_and_history(self) -> None:
        self.open_repl()
        self.press("let model = { weights: 700, width: 11 }\r", "\n", "twill> ")
        self.press("let other = 1\r", "\n", "twill> ")
        self.press("abandoned", "abandoned")
        self.cancel_line()
        self.press("model.w\t", "weights  width", "twill> ")
        self.press("e\t + mode\t.wi\t\r", "711", "twill> ")
        self.press(f"100 - 1{LEFT}2\r", "79", "twill> ")
        self.press(CONTROL_D)
        self.assertEqual(os.waitpid(self.child, 0)[1], 0)
        self.open_repl()
        self.press(f"{UP}\r", "79", "twill> ")
        self.leave()


if __name__ == "__main__":
    unittest.main()
