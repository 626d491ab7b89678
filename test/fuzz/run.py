"""Runs fuzzers. Their corpora and findings are kept in the build folder. docs/fuzzing.md is the manual.

usage: run.py TWILL BUILD_FOLDER NAME|all [SECONDS|brief]
"""

import os
import re
import resource
import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
CASES = HERE.parent / "conformance"
NAMES = re.findall(r'\{"(\w+)", \{fuzz_', (HERE / "targets.hpp").read_text())


def small_files(*patterns: str) -> list[Path]:
    return [
        path for pattern in patterns for path in CASES.glob(pattern) if path.is_file() and path.stat().st_size < 1500
    ]


def sow(twill: str, name: str, corpus: Path) -> None:
    """Fills a new corpus from the conformance cases."""
    corpus.mkdir(parents=True)
    if name in ("modules", "assembler"):
        form = ["--emit=ir"] if name == "assembler" else []
        for case in small_files("systems/*.tw", "evaluation/*.tw"):
            subprocess.run([twill, "build", case, *form, "-o", corpus / case.stem], capture_output=True, check=False)
    elif name in ("saves", "tables"):
        for data in small_files("data/support/**/*"):
            shutil.copy(data, corpus)
    elif name != "programs":
        for case in small_files("syntax/*.tw", "typing/*.tw", "checker/*.tw", "systems/*.tw"):
            shutil.copy(case, corpus)


def fuzz(twill: str, build: Path, name: str, seconds: str) -> bool:
    """Whether nothing was found."""
    corpus = build / "corpus" / name
    if not corpus.exists():
        sow(twill, name, corpus)
    length = ["-seed=1", "-runs=500"] if seconds == "brief" else [f"-max_total_time={seconds}"]
    # The entropic schedule takes time quadratic in the features, of which bytecode has tens of thousands.
    options = [
        *length,
        "-entropic=0",
        "-detect_leaks=0",
        "-max_len=4096",
        "-timeout=30",
        f"-artifact_prefix={build}/{name}-",
    ]
    environment = {
        "TWILL_FUZZ_TARGET": name,
        "TWILL_THREADS": "1",
        # LeakSanitizer cannot follow the pointer in a NaN box, so it would take every living value for a leak.
        "ASAN_OPTIONS": "detect_leaks=0",
        "UBSAN_OPTIONS": "halt_on_error=1:print_stacktrace=1",
    }
    done = subprocess.run(
        [build / "test/fuzz/twill-fuzz", *options, corpus, *HERE.glob(f"corpus/{name}")],
        env=os.environ | environment,
        stderr=subprocess.PIPE,
        text=True,
        errors="replace",
        check=False,
    )
    report = [line for line in done.stderr.splitlines() if not re.match(r'#\d+\t|INFO|"|#####|\tNEW_FUNC', line)]
    print(f"{name}:", "\n".join(report), flush=True)
    return done.returncode == 0


def main() -> int:
    twill, build, name, seconds = [*sys.argv[1:], "600", ""][:4]
    if name not in [*NAMES, "all"]:
        sys.exit(f"the fuzzers are: {', '.join(NAMES)}")
    # Instrumented frames are many times their usual size.
    resource.setrlimit(resource.RLIMIT_STACK, (512 << 20, resource.getrlimit(resource.RLIMIT_STACK)[1]))
    results = [fuzz(twill, Path(build), each, seconds) for each in NAMES if name in (each, "all")]
    print(f"{results.count(True)} passed, {results.count(False)} failed")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
