"""Runs every program in examples/, which must end well and print its result.

usage: examples.py TWILL
"""

import subprocess
import sys
from pathlib import Path

from harness import files, run_checks

# Part of what each prints. Losses and plots may differ in their last digits between machines; these do not.
RESULTS = {
    "backtest": "strategy  Sharpe  3.",
    "boosted_trees": "the saved model agrees: true",
    "calculator": "-(8 - 2 - 1) / 4 = -1.25\n2 * (3 + ) is wrong: expected a number at column 10",
    "cnn": "over 95% right: true",
    "config": "refused: $.layers[1]: expected a whole number",
    "gpt": "over one and under two, the shuttle pulls the weft thread through.",
    "gradients": "slope of the root at 4 0.25\none point {slope: 12, offset: 4}",
    "linear_regression": "weights tensor([2, -1, 0.5], shape=[3]) bias 4",
    "newton": "step 6  x  1.00000  y  1.00000",
    "option": "price 10.442696\ndelta 0.636269\nvega 37.488476",
    "parallel": "best rate 0.4",
    "pendulum": "length 1.3 m, friction 0.4 per second",
    "plugins": "the budget of time is spent\n[Dear reader,, Yours, twill] [/signed_by]",
    "shapes": "[32, 784] -> [32, 64] -> [32, 10]",
    "spirals": "over 95% right: true",
    "tables": "gain per unit of price tensor([20, 4.5, 24], shape=[3])",
    "tensors": "regional means tensor([11.625, 13.375, 17.875], shape=[3])",
    "units": "distance in metres 40.77472",
    "word_count": '  "json": ',
}


def example_fault(path: Path) -> str | None:
    if path.stem not in RESULTS:
        return "it has no entry in RESULTS"
    done = subprocess.run([sys.argv[1], "run", path], capture_output=True, text=True, timeout=120, check=False)
    is_right = done.returncode == 0 and RESULTS[path.stem] in done.stdout and "warning" not in done.stderr
    return None if is_right else f"status {done.returncode}\n{done.stdout}{done.stderr}"


if __name__ == "__main__":
    sys.exit(run_checks(example_fault, files("*.tw", folders=["examples"])))
