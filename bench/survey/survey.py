#!/usr/bin/env python3
"""Time the builtins, the library and the commands at a small and a large size, beside their fastest peer.

A ratio is the peer's time over twill's, so above 1 twill is faster. The status is 1 if a result differs from a peer's.
"""

import argparse
import contextlib
import math
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import peer
from table import Row, Table, read

HERE = Path(__file__).resolve().parent
ATTEMPTS = 3


class Timing(NamedTuple):
    size: int
    nanoseconds: float
    peer_nanoseconds: float | None
    fault: str

    @property
    def ratio(self) -> float | None:
        return None if self.peer_nanoseconds is None else self.peer_nanoseconds / self.nanoseconds

    @property
    def is_slow(self) -> bool:
        return self.ratio is not None and self.ratio < 0.5

    def best_with(self, other: "Timing") -> "Timing":
        """The shorter time of each side."""
        theirs = min(filter(None, [self.peer_nanoseconds, other.peer_nanoseconds]), default=None)
        return Timing(self.size, min(self.nanoseconds, other.nanoseconds), theirs, self.fault or other.fault)


Results = dict[Row, list[Timing]]


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def twill_program(table: Table, rows: list[Row], size: int, twill: Path, settles: bool) -> Iterator[str]:
    yield from [f'import "{HERE}/measure.tw"', *table.imports, f"let n = {size}", f'let twill = "{twill}"']
    yield from (f"let {given.name} = settled({given.twill})" for given in table.inputs_of(rows))
    for row in rows:
        names = ", ".join(table.varied(row))
        code = f"grads(fn({names}) = sum(square({row.twill})))({names})" if row.has_gradient else row.twill
        inputs = ", ".join(f'cast({name}, "{row.dtype}")' for name in table.varied(row))
        yield f"let row = fn({names}) = measure(fn() = {f'settled({code})' if settles else code})"
        yield f"row({inputs})"


def time_at(size: int, table: Table, rows: list[Row], twill: Path) -> Iterator[Timing]:
    # Only large tensors are computed late, or left as views.
    settles = table.peers != ["python"] and size == table.sizes[-1]
    Path("rows.tw").write_text("\n".join(twill_program(table, rows, size, twill, settles)))
    reports = output_of(twill, "run", "--no-check", "rows.tw").split("\x1e\n")[:-1]
    scopes = peer.scopes_for(table, rows, size, twill)
    for row, report in zip(rows, reports, strict=True):
        ours, _, printed = report.partition(" ")
        works = [peer.work_of(row, code, table.varied(row), scopes[name]) for name, code in row.peers]
        faults = [peer.difference(printed, work(), row.dtype) for work in works if row.is_checked]
        theirs = min((peer.nanoseconds(work, settles) for work in works), default=None)
        yield Timing(size, float(ours), theirs, max(faults, default=""))


def best_at(size: int, table: Table, rows: list[Row], twill: Path) -> dict[Row, Timing]:
    """Another process can spoil the few milliseconds of a row, so both sides of one that seems slow are timed again."""
    best: dict[Row, Timing] = {}
    for _ in range(ATTEMPTS):
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            for row, timing in zip(rows, time_at(size, table, rows, twill), strict=True):
                best[row] = timing.best_with(best.get(row, timing))
        if not (rows := [row for row in rows if best[row].is_slow]):
            break
    return best


def survey(table: Table, rows: list[Row], twill: Path) -> Results:
    results: Results = {row: [] for row in rows}
    for size in table.sizes:
        for row, timing in best_at(size, table, rows, twill).items():
            results[row].append(timing)
        rows = [row for row in rows if "n" in table.needs([row.twill])]
    return results


def remarks(timings: list[Timing]) -> Iterator[str]:
    small, large = timings[0], timings[-1]
    if any(timing.is_slow for timing in timings):
        yield "SLOW"
    if large.ratio is None and large.nanoseconds / large.size > 10 * small.nanoseconds / small.size:
        yield "GROWS"
    yield from (f"DIFFERS at {timing.size}: {timing.fault}" for timing in timings if timing.fault)


def print_results(table: Table, results: Results) -> None:
    print(f"\n{table.name:70}" + "".join(f"{f'µs at {size:,}':>15}{'ratio':>8}" for size in table.sizes))
    for row, timings in results.items():
        cells = (f"{t.nanoseconds / 1e3:15,.3f}{'' if t.ratio is None else f'{t.ratio:.2f}':>8}" for t in timings)
        print(f"{row!s:70}{''.join(cells)}", *remarks(timings))
    for size in table.sizes:
        if ratios := [t.ratio for timings in results.values() for t in timings if t.size == size and t.ratio]:
            mean, slow = statistics.geometric_mean(ratios), sum(ratio < 0.5 for ratio in ratios)
            print(f"{table.name} at {size:,}: geomean {mean:.2f} of {len(ratios)} ratios, {slow} under 0.5")


def public_functions(twill: Path) -> Iterator[tuple[str, str]]:
    for module in ["builtins", *re.findall(r"^ *(std/\S+)", output_of(twill, "doc"), re.MULTILINE)]:
        names = re.findall(r"^fn (\w+)", output_of(twill, "doc", module), re.MULTILINE)
        yield from ((module, name) for name in names)


def functions_in(table: Table, rows: list[Row]) -> Iterator[tuple[str, str]]:
    modules = {line.split()[-1]: line.split('"')[1] for line in table.imports} | {"": "builtins"}
    for alias, name in re.findall(r"(?:(\w+)\.)?(\w+)\(", " ".join(row.twill for row in rows)):
        yield modules.get(alias, ""), name


def print_coverage(tables: list[Table], twill: Path) -> None:
    public = set(public_functions(twill))
    timed = public & {function for table in tables for function in functions_in(table, table.rows)}
    compared = {function for t in tables for function in functions_in(t, [row for row in t.rows if row.peers])}
    print(f"{len(timed)} of {len(public)} functions are timed, {len(timed & compared)} beside a peer. Not timed:")
    for module in sorted({module for module, _ in public - timed}):
        print(f"  {module}:", *sorted(name for other, name in public - timed if other == module))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("twill", type=lambda path: Path(path).resolve())
    parser.add_argument("tables", nargs="*", help="run only these tables")
    parser.add_argument("--only", default="", metavar="PATTERN", help="run only the rows that match")
    parser.add_argument("--coverage", action="store_true", help="time nothing, and list the functions without a row")
    given = parser.parse_args()

    tables = [read(path) for path in sorted((HERE / "tables").glob("*.txt"))]
    if given.coverage:
        return print_coverage(tables, given.twill)
    peer.keep_freed_memory()
    timings: list[Timing] = []
    for table in tables:
        rows = [row for row in table.rows if re.search(given.only, str(row))]
        if rows and table.name in (given.tables or [table.name]):
            results = survey(table, rows, given.twill)
            print_results(table, results)
            timings += [timing for each in results.values() for timing in each]
    if not timings:
        sys.exit("no row was run")
    ratios = [timing.ratio for timing in timings if timing.ratio]
    print(f"\ngeomean {statistics.geometric_mean(ratios) if ratios else math.nan:.2f} of {len(ratios)} ratios")
    sys.exit(any(timing.fault for timing in timings))


if __name__ == "__main__":
    main()
