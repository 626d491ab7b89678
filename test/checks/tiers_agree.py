"""Holds native code to the interpreter: generated programs print the same, and leak nothing, in every tier.

usage: tiers_agree.py TWILL [COUNT [FIRST_SEED]]
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from harness import run_checks
from scalar_programs import generate


def fault_in(twill: str, seed: int) -> str | None:
    with tempfile.TemporaryDirectory() as scratch:
        program = Path(scratch, "generated.tw")
        program.write_text(generate(seed))
        command = [twill, "run", "--no-check", str(program)]
        interpreted, *native = (
            subprocess.run(command, env={"TWILL_JIT": tier}, capture_output=True, text=True, timeout=60, check=False)
            for tier in ("0", "1", "always")
        )
    if interpreted.returncode != 0 or not interpreted.stdout.endswith(" 0\n"):
        return f"the interpreter gives {interpreted.stdout!r} {interpreted.stderr[:300]!r}"
    for run in native:
        if (run.returncode, run.stdout) != (0, interpreted.stdout):
            return f"wanted {interpreted.stdout!r}, got status {run.returncode}, {run.stdout!r} {run.stderr[:300]!r}"
    return None


def main() -> int:
    count = int(sys.argv[2]) if len(sys.argv) > 2 else 200
    first = int(sys.argv[3]) if len(sys.argv) > 3 else 0
    return run_checks(lambda seed: fault_in(sys.argv[1], seed), range(first, first + count))


if __name__ == "__main__":
    sys.exit(main())
