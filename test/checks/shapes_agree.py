"""Holds the shape checker to the run, on generated tensor programs.

Each program grows by one random statement at a time, and is run unchecked for every value of what the checker cannot
know. A statement that the checker refuses must fail in one of those runs. One that works is kept, and the shapes and
dtypes inferred after it must be those of every run. One that always fails is a planted mistake, and the share of those
that the checker catches is reported.

usage: shapes_agree.py TWILL [PROGRAMS [FIRST_SEED]]
"""

import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from harness import ROOT
from tensor_programs import PRELUDE, generate

STATEMENTS = 30
LEAST_SHARE_CAUGHT = 0.5
WORLDS = [["yes", "xx"], ["no", "xxx"], ["yes", "xxx"], ["no", "xx"]]
PROBES = ["t0", "t1", "t2", "t3", "t4", "xs[0]", "xs[-1]", "ys[0]", "ys[-1]", "r.a", "r.b", "s.a", "s.b", "zeros(k0, k1)"]
PROBING = (
    'print("probing")\n'
    + "".join(f'let probe_{i} = {probe}; print("probe_{i}", shape(probe_{i}), dtype(probe_{i}))\n' for i, probe in enumerate(PROBES))
    + 'assert(nbytes([t0, t1, t2, t3, t4, xs, ys, r, s]) < 4000, "the tensors have grown too large")\n'
)
INFERRED = re.compile(r"^(probe_\w+): (?:scalar|\[(.*)\])(?: (\w+))?$", re.M)
SEEN = re.compile(r"^(probe_\w+) \[(.*)\] (\w+)$", re.M)


def twill(*words: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run([Path(sys.argv[1]).resolve(), *words], capture_output=True, text=True, timeout=60, check=False)


def disagreements(path: Path, runs: list[subprocess.CompletedProcess[str]], tally: Counter[str]) -> list[str]:
    inferred = INFERRED.findall(twill("run", ROOT / "test/checks/inferred_shapes.tw", path).stdout)
    tally["inferred"] += len(inferred)
    tally["probed"] += len(PROBES)
    faults = []
    for run in runs:
        seen = {name: (sizes.split(", "), dtype) for name, sizes, dtype in SEEN.findall(run.stdout)}
        for name, sizes, dtype in inferred:
            wanted, (found, found_dtype) = sizes.split(", "), seen[name]
            fits = len(wanted) == len(found) and all("_" in a or a == b for a, b in zip(wanted, found, strict=True))
            if not fits or dtype not in ("", found_dtype) or (sizes == "") != (found == [""]):
                faults.append(f"{name} is inferred as [{sizes}] {dtype}, but is {found} {found_dtype}")
    return faults


def program_fault(seed: int, path: Path, tally: Counter[str]) -> str | None:
    chance = random.Random(seed)
    program = PRELUDE
    for _ in range(STATEMENTS):
        statement = generate("statement", chance) + "\n"
        path.write_text(program + statement)
        check = twill("check", path)
        path.write_text(program + statement + PROBING)
        runs = [twill("run", "--no-check", path, *world) for world in WORLDS]
        failures = sum("probing" not in run.stdout for run in runs)
        if check.returncode not in (0, 1) or "runtime error" in check.stderr or (check.returncode and not failures):
            return f"seed {seed}: a program that works is refused\n{program}{statement}{check.stderr}"
        if failures == len(WORLDS):
            tally["planted"] += 1
            tally["caught"] += check.returncode
        if any(run.returncode for run in runs):
            continue
        program += statement
        tally["kept"] += 1
        if faults := disagreements(path, runs, tally):
            return f"seed {seed}: {faults[0]}\n{path.read_text()}"
    return None


def main() -> int:
    count, first = (int(word) for word in (sys.argv[2:] + ["12", "0"][len(sys.argv[2:]):]))
    tally: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        results = [program_fault(seed, Path(folder, "program.tw"), tally) for seed in range(first, first + count)]
    faults = [fault for fault in results if fault]
    print(*faults, sep="\n")
    print(f"{tally['kept']} statements worked; {tally['inferred']} of {tally['probed']} shapes after them were inferred")
    print(f"{tally['caught']} of {tally['planted']} planted mistakes were caught")
    print(f"{count - len(faults)} passed, {len(faults)} failed")
    return 1 if faults or tally["caught"] < LEAST_SHARE_CAUGHT * tally["planted"] else 0


if __name__ == "__main__":
    sys.exit(main())
