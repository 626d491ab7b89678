"""Prints the last line of a CI run: how many cases and steps passed and failed.

usage: tally.py STEPS MESON_LOG...    where each line of STEPS is an exit status and a command
"""

import json
import re
import sys
from pathlib import Path


def cases_in(test: dict[str, str]) -> tuple[int, int]:
    """A test that does not count its own cases is one case."""
    output = test.get("stdout", "")
    own = re.search(r"(\d+) passed, (\d+) failed\n*$", output) or re.search(r"in (\d+) test cases?\)()", output)
    passed, failed = (int(own[1]), int(own[2] or 0)) if own else (int(test["result"] == "OK"), 0)
    return passed, max(failed, int(test["result"] not in ("OK", "SKIP")))


def main() -> int:
    steps = [line.split(" ", 1) for line in Path(sys.argv[1]).read_text().splitlines()]
    logs = [Path(name) for name in sys.argv[2:] if Path(name).exists()]
    counts = [cases_in(json.loads(line)) for log in logs for line in log.read_text().splitlines()]
    counts += [(1, 0) if status == "0" else (0, 1) for status, _ in steps]
    for status, command in steps:
        print("ok  " if status == "0" else "FAIL", command)
    passed, failed = map(sum, zip(*counts, strict=True))
    print(f"{passed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
