"""Runs the examples in the README and the docs.

A `twill` block must run, and print the `output` block that directly follows it, if there is one. A `twill-error` block
must fail, with that output among what it writes to standard error. The blocks of a page run in order in one folder. A
block whose first line is `# name.tw` is saved under that name, for later ones to import.

usage: doc_examples.py TWILL
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import ROOT, files, run_checks

EXAMPLE = re.compile(r"^```twill(-error)?\n((?:(?!```).*\n)*)```\n(?:\n*```output\n((?:(?!```).*\n)*)```$)?", re.M)


def file_name(source: str, output: str) -> str:
    named = re.match(r"# ([\w-]+\.tw)\n", source) or re.match(r"([\w-]+\.tw):\d", output)
    return named[1] if named else "example.tw"


def example_fault(example: re.Match[str], folder: Path) -> str | None:
    must_fail, source, output = example.groups()
    name = file_name(source, output or "")
    (folder / name).write_text(source)
    done = subprocess.run(
        [Path(sys.argv[1]).resolve(), "run", name],
        cwd=folder,
        input="",
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
    if must_fail:
        is_right = done.returncode > 0 and (output or "") in done.stderr
    else:
        is_right = done.returncode == 0 and output in (None, done.stdout)
    return None if is_right else f"status {done.returncode}\n{done.stdout}{done.stderr}"


def page_faults(page: Path) -> str:
    text = page.read_text()
    with tempfile.TemporaryDirectory() as folder:
        faults = [(example.start(), example_fault(example, Path(folder))) for example in EXAMPLE.finditer(text)]
    return "".join(f"\nline {len(text[:start].splitlines()) + 1}: {fault}" for start, fault in faults if fault)


if __name__ == "__main__":
    sys.exit(run_checks(page_faults, [*ROOT.glob("README.md"), *files("*.md", folders=["docs"])]))
