"""The formatter keeps the tree and the comments, and formats its own output to itself.

It compares the trees on every use and reports a "format error" if they differ; test/twill/tools/outline_test.tw tests
that comparison. FORMAT_SEED chooses other random programs.
"""

import os
import random
import re
import unittest

from programs import ARITHMETIC, GRAMMAR, program
from scratch import ROOT, ScratchTest

SEED = int(os.environ.get("FORMAT_SEED", "1"))


def comments_in(source: bytes) -> list[bytes]:
    strings_and_comments = re.findall(rb'"(?:\\.|[^"\\])*"|#[^\n]*', source, re.S)
    return [found[1:].strip() for found in strings_and_comments if found.startswith(b"#")]


class Properties(ScratchTest):
    def check_properties(self, sources: list[bytes], least_parsing: float) -> None:
        for index, source in enumerate(sources):
            (self.folder / f"{index}.tw").write_bytes(source)
        errors = self.twill("fmt", "--write", ".", status=None).stderr
        refused = re.findall(r"^(\d+)\.tw:\d+:\d+: (\w+) error", errors, re.M)
        self.assertEqual([sources[int(index)] for index, kind in refused if kind != "syntax"][:3], [])
        self.assertLess(len(refused), len(sources) * (1 - least_parsing))
        again = self.twill("fmt", "--check", ".", status=None)
        self.assertEqual([sources[int(name[:-3])] for name in again.stdout.split()][:3], [])
        self.assertEqual(again.stderr, errors)
        for index, source in enumerate(sources):
            self.assertEqual(comments_in((self.folder / f"{index}.tw").read_bytes()), comments_in(source), source)

    def test_every_file_in_the_tree(self) -> None:
        paths = [path for folder in ["bench", "examples", "std", "test"] for path in (ROOT / folder).rglob("*.tw")]
        self.check_properties([path.read_bytes() for path in paths if path.is_file()], least_parsing=0.85)

    def test_generated_programs(self) -> None:
        chance = random.Random(SEED)
        self.check_properties([program(GRAMMAR, chance).encode() for _ in range(5000)], least_parsing=0.6)

    def test_generated_arithmetic_keeps_its_values(self) -> None:
        chance = random.Random(SEED)
        ran = 0
        for _ in range(100):
            self.write("a.tw", source := program(ARITHMETIC, chance))
            before = self.twill("run", "--no-check", "--dump=canonical", "a.tw", status=None)
            if before.returncode == 0:
                self.twill("fmt", "-w", "a.tw")
                self.assertEqual(self.twill("run", "--no-check", "--dump=canonical", "a.tw").stdout, before.stdout, source)
                ran += 1
        self.assertGreater(ran, 50)


class Layout(ScratchTest):
    def test_corners(self) -> None:
        for source, expected in [
            ("", ""),
            ("\ufeff;mode systems # c\r\n\r\n", "mode systems  # c\n"),
            ("let a = { ; }", "let a = { ; }\n"),
            ("(1).to(f32); 1 .to(f32); (1.5).to(f32)", "(1).to(f32)\n1 .to(f32)\n1.5.to(f32)\n"),
            ("(not (-a)) ^ 2", "not (-a) ^ 2\n"),
            ("t[ 0 , : , ... , : : 2 , ]", "t[0, :, ..., ::2]\n"),
            ("t[\n0,\n]", "t[\n  0\n]\n"),
            ("let {w,b:[c]}=f(x,eps:1)\nw+=1", "let { w, b: [c] } = f(x, eps: 1)\nw += 1\n"),
            ("[a # one\n, b\n,]", "[a,  # one\n  b,\n]\n"),
            ("if a {b}\n    else {c}", "if a { b }\nelse { c }\n"),
            ("if a {\n} # why\nelse {c}", "if a {\n}  # why\nelse {\n  c\n}\n"),
            ("match a {\nA => return\n         1 }", "match a {\n  A => return\n        1,\n}\n"),
        ]:
            with self.subTest(source):
                self.write("a.tw", source)
                self.assertEqual(self.twill("fmt", "a.tw").stdout, expected)


class Writing(ScratchTest):
    def test_keeps_the_mode_and_links_and_leaves_a_tidy_file_alone(self) -> None:
        untidy = self.write("untidy.tw", "let a=1")
        untidy.chmod(0o750)
        (self.folder / "link.tw").symlink_to(untidy)
        tidy = self.write("tidy.tw", "let a = 1\n")
        identity = tidy.stat().st_ino
        self.twill("fmt", "-w", "absent.tw", "link.tw", "tidy.tw", status=1)
        self.assertEqual((untidy.read_text(), untidy.stat().st_mode & 0o777), ("let a = 1\n", 0o750))
        self.assertEqual(tidy.stat().st_ino, identity)
        self.assertCountEqual(os.listdir(self.folder), ["link.tw", "tidy.tw", "untidy.tw"])


if __name__ == "__main__":
    unittest.main()
