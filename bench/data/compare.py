#!/usr/bin/env python3
"""Time twill's tables, save files, boosted trees and random numbers beside pandas, NumPy and XGBoost.

Run it with a Python that has those three. Each workload runs in a process of its own, whose peak memory is shown too.
A ratio is the peer's time over twill's. twill's `save` flushes to the disk, so NumPy's is timed with a flush as well.
"""

import argparse
import importlib
import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

np: Any = importlib.import_module("numpy")

HERE = Path(__file__).resolve().parent
TABLE_BYTES = 200_000_000


class Measure(NamedTuple):
    milliseconds: float
    checksum: float
    peak_megabytes: float


def write_table(path: Path, cells: list[Any], size: int) -> None:
    """Repeats the rows of the columns until the file has the size."""
    block = "".join(",".join(row) + "\n" for row in zip(*cells, strict=True))
    with path.open("w") as file:
        file.write(",".join(f"c{column}" for column in range(len(cells))) + "\n")
        file.writelines([block] * (size // len(block) + 1))


def make_inputs(folder: Path) -> None:
    random = np.random.default_rng(1)
    numbers = random.normal(50, 100, (10, 20_000))
    short = [[f"{x:.3f}" for x in column] for column in numbers]
    full = [[repr(float(x)) for x in column] for column in numbers]
    cities = random.choice(["Oslo", "Lima", '"Paris, FR"', "Nairobi"], 20_000)
    dates = (np.datetime64("2020-01-01") + random.integers(0, 1500, 20_000)).astype(str)
    write_table(folder / "short.csv", short, TABLE_BYTES)
    write_table(folder / "full.csv", full, TABLE_BYTES)
    write_table(folder / "mixed.csv", [*short[:6], cities, dates], TABLE_BYTES)
    write_table(folder / "small.csv", full, TABLE_BYTES // 10)
    np.save(folder / "large.npy", random.random(62_500_000))

    x = random.normal(size=(100_000, 20))
    signal = x[:, 0] * x[:, 1] + np.sin(2 * x[:, 2]) + x[:, 3:8].sum(axis=1) + random.normal(size=100_000)
    for name, array in {"x": x, "squared": signal, "logistic": 1.0 * (signal > 0)}.items():
        np.save(folder / name, array)


def timed(work: Callable[[], Any], checksum: Callable[[Any], Any]) -> None:
    start = time.perf_counter()
    result = work()
    print((time.perf_counter() - start) * 1e3, checksum(result))


def read_table(path: Path) -> None:
    pandas = importlib.import_module("pandas")
    timed(lambda: pandas.read_csv(path), lambda frame: frame["c0"].mean())


def write_frame(folder: Path) -> None:
    frame = importlib.import_module("pandas").read_csv(folder / "small.csv")
    timed(lambda: frame.to_csv(folder / "written", index=False), lambda _: len(frame))


def save(folder: Path) -> None:
    large = np.load(folder / "large.npy")

    def save_to_disk() -> None:
        with (folder / "written").open("wb") as file:
            np.save(file, large)
            os.fsync(file)

    timed(save_to_disk, lambda _: large.mean())


def fit_trees(folder: Path, objective: str, loss: str) -> None:
    xgboost = importlib.import_module("xgboost")
    x, y = np.load(folder / "x.npy"), np.load(folder / f"{objective}.npy")
    options = {"tree_method": "exact", "objective": loss, "eta": 0.1, "max_depth": 3, "min_child_weight": 0}
    rows = xgboost.DMatrix(x, y)
    timed(lambda: xgboost.train(options, rows, 100), lambda model: np.abs(model.predict(rows) - y).mean())


PEERS: dict[str, Callable[[Path], None]] = {
    "read_frame_short": lambda folder: read_table(folder / "short.csv"),
    "read_frame_full": lambda folder: read_table(folder / "full.csv"),
    "read_frame_mixed": lambda folder: read_table(folder / "mixed.csv"),
    "write_frame": write_frame,
    "save": save,
    "load": lambda folder: timed(lambda: np.load(folder / "large.npy"), np.mean),
    "gbm_squared": lambda folder: fit_trees(folder, "squared", "reg:squarederror"),
    "gbm_logistic": lambda folder: fit_trees(folder, "logistic", "binary:logistic"),
    "rand": lambda _: timed(lambda: np.random.default_rng(1).random(10**7), np.mean),
    "randn": lambda _: timed(lambda: np.random.default_rng(1).standard_normal(10**7), lambda x: np.mean(x * x)),
}


def measure(folder: Path, *command: str | Path) -> Measure:
    (folder / "written").unlink(missing_ok=True)
    with subprocess.Popen([*command, folder], stdout=subprocess.PIPE, text=True) as process:
        _, status, usage = os.wait4(process.pid, 0)
        if status != 0:
            sys.exit(f"failed: {command}")
        milliseconds, checksum = map(float, process.communicate()[0].split())
    return Measure(milliseconds, checksum, usage.ru_maxrss / 1e3)


def compare(twill: str, folder: Path, workloads: list[str], rounds: int) -> None:
    print(f"{'workload':18}{'twill ms':>10}{'MB':>7}{'peer ms':>10}{'MB':>7}{'ratio':>8}")
    for name in workloads:
        ours = min(measure(folder, twill, "run", HERE / "workloads.tw", name) for _ in range(rounds))
        theirs = min(measure(folder, sys.executable, __file__, name, "--peer-in") for _ in range(rounds))
        if not math.isclose(ours.checksum, theirs.checksum, rel_tol=0.01):
            sys.exit(f"{name}: twill computes {ours.checksum}, its peer {theirs.checksum}")
        sides = "".join(f"{side.milliseconds:10.1f}{side.peak_megabytes:7.0f}" for side in (ours, theirs))
        print(f"{name:18}{sides}{theirs.milliseconds / ours.milliseconds:7.2f}x", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("twill")
    parser.add_argument("--only", nargs="*", choices=list(PEERS), default=list(PEERS), metavar="WORKLOAD")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--inputs", type=Path, help="a folder in which the inputs, 1.1 GB, are kept between runs")
    parser.add_argument("--peer-in", type=Path, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.peer_in:
        return PEERS[given.twill](given.peer_in)

    with tempfile.TemporaryDirectory() as scratch:
        folder = (given.inputs or Path(scratch)).resolve()
        if not (folder / "logistic.npy").exists():
            # A child's peak memory is at least its parent's, so this process must stay small.
            with ProcessPoolExecutor(1) as pool:
                pool.submit(make_inputs, folder).result()
        compare(given.twill, folder, given.only, given.rounds)


if __name__ == "__main__":
    main()
