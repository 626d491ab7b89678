"""Runs fuzzers. Their corpora and findings are kept in the build folder. docs/fuzzing.md is the manual.

usage: run.py BUILD_FOLDER NAME|all [SECONDS]
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
CASES = HERE.parent / "conformance"
NAMES = re.findall(r'\{"(\w+)", \{fuzz_', (HERE / "targets.hpp").read_text())


def small_files(*patterns: str) -> list[Path]:
    found = sorted(path for pattern in patterns for path in CASES.glob(pattern))
    return [path for path in found if path.is_file() and path.stat().st_size < 1500]


def sow(twill: Path, name: str, corpus: Path) -> None:
    """Fills a new corpus from the conformance cases."""
    corpus.mkdir(parents=True)
    if name in ("modules", "assembler"):
        form = ["--emit=ir"] if name == "assembler" else []
        for case in small_files("systems/*.tw", "evaluation/*.tw"):
            subprocess.run([twill, "build", case, *form, "-o", corpus / case.stem], capture_output=True, check=False)
    elif name != "programs":
        patterns = ["data/support/*", "exchange/support/*"] if name in ("saves", "tables") else ["*/*.tw"]
        for number, file in enumerate(small_files(*patterns)):
            # These run into a limit on purpose, which takes seconds.
            if file.parent.name != "limits" and b"while true" not in file.read_bytes():
                shutil.copy(file, corpus / str(number))


def fuzz(build: Path, name: str, seconds: str) -> bool:
    """Whether nothing was found."""
    corpus = build / "corpus" / name
    if not corpus.exists():
        sow(build / "twill", name, corpus)
    options = [
        f"-max_total_time={seconds}",
        f"-seed={1 if int(seconds) < 60 else 0}",  # A brief run is a check, and repeats. With 0 libFuzzer picks a seed.
        "-entropic=0",  # That schedule takes time quadratic in the features, of which bytecode has tens of thousands.
        "-max_len=4096",
        "-timeout=60",
        f"-artifact_prefix={build}/{name}-",
    ]
    environment = {
        "TWILL_FUZZ_TARGET": name,
        "ASAN_OPTIONS": "allocator_may_return_null=1:malloc_context_size=6",
        "UBSAN_OPTIONS": "print_stacktrace=1",
    }
    done = subprocess.run(
        [build / "test/fuzz/twill-fuzz", *options, corpus, *HERE.glob(f"corpus/{name}")],
        env=environment | os.environ,
        stderr=subprocess.PIPE,
        text=True,
        errors="replace",
        check=False,
    )
    report = [line for line in done.stderr.splitlines() if not re.match(r'#\d+\t|INFO|"|#####|\tNEW_FUNC', line)]
    print(f"{name}:", "\n".join(report), flush=True)
    return done.returncode == 0


def main() -> int:
    build, name, seconds = [*sys.argv[1:], "600", ""][:3]
    if name not in [*NAMES, "all"]:
        sys.exit(f"the fuzzers are: {', '.join(NAMES)}")
    results = [fuzz(Path(build), each, seconds) for each in NAMES if name in (each, "all")]
    print(f"{results.count(True)} passed, {results.count(False)} failed")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
