"""What the checks of the tree share."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

ROOT = Path(__file__).resolve().parents[2]
FOLDERS = ("bench", "docs", "examples", "include", "src", "std", "test")

Item = TypeVar("Item")


def files(*patterns: str, folders: Sequence[str] = FOLDERS) -> list[Path]:
    return sorted(path for folder in folders for pattern in patterns for path in (ROOT / folder).rglob(pattern))


def run_checks(check: Callable[[Item], str | None], items: Sequence[Item]) -> int:
    """Checks the items in parallel, prints each fault and the counts, and gives the exit status."""
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        faults = [(item, fault) for item, fault in zip(items, pool.map(check, items), strict=True) if fault]
    for item, fault in faults:
        print(f"FAIL {item}: {fault}")
    print(f"{len(items) - len(faults)} passed, {len(faults)} failed")
    return 1 if faults or not items else 0
