"""Checks the files of test/shapes, which must get exactly the diagnostics that their comments mark.

A line that ends in `# error: text` or `# warning: text` must get one of that severity with that text in its message.

usage: marked_diagnostics.py TWILL
"""

import re
import subprocess
import sys
from pathlib import Path

from harness import ROOT, run_checks

MARK = re.compile(r"# (error|warning): (.*)$")
DIAGNOSTIC = re.compile(r"^\S+?:(\d+):\d+: (?:\w+ )?(error|warning): (.*)$", re.M)


def file_fault(path: Path) -> str:
    marks = (MARK.search(line) for line in path.read_text().splitlines())
    wanted = {(number, mark[1]): mark[2] for number, mark in enumerate(marks, 1) if mark}
    done = subprocess.run(
        [Path(sys.argv[1]).resolve(), "check", path.name],
        cwd=path.parent,
        capture_output=True,
        text=True,
        timeout=60,
        check=False,
    )
    faults = []
    for line, severity, message in DIAGNOSTIC.findall(done.stderr):
        text = wanted.pop((int(line), severity), None)
        if text is None or text not in message:
            faults.append(f"line {line}: unexpected {severity}: {message}")
    faults += [f"line {line}: no {severity} with {text!r}" for (line, severity), text in wanted.items()]
    if done.returncode != int("error:" in done.stderr):
        faults.append(f"status {done.returncode}")
    return "".join(f"\n  {fault}" for fault in faults)


if __name__ == "__main__":
    sys.exit(run_checks(file_fault, sorted((ROOT / "test/shapes").glob("*.tw"))))
