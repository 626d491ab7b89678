"""Fails the Nth call that changes a file, for every N, and kills twill there. No file may be lost or half written."""

import itertools
import os
import signal
import subprocess
import unittest

from scratch import ROOT, TWILL, ScratchTest

SHIM = os.environ.get("FAILING_WRITES", str(ROOT / "build/test/tools/libfailing-writes.so"))


class WriteFaults(ScratchTest):
    def setUp(self) -> None:
        super().setUp()
        self.environment |= {"ASAN_OPTIONS": "verify_asan_link_order=0", "TMPDIR": str(self.folder)}

    def files(self) -> dict[str, bytes]:
        return {path.name: path.read_bytes() for path in self.folder.iterdir() if path.is_file()}

    def restore(self, files: dict[str, bytes]) -> None:
        for name in self.files():
            (self.folder / name).unlink()
        for name, content in files.items():
            (self.folder / name).write_bytes(content)

    def sabotaged(self, words: tuple[str, ...], fault: str, call: int) -> subprocess.CompletedProcess[str]:
        settings = [f"LD_PRELOAD={SHIM}", f"FAULT={fault}", f"FAULT_AT={call}"]
        return self.run_command("env", *settings, TWILL, *words, status=None)

    def check_command(self, *words: str) -> None:
        """A failure is reported and changes nothing. After a kill, each file is as it was or as it was to be."""
        old = self.files()
        self.twill(*words)
        new = self.files()
        self.assertNotEqual(old, new)
        for call, fault in ((call, fault) for call in itertools.count() for fault in ["fail", "kill"]):
            self.restore(old)
            done = self.sabotaged(words, fault, call)
            left = self.files()
            if "the fault has struck" not in done.stderr:
                self.assertEqual((done.returncode, left, call > 0), (0, new, True))
                return
            with self.subTest(fault=fault, call=call):
                if fault == "fail":
                    self.assertEqual((done.returncode, left), (1, old), done.stderr)
                    self.assertIn("no space left on device", done.stderr)
                else:
                    self.assertEqual(done.returncode, -signal.SIGKILL)
                    for name in new:
                        self.assertIn(left.get(name), [old.get(name), new[name]], name)

    def check_program(self, source: str) -> None:
        """The program writes `out`, which may or may not exist."""
        self.write("program.tw", source)
        self.check_command("run", "program.tw")
        self.write("out", "what was there before")
        self.check_command("run", "program.tw")

    def test_save(self) -> None:
        self.check_program('save({ name: "model", weights: arange(3000), bias: arange(3000) }, "out")')

    def test_a_save_of_many_writes(self) -> None:
        self.write("out", "what was there before")
        self.write("program.tw", 'save(arange(1100000), "out")')
        self.check_command("run", "program.tw")

    def test_save_value(self) -> None:
        self.check_program('match save_value([1, 2], "out") { Ok(_) => unit, Err(reason) => abort(reason) }')

    def test_write_frame(self) -> None:
        self.check_program('write_frame({ x: arange(20000), y: arange(20000) / 3 }, "out")')

    def test_save_npy(self) -> None:
        self.check_program('save_npy(arange(3000), "out")')

    def test_save_safetensors(self) -> None:
        self.check_program('save_safetensors({ w: arange(3000), b: [1] }, "out")')

    def test_save_svg(self) -> None:
        self.check_program('import "std/plot" as plot\nplot.save_svg(plot.line([1, 2], [3, 4]), "out")')

    def test_fmt_in_place(self) -> None:
        self.write("untidy.tw", "print( 1+2 )")
        self.check_command("fmt", "--write", "untidy.tw")

    def test_build(self) -> None:
        self.write("program.tw", "print(1)")
        self.write("out.twm", "what was there before")
        self.check_command("build", "program.tw", "-o", "out.twm")

    def test_pkg(self) -> None:
        self.check_command("pkg", "init", "demo")
        self.write("base/spool.toml", 'name = "base"\nversion = "1.0.0"\n')
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        for words in [["init"], ["add", "."], ["commit", "-m", "First"], ["tag", "1.0.0"]]:
            self.run_command("git", *identity, *words, folder="base")
        self.twill("pkg", "install")
        self.check_command("pkg", "add", "base", "./base")


if __name__ == "__main__":
    unittest.main()
