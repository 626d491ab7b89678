"""The commands that need no file of tests to themselves."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import unittest

from scratch import PATIENCE, ROOT, TWILL, ScratchTest

SPINNING = 'print("started")\nflush()\nprint("buffered")\nwhile true {\n}\n'

UNWRITTEN_REGISTERS = """twill module format 1 abi 1

unit
  string s0 ""
  about a0 "unwritten.tw" s0 Numeric

  function fn0 "top level" Value captures 0 required 0 parameters 0 registers 3 classes i f v
      BoxInt v2 i0 @0
      CallBuiltin v2 "print" v2! f1 @0
      Return v2! @0
"""


class Usage(ScratchTest):
    def test_version_is_the_projects(self) -> None:
        version = re.findall(r"^  version: '(.*)'", (ROOT / "meson.build").read_text(), re.M)[0]
        for word in ["version", "--version", "-v"]:
            self.assertEqual(self.twill(word).stdout, f"Twill {version}\n")
        self.assertIn(TWILL, self.twill("version", "--verbose").stdout)

    def test_every_command_has_help(self) -> None:
        commands = re.findall(r"^  twill (\w+)", self.twill("--help").stdout, re.M)
        dispatched = re.findall(r'^    "(\w+)" =>', (ROOT / "std/tools/main.tw").read_text(), re.M)
        self.assertCountEqual(commands, dispatched)
        for command in commands:
            self.assertIn(f"Usage: twill {command}", self.twill("help", command).stdout)
            self.assertEqual(self.twill(command, "--help").stdout, self.twill("help", command).stdout)
            self.assertIn("--nonsense", self.twill(command, "--nonsense", status=2).stderr)

    def test_missing_operands(self) -> None:
        for words in ["run", "check", "fmt", "pkg", "test", "test absent", "test --filter", "help nothing"]:
            self.twill(*words.split(), status=2)

    def test_a_slip_in_a_command_gets_a_suggestion(self) -> None:
        self.assertIn("did you mean `check`?", self.twill("chekc", "a.tw", status=1).stderr)

    def test_doctor(self) -> None:
        self.environment |= {"PATH": os.path.dirname(TWILL), "TWILL_THREADS": "3"}
        report = self.twill("doctor").stdout
        self.assertRegex(report, r"ok +kernels +\w+, 3 threads")
        self.assertTrue(report.endswith("\n0 warnings\n"))
        self.write("other/twill", "").chmod(0o755)
        self.environment |= {"PATH": "other", "TWILL_STD": "absent"}
        report = self.twill("doctor", status=1).stdout
        self.assertEqual(re.findall(r"^WARN +(\w+)", report, re.M), ["library", "TWILL_STD", "PATH"])


class Running(ScratchTest):
    def test_an_error_in_an_import_is_placed_from_the_path_as_typed(self) -> None:
        self.write("app/main.tw", 'import "lib/a.tw" as a\na.fail()\n')
        self.write("app/lib/a.tw", 'fn fail() = abort("no")\n')
        errors = self.twill("run", "--no-check", "./app/main.tw", status=1).stderr
        self.assertRegex(errors, r"^app/lib/a.tw:1:\d+: runtime error: .*no\n")
        self.assertRegex(errors, r"\n\./app/main.tw:2:\d+: note: ")

    def test_check_as_json(self) -> None:
        self.write("good.tw", "print(1)\n")
        self.write("bad.tw", "print(1)\nprint(nothing)\n")
        [found] = json.loads(self.twill("check", "good.tw", "--json", "bad.tw", status=1).stdout)
        self.assertEqual((found["file"], found["line"], found["column"]), ("bad.tw", 2, 7))

    def test_trap_nan_stops_at_the_operation(self) -> None:
        for source in [
            "let x = [1, -1]\nlet y = log(x)\n",
            "let x = 0\nlet y = x / x\n",
            "let x = -1\nlet y = sqrt(x)\n",
            "let x = 1\nx -= 1; let y = x; y /= x\n",
            "let x = -1\nlet y = pow(x, 0.5)\n",
            "let x = [0, 1]\nlet y = grad(fn(v) = sum(sqrt(v * v)))(x)\n",
        ]:
            self.write("a.tw", source + "print(y)\n")
            self.assertIn("NaN", self.twill("a.tw").stdout)
            self.assertRegex(self.twill("run", "--trap-nan", "a.tw", status=1).stderr, r"^a.tw:2:\d+: .*NaN")

    def test_trap_nan_changes_nothing_else(self) -> None:
        self.write("a.tw", "print(1 / 4, 1 / 0, log([0, 1]), grad(sin)(1), isnan(nan))\n")
        self.assertEqual(self.twill("run", "--trap-nan", "a.tw").stdout, self.twill("a.tw").stdout)

    def interrupted(self, *words: str) -> tuple[int, str, str]:
        process = self.start(*words)
        assert process.stdout is not None
        os.read(process.stdout.fileno(), len("started\n"))
        process.send_signal(signal.SIGINT)
        process.wait(PATIENCE)
        output, errors = process.communicate(timeout=PATIENCE)
        return process.returncode, output.decode(), errors.decode()

    def test_interrupt_flushes_and_names_the_line(self) -> None:
        self.write("a.tw", SPINNING)
        status, output, errors = self.interrupted("a.tw")
        self.assertEqual((status, output), (130, "buffered\n"))
        self.assertRegex(errors, r"^a.tw:4:\d+: runtime error: interrupted")

    def test_interrupt_ends_a_wait_for_input(self) -> None:
        self.write("a.tw", 'print("started")\nread_line()\n')
        self.assertRegex(self.interrupted("a.tw")[2], r"^a.tw:2:\d+: runtime error: .*interrupted")

    def test_a_closed_pipe_is_a_quiet_exit(self) -> None:
        self.write("a.tw", "while true {\n  print(1)\n}\n")
        process = self.start("a.tw")
        assert process.stdout is not None and process.stderr is not None
        process.stdout.close()
        self.assertEqual(process.stderr.read(), b"")
        self.assertIn(process.wait(PATIENCE), [-signal.SIGPIPE, 128 + signal.SIGPIPE])

    def test_a_failed_write_is_an_error(self) -> None:
        program = self.write("a.tw", "print(1)\n")
        for command in ["run", "fmt"]:
            with program.open("rb") as read_only:
                done = subprocess.run([TWILL, command, program], stdout=read_only, stderr=subprocess.PIPE, check=False)
            self.assertEqual(done.returncode, 1)
            self.assertIn(b"standard output", done.stderr)


class Suites(ScratchTest):
    def test_no_check(self) -> None:
        self.write("a_test.tw", "fn unused() = nothing\n")
        self.assertIn("    a_test.tw:1:15: ", self.twill("test", status=1).stderr)
        self.twill("test", "--no-check")

    def test_paths_are_normalised_and_searched_once(self) -> None:
        self.write("a/b_test.tw", "")
        self.write(".hidden/c_test.tw", "exit(1)")
        (self.folder / "a/loop").symlink_to(self.folder)
        self.assertEqual(
            self.twill("test", ".", "./a//b_test.tw").stdout, "ok    a/b_test.tw\n\n1 file(s): 1 passed, 0 failed\n"
        )


class Executables(ScratchTest):
    def test_needs_nothing_beside_it(self) -> None:
        self.write("source/lib.tw", 'import "std/text" as text\nfn shout(s) = text.upper(s)\n')
        self.write(
            "source/main.tw",
            'mode systems\nimport "lib.tw" as lib\n'
            "fn main() -> I64 {\n  print(lib.shout(args()[1]), sum(ones(3)))\n  7\n}\n",
        )
        self.twill("build", "source/main.tw", "--exe", "-o", "app")
        shutil.rmtree(self.folder / "source")
        self.environment = {"TWILL_STD": "absent"}
        self.assertEqual(self.run_command("./app", "--help", status=7).stdout, "--HELP 3\n")

    def test_a_damaged_one_is_refused(self) -> None:
        self.write("a.tw", 'print("hello")\n')
        self.twill("build", "a.tw", "--exe", "-o", "app")
        app = self.folder / "app"
        before, _, after = app.read_bytes().rpartition(b"hello")
        app.write_bytes(before + b"jello" + after)
        self.assertEqual(self.run_command("./app", status=1).stdout, "")


class Documentation(ScratchTest):
    def test_a_file(self) -> None:
        self.write(
            "a.tw", "# About it.\n\n# Twice\n# as much.\nfn twice(x: F64) -> F64 = 2 * x\nfn _own() {}\nlet N = 3\n"
        )
        self.assertEqual(
            self.twill("doc", "a.tw").stdout,
            "a.tw\n\nAbout it.\n\nfn twice(x: F64) -> F64\n    Twice\n    as much.\n\nlet N = 3\n",
        )

    def test_the_library(self) -> None:
        self.assertRegex(self.twill("doc", "std/text", "split").stdout, r"\nfn split\(.*\n    \S")
        self.assertIn("fn sum(", self.twill("doc", "builtins", "sum").stdout)
        self.assertIn("did you mean `std/text`?", self.twill("doc", "std/txet", status=1).stderr)
        self.assertRegex(self.twill("doc").stdout, r"\nstd/json +\S")

    def test_the_reference_is_current(self) -> None:
        is_current = self.twill("doc", "--markdown").stdout == (ROOT / "docs/library.md").read_text()
        self.assertTrue(is_current, "run: twill doc --markdown > docs/library.md")


class Differential(ScratchTest):
    def test_tells_binaries_apart_by_one_bit(self) -> None:
        self.write("corpus/a.tw", "let x = 0.1 + 0.2\n")
        self.write("corpus/b.tw", "print(1)\nprint(nothing)\n")
        self.write("other", f"#!/bin/sh\n'{TWILL}' \"$@\" | sed s/334p/333p/\n").chmod(0o755)
        runner = [sys.executable, str(ROOT / "test/checks/differential.py"), TWILL]
        self.assertEqual(self.run_command(*runner, TWILL, "corpus").stdout, "2 passed, 0 failed\n")
        self.assertIn("+x = num 0x1.3333333333333p-02", self.run_command(*runner, "other", "corpus", status=1).stdout)


class Modules(ScratchTest):
    def test_a_register_that_was_never_written_is_zero_in_both_tiers(self) -> None:
        self.write("unwritten.ir", UNWRITTEN_REGISTERS)
        self.twill("asm", "unwritten.ir", "-o", "unwritten.twm")
        for tier in ["0", "always"]:
            self.environment["TWILL_JIT"] = tier
            self.assertEqual(self.twill("run", "unwritten.twm").stdout, "0 0\n")


if __name__ == "__main__":
    unittest.main()
