"""Holds one twill binary against another, such as the last release.

Each .tw file of the corpus is run by both with `--dump=canonical`, each time in a fresh copy of its folder. The exit
status, the output and every top-level value must be the same to the bit. The wording of errors may differ.

usage: differential.py OLD NEW FILE_OR_FOLDER ...
"""

import difflib
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import run_checks

SECONDS_FOR_EACH = 120
MOST_LINES_SHOWN = 12


def behaviour(binary: str, program: Path) -> list[str]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = shutil.copytree(program.parent, Path(scratch, "program"), symlinks=True)
        try:
            done = subprocess.run(
                [Path(binary).resolve(), "run", program.name, "--dump=canonical"],
                cwd=folder,
                input=b"",
                capture_output=True,
                timeout=SECONDS_FOR_EACH,
                check=False,
            )
        except subprocess.TimeoutExpired:
            return [f"{binary} did not finish"]
    return [f"status {done.returncode}", *done.stdout.decode(errors="backslashreplace").split("\n")]


def difference(program: Path) -> str:
    old, new = sys.argv[1:3]
    lines = difflib.unified_diff(behaviour(old, program), behaviour(new, program), old, new, n=0, lineterm="")
    return "".join(f"\n    {line[:200]}" for line in list(lines)[:MOST_LINES_SHOWN])


def programs_at(path: Path) -> list[Path]:
    return sorted(path.rglob("*.tw")) if path.is_dir() else [path]


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    sys.exit(run_checks(difference, [program for word in sys.argv[3:] for program in programs_at(Path(word))]))
