"""Common loops over small tensors are compiled, and the others are left for the right reason.

usage: stretches.py TWILL
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from harness import run_checks

SKIPPED = 77

PROGRAM = """\
import "std/optim" as optim
let x = randn(8, 3)
let calls = 0; let flags = map(fn(k) = k > 0, range(5000))
fn loss(w) = mean(square(tanh(x @ w) - 0.5))
fn train() {{
  let w = ones(3)
  for step in range(5000) {{
    {}
  }}
}}
train()
"""
LOOP = "loop.tw:8: "

# The body of the loop, and all that `TWILL_JIT=explain` says of that line.
CASES: dict[str, list[str]] = {
    "w = w - 0.1 * grad(loss)(w)": ["compiled"],
    "w = optim.sgd_step(w, grad(loss)(w), 1 / (1 + step))": ["compiled"],
    "w = w - 0.1 * hvp(loss)(w, w)": ["compiled"],
    "w = tanh(w + 0.1 * sin(w) - step)": ["compiled"],
    "w = w - grad(fn(v) = sum(tanh(x[step % 8] * v + v)) ^ 2)(w)": ["compiled", "given up", "compiled"],
    "w = grad(fn(v) = sum(stack([v[0] * v[1], v[2], v[1]]) * flip(v)))(w) / 9": ["compiled"],
    "w = grad(fn(v) = fold(fn(y, k) = sin(y) + k, v[0], range(500)))(w)": ["compiled"],
    "w = w - grad(fn(v) = loss(v) * len(flags))(w)": ["left to the interpreter: it reads too much"],
    "w = w + 1": [],
    "w = w - grad(fn(v) { calls += 1; loss(v) })(w)": ["compiled"],
    "w = w - grad(fn(v) = loss(v + randn(3)))(w)": ["compiled"],
    "w = w - grad(fn(v) { print(step); loss(v) })(w)": ["left to the interpreter: it calls print"],
    "w = w - grad(fn(v) = sum(ones(5000, 1) * v))(w)": ["left to the interpreter: a tensor is empty or large"],
    "w = grad(fn(v) = if step % 2 == 0 { loss(v) } else { loss(-v) })(w)": ["compiled", "given up"] * 2,
}


def fault_in(body: str) -> str | None:
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "loop.tw").write_text(PROGRAM.format(body))
        command = [str(Path(sys.argv[1]).resolve()), "run", "loop.tw"]
        done = subprocess.run(
            command, cwd=scratch, env={"TWILL_JIT": "explain"}, capture_output=True, text=True, check=False
        )
    said = [line.removeprefix(LOOP) for line in done.stderr.splitlines() if line.startswith(LOOP)]
    is_right = len(said) == len(CASES[body]) and all(map(str.startswith, said, CASES[body]))
    return None if done.returncode == 0 and is_right else done.stderr or "nothing was said"


if __name__ == "__main__":
    has_avx = "avx" in Path("/proc/cpuinfo").read_text().split()
    sys.exit(run_checks(fault_in, list(CASES)) if has_avx else SKIPPED)
