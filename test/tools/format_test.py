"""The formatter keeps the tree and the comments, and formats its own output to itself.

It compares the trees on every use and reports a "format error" if they differ; test/twill/tools/outline_test.tw tests
that comparison. FORMAT_SEED chooses other random programs.
"""

import os
import random
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

from programs import ARITHMETIC, GRAMMAR, program
from scratch import ROOT, TWILL, ScratchTest

SEED = int(os.environ.get("FORMAT_SEED", "1"))


def comments_in(source: bytes) -> list[bytes]:
    strings_and_comments = re.findall(rb'"(?:\\.|[^"\\])*"|#[^\n]*', source, re.S)
    return [found[1:].strip() for found in strings_and_comments if found.startswith(b"#")]


class Properties(ScratchTest):
    def format_each(self, sources: list[bytes]) -> tuple[list[bytes], list[bytes]]:
        """Formats in one run, with a marker file after each. Gives the sources that parse, and their results."""
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        marker = self.write("marker", "# end of file\n")
        for index, source in enumerate(sources):
            (folder / str(index)).write_bytes(source)
        names = [name for index in range(len(sources)) for name in (str(index), str(marker))]
        done = subprocess.run([TWILL, "fmt", *names], cwd=folder, capture_output=True, check=False)
        refused = {int(index): kind for index, kind in re.findall(rb"^(\d+):\d+:\d+: (\w+) error", done.stderr, re.M)}
        self.assertEqual([sources[index] for index, kind in refused.items() if kind != b"syntax"][:3], [])
        results = done.stdout.split(marker.read_bytes())
        kept = [index for index in range(len(sources)) if index not in refused]
        return [sources[index] for index in kept], [results[index] for index in kept]

    def check_properties(self, sources: list[bytes], least_parsing: float) -> None:
        parsing, results = self.format_each(sources)
        self.assertGreater(len(parsing), len(sources) * least_parsing)
        for source, once, twice in zip(parsing, results, self.format_each(results)[1], strict=True):
            self.assertEqual(twice, once, source)
            self.assertEqual(comments_in(once), comments_in(source), source)

    def test_every_file_in_the_tree(self) -> None:
        paths = [path for folder in ["bench", "examples", "std", "test"] for path in (ROOT / folder).rglob("*.tw")]
        self.check_properties([path.read_bytes() for path in paths if path.is_file()], least_parsing=0.85)

    def test_generated_programs(self) -> None:
        chance = random.Random(SEED)
        self.check_properties([program(GRAMMAR, chance).encode() for _ in range(5000)], least_parsing=0.6)

    def dump_of(self, source: str) -> subprocess.CompletedProcess[str]:
        return self.twill("run", "--no-check", "--dump=canonical", "/dev/stdin", stdin=source, status=None)

    def test_generated_arithmetic_keeps_its_values(self) -> None:
        chance = random.Random(SEED)
        ran = 0
        for _ in range(100):
            before = self.dump_of(source := program(ARITHMETIC, chance))
            if before.returncode == 0:
                after = self.dump_of(self.twill("fmt", "/dev/stdin", stdin=source).stdout)
                self.assertEqual(after.stdout, before.stdout, source)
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
