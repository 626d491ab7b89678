#!/usr/bin/env python3
"""Time twill beside its peers, turn by turn, and check that they compute the same thing.

    compare.py tensor TWILL --python PYTHON        peers: PyTorch eager, JAX jit (PYTHON must import both)
    compare.py tensor_more TWILL --python PYTHON   the same peers, on a second set of workloads
    compare.py loops_more TWILL --python PYTHON    the same peers, on more gradient loops over tiny tensors
    compare.py scalar TWILL                        peers: Lua 5.4, LuaJIT's interpreter, LuaJIT
    compare.py scalar_more TWILL                   the same peers, on a second set of programs
    compare.py scalar_idioms TWILL                 and on a third

A ratio is the peer's time over twill's, so above 1 twill is faster. Each time is the best of all rounds.
"""

import argparse
import math
import os
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
SUITES = ("tensor", "tensor_more", "loops_more", "transformer", "scalar", "scalar_more", "scalar_idioms")
LUA_PEERS = ("lua5.4", "luajit -joff", "luajit")

Times = dict[str, float]  # Milliseconds, by workload.


class Row(NamedTuple):
    system: str
    workload: str
    milliseconds: float
    checksum: float


def output_of(*command: str | Path) -> str:
    environment = os.environ | {"PYTHONPATH": str(HERE)}
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, env=environment).stdout


def reported(system: str, *command: str | Path) -> Iterator[Row]:
    """Rows that a program timed and printed itself."""
    for workload, milliseconds, checksum in map(str.split, output_of(*command).splitlines()):
        yield Row(system, workload, float(milliseconds), float(checksum))


def whole_process(system: str, command: list[str], program: Path) -> Row:
    start = time.perf_counter()
    output = output_of(*command, program)
    return Row(system, program.stem, (time.perf_counter() - start) * 1e3, float(output))


def lua_program(program: Path, peer: str) -> Path:
    """LuaJIT has a program of its own where its dialect differs."""
    own = program.with_suffix(".luajit")
    return own if peer.startswith("luajit") and own.exists() else program.with_suffix(".lua")


def one_round(suite: str, twill: str, python: str, only: list[str]) -> Iterator[Row]:
    is_scalar = suite.startswith("scalar")
    for program in sorted((HERE / suite).glob("*.tw")):
        if not is_scalar:
            yield from reported("twill", twill, "run", program, *only)
        elif not only or program.stem in only:
            yield whole_process("twill", [twill, "run"], program)
            yield from (whole_process(peer, peer.split(), lua_program(program, peer)) for peer in LUA_PEERS)
    if not is_scalar:
        for peer in ("torch", "jax"):
            yield from reported(peer, python, "-m", f"peers.{suite}", peer, *only)


def best_times(rows: Iterator[Row]) -> dict[str, Times]:
    best: dict[str, Times] = defaultdict(dict)
    checksums: dict[str, float] = {}
    for system, workload, milliseconds, checksum in rows:
        best[system][workload] = min(milliseconds, best[system].get(workload, math.inf))
        if not math.isclose(checksum, checksums.setdefault(workload, checksum), rel_tol=1e-5, abs_tol=2e-6):
            sys.exit(f"{workload}: twill computes {checksums[workload]}, {system} computes {checksum}")
    return best


def print_comparison(ours: Times, peers: dict[str, Times], without: list[str]) -> None:
    peers = peers | {"fastest": {name: min(times[name] for times in peers.values()) for name in ours}}
    print(f"{'workload':18}{'twill ms':>10}" + "".join(f"{peer:>24}" for peer in peers))
    for name, ms in ours.items():
        print(f"{name:18}{ms:10.3f}" + "".join(f"{t[name]:12.3f} ms{t[name] / ms:8.2f}x" for t in peers.values()))
    for peer, times in peers.items():
        if ratios := {name: times[name] / ms for name, ms in ours.items() if name not in without}:
            worst = min(ratios, key=ratios.__getitem__)
            mean = statistics.geometric_mean(ratios.values())
            print(f"{peer}: geomean {mean:.3f}x, worst {ratios[worst]:.3f}x ({worst})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("twill")
    parser.add_argument("--python", default=sys.executable)
    parser.add_argument("--only", nargs="*", default=[], metavar="WORKLOAD", help="run only these")
    parser.add_argument("--without", nargs="*", default=[], metavar="WORKLOAD", help="leave these out of the summary")
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()

    rounds = (one_round(given.suite, given.twill, given.python, given.only) for _ in range(given.rounds))
    best = best_times(row for rows in rounds for row in rows)
    if "twill" not in best:
        sys.exit("no workload was run")
    print_comparison(best.pop("twill"), best, given.without)


if __name__ == "__main__":
    main()
