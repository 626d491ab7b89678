"""Runs the Python of docs/from-python.md, which must print the numbers that the page shows as twill's output.

Run it with a Python that has NumPy, PyTorch, JAX, pandas, safetensors and scikit-learn.
"""

import math
import re
import subprocess
import sys
import tempfile

from harness import ROOT, run_checks

TASK = re.compile(r"^## ([^\n]*).*?```python\n(.*?)```.*?```output\n(.*?)```", re.M | re.S)
TASKS = {title: (source, output) for title, source, output in TASK.findall((ROOT / "docs/from-python.md").read_text())}


def numbers(output: str) -> list[float]:
    values = re.sub(r"shape=\[.*?\]|dtype=\w+", "", output)
    return [float(number) for number in re.findall(r"-?\d+\.?\d*(?:e[-+]\d+)?", values)]


def task_fault(title: str) -> str | None:
    source, output = TASKS[title]
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run([sys.executable, "-c", source], cwd=folder, capture_output=True, text=True, check=False)
    theirs, ours = numbers(done.stdout), numbers(output)
    same_count = 0 < len(theirs) == len(ours)
    if same_count and all(math.isclose(a, b, abs_tol=2e-6) for a, b in zip(theirs, ours, strict=True)):
        return None
    return f"Python prints\n{done.stdout}{done.stderr}"


if __name__ == "__main__":
    sys.exit(run_checks(task_fault, list(TASKS)))
