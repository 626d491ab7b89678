"""The manual's tables give the builtins' parameters their real names, since a call may name its arguments."""

import re
import subprocess
import sys

from harness import ROOT, run_checks

PAGES = ["builtins.md", "data.md", "linear-algebra.md", "tensors.md"]

# What their arguments mean depends on their number or kind.
OVERLOADED = {"arange", "range", "resolve_path", "sort"}

DECLARED = re.compile(r"^fn (\w+)(?:\[.*?\])?\((.*)", re.M)
WRITTEN = re.compile(r"`([\w ]+)(?:` `)?\(([^()`]*)\)`")


def declared_parameters(twill: str) -> dict[str, list[str]]:
    listing = subprocess.run([twill, "doc", "builtins"], check=True, capture_output=True, text=True).stdout
    return {name: re.findall(r"(\w+):", rest) for name, rest in DECLARED.findall(listing)}


def written_parameters(page: str) -> list[tuple[str, list[str]]]:
    """Those of each call in a table's first column, as far as a `...`."""
    cells = re.findall(r"^\| (.*?) \|", (ROOT / "docs" / page).read_text(), re.M)
    return [
        (name, re.findall(r"(?:^|, )(\w+)", parameters.split("...")[0]))
        for names, parameters in WRITTEN.findall("\n".join(cells))
        for name in names.split()
    ]


def main(twill: str) -> int:
    declared = declared_parameters(twill)

    def mismatch(call: tuple[str, list[str]]) -> str | None:
        name, written = call
        return None if written == declared[name][: len(written)] else f"it has {declared[name]}"

    calls = [call for page in PAGES for call in written_parameters(page) if call[0] in declared.keys() - OVERLOADED]
    return run_checks(mismatch, calls)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
