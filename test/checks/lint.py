"""Checks the format and style of all code. Every warning is a failure.

usage: lint.py BUILD_FOLDER
"""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from harness import ROOT, files, run_checks


@dataclass
class Lint:
    name: str
    words: list[str | Path]

    def __str__(self) -> str:
        return self.name


def own_code(*patterns: str) -> list[Path]:
    """Conformance cases, fuzzers' inputs and the shape checker's are wrong or ugly on purpose."""
    exempt = [ROOT / "test/conformance", ROOT / "test/fuzz/corpus", ROOT / "test/shapes"]
    return [path for path in files(*patterns) if path.suffix == ".py" or not any(map(path.is_relative_to, exempt))]


def lints(build: Path) -> list[Lint]:
    twill = [f"TWILL_STD={ROOT / 'std'}", str(build / "twill")]
    python = own_code("*.py")
    # The header-only form holds the whole library, so that each header is analysed once rather than once per area.
    whole_library = ROOT / "test/package/consumer/main.cpp"
    tidy = ["clang-tidy", "--quiet"]
    return [
        Lint(
            "clang-tidy of the library",
            [*tidy, whole_library, "--", "-std=c++20", "-DTWILL_NATIVE", f"-I{ROOT}/include", f"-I{build}/include"],
        ),
        *(
            Lint(f"clang-tidy of {path}", [*tidy, "-p", build, "--header-filter=/src/", path])
            for path in files("main.cpp", folders=["src"])
        ),
        Lint("clang-format", ["clang-format", "--dry-run", "--Werror", *own_code("*.hpp", "*.ipp", "*.cpp")]),
        Lint("ruff check", ["ruff", "check", *python]),
        Lint("ruff format", ["ruff", "format", "--check", *python]),
        *(
            Lint(
                f"mypy of {folder}",
                ["mypy", "--cache-dir=/dev/null", *(path for path in python if path.parent == folder)],
            )
            for folder in sorted({path.parent for path in python})
        ),
        Lint("twill check", [*twill, "check", *own_code("*.tw")]),
        Lint("twill fmt", [*twill, "fmt", "--check", *own_code("*.tw")]),
    ]


def complaints(lint: Lint) -> str | None:
    done = subprocess.run(["env", *lint.words], cwd=ROOT, capture_output=True, text=True, check=False)
    is_clean = done.returncode == 0 and ": warning: " not in done.stderr
    report = [line for line in (done.stdout + done.stderr).splitlines() if not line.endswith("no shape problems found")]
    return None if is_clean else "\n" + "\n".join(report)


if __name__ == "__main__":
    sys.exit(run_checks(complaints, lints(Path(sys.argv[1]).resolve())))
