"""Holds native code to the interpreter: generated programs print the same, and leak nothing, in every tier.

usage: tiers_agree.py TWILL [COUNT [FIRST_SEED]]
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import loop_programs
import scalar_programs
from harness import run_checks

Run = subprocess.CompletedProcess[str]


def in_each_tier(twill: str, source: str) -> list[Run]:
    with tempfile.TemporaryDirectory() as scratch:
        program = Path(scratch, "generated.tw")
        program.write_text(source)
        command = [twill, "run", "--no-check", str(program)]
        return [
            subprocess.run(command, env={"TWILL_JIT": tier}, capture_output=True, text=True, timeout=60, check=False)
            for tier in ("0", "1", "always")
        ]


def disagreement(interpreted: Run, *native: Run) -> str | None:
    if interpreted.returncode != 0:
        return f"the interpreter fails: {interpreted.stderr[:300]!r}"
    for run in native:
        if (run.returncode, run.stdout) != (0, interpreted.stdout):
            lines = zip(interpreted.stdout.split("\n"), run.stdout.split("\n"), strict=False)
            wanted, got = next((pair for pair in lines if pair[0] != pair[1]), ("", ""))
            return f"wanted {wanted[:200]!r}, got {got[:200]!r}, status {run.returncode} {run.stderr[:300]!r}"
    return None


def fault_in(twill: str, kind: str, seed: int) -> str | None:
    if kind == "loops":
        return disagreement(*in_each_tier(twill, loop_programs.generate(seed)))
    runs = in_each_tier(twill, scalar_programs.generate(seed))
    return disagreement(*runs) or (None if runs[0].stdout.endswith(" 0\n") else "memory leaks")


def main() -> int:
    count = int(sys.argv[2]) if len(sys.argv) > 2 else 200
    first = int(sys.argv[3]) if len(sys.argv) > 3 else 0
    programs = [(kind, seed) for kind in ("scalar", "loops") for seed in range(first, first + count)]
    return run_checks(lambda program: fault_in(sys.argv[1], *program), programs)


if __name__ == "__main__":
    sys.exit(main())
