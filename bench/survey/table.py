"""Reads the survey's tables. README.md describes their form."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

CHOICE = re.compile(r"<([^<> ][^<>]*[^<> ])>")
NAME = re.compile(r"(?<![\w.\"])[A-Za-z_]\w*")


@dataclass(frozen=True)
class Input:
    name: str
    twill: str
    python: str
    varies: bool


@dataclass(frozen=True)
class Row:
    twill: str
    peers: tuple[tuple[str, str], ...]  # Each peer's name and expression.
    is_checked: bool
    dtype: str = ""
    has_gradient: bool = False

    def __str__(self) -> str:
        variant = " ".join(filter(None, ["grad" * self.has_gradient, self.dtype]))
        return f"{self.twill} [{variant}]" if variant else self.twill


@dataclass
class Table:
    name: str
    sizes: list[int] = field(default_factory=list)
    peers: list[str] = field(default_factory=list)
    imports: list[str] = field(default_factory=list)
    inputs: dict[str, Input] = field(default_factory=dict)
    rows: list[Row] = field(default_factory=list)

    def varied(self, row: Row) -> list[str]:
        """The inputs that a row's variants cast and differentiate for."""
        named = NAME.findall(row.twill)
        return [name for name, given in self.inputs.items() if given.varies and name in named]

    def needs(self, expressions: list[str]) -> set[str]:
        """The names that some expressions use, directly or through inputs."""
        names = set(NAME.findall(" ".join(expressions)))
        for given in reversed(self.inputs.values()):
            if given.name in names:
                names.update(NAME.findall(f"{given.twill} {given.python}"))
        return names

    def inputs_of(self, rows: list[Row]) -> list[Input]:
        names = self.needs([code for row in rows for code in (row.twill, *dict(row.peers).values())])
        return [given for name, given in self.inputs.items() if name in names]


def columns(line: str) -> list[str]:
    """The cells of a line, with each `=` replaced by the cell before it."""
    cells = [cell.strip() for cell in re.split(r" \|(?= |$)", line)]
    return list(itertools.accumulate(cells, lambda before, cell: before if cell == "=" else cell))


def chosen(cell: str, picks: tuple[int, ...]) -> str:
    remaining = iter(picks)
    return CHOICE.sub(lambda choice: choice[1].split()[next(remaining)], cell)


def expansions(cells: list[str]) -> Iterator[list[str]]:
    choices = [choice.split() for choice in CHOICE.findall(cells[0])]
    for picks in itertools.product(*(range(len(words)) for words in choices)):
        expanded = [chosen(cell, picks) for cell in cells]
        for number, (words, pick) in enumerate(zip(choices, picks, strict=True), 1):
            expanded = [cell.replace(f"${number}", words[pick]) for cell in expanded]
        yield expanded


def rows_of(line: str, peers: list[str], variants: list[str]) -> Iterator[Row]:
    is_checked = not line.startswith("~")
    for twill, *others in expansions(columns(line.removeprefix("~"))):
        given = tuple((peer, code) for peer, code in zip(peers, others, strict=False) if code)
        for variant in ["", *variants]:
            has_gradient, dtype = variant.startswith("grad"), variant.removeprefix("grad").removeprefix(",")
            is_torch_only = has_gradient or dtype == "bf16"
            able = tuple(peer for peer in given if peer[0] == "torch" or not is_torch_only)
            yield Row(twill, able, is_checked, dtype, has_gradient)


def read(path: Path) -> Table:
    table = Table(path.stem)
    variants: list[str] = []
    for line in re.sub(r"\n +", " ", path.read_text()).splitlines():
        match line.split():
            case [] | ["#", *_]:
                pass
            case ["sizes", *sizes]:
                table.sizes = list(map(int, sizes))
            case ["peers", *peers]:
                table.peers = peers
            case ["vary", *words]:
                variants = words
            case ["import", *_]:
                table.imports.append(line)
            case ["let" | "data" as kind, name, "=", *_]:
                twill, python, *_ = [*columns(line.partition(" = ")[2]), "None"]
                table.inputs[name] = Input(name, twill, python, kind == "data")
            case _:
                table.rows.extend(rows_of(line, table.peers, variants))
    return table
