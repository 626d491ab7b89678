"""The twill lexer and stage 0's give the same tokens, or fail at the same place, for every .tw file in the tree.

usage: lexers_agree.py TWILL STAGE0
"""

import re
import subprocess
import sys
from itertools import zip_longest
from pathlib import Path

from harness import files, run_checks


def tokens(program: str, path: Path) -> list[bytes]:
    done = subprocess.run([program, "tokens", path], capture_output=True, check=False)
    if done.returncode == 0:
        return done.stdout.splitlines()
    place = re.search(rb":\d+:\d+: ", done.stderr)
    return [b"an error at " + (place[0] if place else program.encode() + done.stderr)]


def disagreement(path: Path) -> str | None:
    ours, oracle = (tokens(program, path) for program in sys.argv[1:3])
    return next((f"{a!r}, but stage 0 has {b!r}" for a, b in zip_longest(ours, oracle) if a != b), None)


if __name__ == "__main__":
    sys.exit(run_checks(disagreement, [path for path in files("*.tw") if path.is_file()]))
