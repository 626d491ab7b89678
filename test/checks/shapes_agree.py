"""Holds the shape checker to the run, on generated tensor programs.

Each program grows by one random statement at a time, and is run unchecked for every value of what the checker cannot
know. A statement that the checker refuses must fail in one of those runs, once all its branches are reached. One that
works is kept, and the shapes and dtypes inferred after it must be those of every run. One that always fails is a
planted mistake, and the share of those that the checker catches is reported.

usage: shapes_agree.py TWILL [--programs COUNT] [--seed FIRST]
"""

import argparse
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from harness import ROOT, run_checks
from tensor_programs import PRELUDE, as_written, generate, with_every_branch_reached

Run = subprocess.CompletedProcess[str]

STATEMENTS = 16
LEAST_SHARE_CAUGHT = 0.5
WORLDS = [["yes", "xx"], ["no", "xxx"], ["yes", "xxx"], ["no", "xx"]]

PROBES = ["t0", "t1", "t2", "t3", "t4", "xs[0]", "xs[-1]", "ys[-1]", "r.a", "r.b", "s.a", "s.b", "zeros(k0, k1)"]
PROBING = (
    'print("probing")\n'
    + "".join(f'let p{i} = {probe}; print("p{i}", shape(p{i}), dtype(p{i}))\n' for i, probe in enumerate(PROBES))
    + 'assert(nbytes([t0, t1, t2, t3, t4, xs, ys, r, s]) < 4000, "the tensors have grown too large")\n'
)
INFERRED = re.compile(r"^(p\d+): (?:scalar|\[(.*)\])(?: (\w+))?$", re.M)
SEEN = re.compile(r"^(p\d+) \[(.*)\] (\w+)$", re.M)


def fits(inferred: str, seen: str) -> bool:
    wanted, found = (sizes.split(", ") if sizes else [] for sizes in (inferred, seen))
    return len(wanted) == len(found) and all("_" in a or a == b for a, b in zip(wanted, found, strict=True))


@dataclass
class Trial:
    """One program, as it grows."""

    binary: Path
    path: Path
    program: str = PRELUDE
    tally: Counter[str] = field(default_factory=Counter)

    def twill(self, *words: str | Path) -> Run:
        return subprocess.run([self.binary, *words], capture_output=True, text=True, timeout=60, check=False)

    def runs(self, statement: str) -> list[Run]:
        self.path.write_text(self.program + statement + PROBING)
        return [self.twill("run", "--no-check", self.path, *world) for world in WORLDS]

    def wrong_inference(self, runs: list[Run]) -> str | None:
        inferred = INFERRED.findall(self.twill("run", ROOT / "test/checks/inferred_shapes.tw", self.path).stdout)
        self.tally.update(inferred=len(inferred), probed=len(PROBES))
        for run in runs:
            seen = {name: (sizes, dtype) for name, sizes, dtype in SEEN.findall(run.stdout)}
            for name, sizes, dtype in inferred:
                if not fits(sizes, seen[name][0]) or dtype not in ("", seen[name][1]):
                    return f"{name} is inferred as [{sizes}] {dtype}, but is {seen[name]}\n{self.path.read_text()}"
        return None

    def try_statement(self, marked: str) -> str | None:
        statement = as_written(marked)
        self.path.write_text(self.program + statement)
        check = self.twill("check", self.path)
        if check.returncode not in (0, 1) or "runtime error" in check.stderr:
            return f"the checker itself fails\n{self.program}{statement}{check.stderr}"
        runs = self.runs(statement)
        if failures(runs) == len(WORLDS):
            self.tally.update(planted=1, caught=check.returncode)
        if check.returncode:
            is_right = failures(runs) or failures(self.runs(with_every_branch_reached(marked)))
            return None if is_right else f"a program that works is refused\n{self.program}{statement}{check.stderr}"
        if any(run.returncode for run in runs):
            return None
        self.program += statement
        return self.wrong_inference(runs)


def failures(runs: list[Run]) -> int:
    return sum("probing" not in run.stdout for run in runs)


def program_fault(binary: Path, seed: int, tallies: list[Counter[str]]) -> str | None:
    chance = random.Random(seed)
    with tempfile.TemporaryDirectory() as folder:
        trial = Trial(binary, Path(folder, "program.tw"))
        tallies.append(trial.tally)
        faults = (trial.try_statement(generate("statement", chance) + "\n") for _ in range(STATEMENTS))
        return next(filter(None, faults), None)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("twill", type=Path)
    parser.add_argument("--programs", type=int, default=12)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    tallies: list[Counter[str]] = []
    seeds = range(options.seed, options.seed + options.programs)
    status = run_checks(lambda seed: program_fault(options.twill.resolve(), seed, tallies), seeds)
    total: Counter[str] = sum(tallies, Counter())
    print(f"shapes inferred: {total['inferred']} of {total['probed']}", file=sys.stderr)
    print(f"planted mistakes caught: {total['caught']} of {total['planted']}", file=sys.stderr)
    return status or int(total["caught"] < LEAST_SHARE_CAUGHT * total["planted"] or not total["inferred"])


if __name__ == "__main__":
    sys.exit(main())
