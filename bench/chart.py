#!/usr/bin/env python3
"""Draws docs/performance.svg from the tables of docs/performance.md: each workload against its fastest peer."""

import math
import re
from dataclasses import dataclass
from html import escape
from pathlib import Path

DOCS = Path(__file__).resolve().parents[1] / "docs"
PEERS = ["PyTorch", "JAX", "LuaJIT", "NumPy"]

LINE = 16
COLUMN_WIDTH = 440
NAME_WIDTH = 150
PLOT_WIDTH = 240
DOUBLINGS = range(-2, 4)


@dataclass
class Panel:
    title: str
    ratios: dict[str, float]

    def height(self) -> int:
        return LINE * (len(self.ratios) + 3)


def panel_of(heading: str, table: str) -> Panel | None:
    """None unless the table has a column for a peer."""
    header, _, *rows = ([cell.strip(" `*") for cell in line.split("|")[1:-1]] for line in table.splitlines())
    columns = [index for index, name in enumerate(header) if name in PEERS]
    if not columns:
        return None
    peers = " and ".join(header[index] for index in columns)
    ratios = {row[0]: min(float(row[index].replace(",", "")) for index in columns if row[index]) for row in rows}
    return Panel(f"{heading}, against {'the faster of ' * (len(columns) > 1)}{peers}", ratios)


def panels_in(page: str) -> list[Panel]:
    sections = re.findall(r"^#+ (.*)\n((?:(?!#).*\n)*)", page, re.M)
    panels = [panel_of(heading, table) for heading, body in sections for table in re.findall(r"(?:\|.*\|\n){3,}", body)]
    return [panel for panel in panels if panel]


def x_of(ratio: float) -> float:
    """The scale is logarithmic, and a bar stops at its ends."""
    doublings = min(max(math.log2(ratio), DOUBLINGS[0]), DOUBLINGS[-1])
    return NAME_WIDTH + PLOT_WIDTH * (doublings - DOUBLINGS[0]) / (len(DOUBLINGS) - 1)


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(words)}</text>'


def grid_line(ratio: float, height: int) -> str:
    colour = "#444" if ratio == 1 else "#ddd"
    label = text(x_of(ratio), 2 * LINE - 4, f"{ratio:g}×", 'text-anchor="middle" fill="#666"')
    return f'<path d="M{x_of(ratio):.0f} {2 * LINE}V{height - LINE}" stroke="{colour}"/>{label}'


def bar(y: int, name: str, ratio: float) -> str:
    left, right = sorted([x_of(1), x_of(ratio)])
    colour = "#2a6fb0" if ratio >= 1 else "#d9772b"
    return (
        text(NAME_WIDTH - 8, y + 12, name, 'text-anchor="end"')
        + f'<rect x="{left:.1f}" y="{y + 2}" width="{right - left:.1f}" height="{LINE - 4}" fill="{colour}"/>'
        + text(right + 4, y + 12, f"{ratio:.3g}")
    )


def drawn(panel: Panel, x: int, y: int) -> str:
    parts = [text(12, LINE - 4, panel.title, 'font-weight="bold"')]
    parts += [grid_line(2.0**doublings, panel.height()) for doublings in DOUBLINGS]
    parts += [bar(LINE * row, name, ratio) for row, (name, ratio) in enumerate(panel.ratios.items(), 2)]
    return "\n".join([f'<g transform="translate({x} {y})">', *parts, "</g>"])


def chart(panels: list[Panel]) -> str:
    """Each panel goes in whichever of two columns is shorter."""
    heights = [3 * LINE, 3 * LINE]
    parts = [text(12, 26, "How many times as fast twill is", 'font-size="16" font-weight="bold"')]
    for panel in panels:
        column = heights.index(min(heights))
        parts.append(drawn(panel, column * COLUMN_WIDTH, heights[column]))
        heights[column] += panel.height()
    size = f'width="{2 * COLUMN_WIDTH}" height="{max(heights)}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="11">'
    return "\n".join([opening, f'<rect {size} fill="white"/>', *parts, "</svg>\n"])


if __name__ == "__main__":
    (DOCS / "performance.svg").write_text(chart(panels_in((DOCS / "performance.md").read_text("utf-8"))), "utf-8")
