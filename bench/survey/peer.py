"""The peers' side of the survey, and the comparison of results. measure.tw does the same for twill."""

import ctypes
import importlib
import math
import re
import time
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from table import NAME, Row, Table

np: Any = importlib.import_module("numpy")
torch: Any = importlib.import_module("torch")

# What an expression may name. Each is imported when one first does.
MODULES = {
    "np": "numpy",
    "pd": "pandas",
    "F": "torch.nn.functional",
    "LA": "torch.linalg",
    "futures": "concurrent.futures",
    "scipy": "scipy",
    "skm": "sklearn.metrics",
    "selection": "sklearn.model_selection",
    "safetensors": "safetensors.numpy",
} | {
    name: name
    for name in re.findall(
        r"\w+",
        "collections dataclasses functools hashlib json math os pathlib pickle queue random re shutil statistics "
        "struct subprocess sys textwrap time torch xgboost",
    )
}
TOLERANCES = {"": 1e-5, "i32": 1e-4, "f32": 2e-3, "bf16": 0.1}
TOKEN = re.compile(r"(-?\d+(?:\.\d+)?(?:e[-+]?\d+)?)|[^\W\d]+")
WORDS: dict[str, float | str] = {"true": 1.0, "false": 0.0}

Scope = dict[str, Any]


def keep_freed_memory() -> None:
    """Twill reuses its large blocks. Left to itself glibc would return the peers', and they would time page faults."""
    trim_threshold, mmap_threshold = -1, -3
    ctypes.CDLL(None).mallopt(trim_threshold, 1 << 30)
    ctypes.CDLL(None).mallopt(mmap_threshold, 1 << 25)


def noise(phase: int, dims: list[int]) -> Any:
    return (np.sin(np.arange(math.prod(dims)) + phase / 7) * 43758.5453 % 1 * 2 - 1).reshape(dims)


def map_arrays(function: Callable[[Any], Any], tree: Any) -> Any:
    if isinstance(tree, dict):
        return {name: map_arrays(function, item) for name, item in tree.items()}
    if isinstance(tree, list | tuple):
        return [map_arrays(function, item) for item in tree]
    return function(tree) if isinstance(tree, np.ndarray | torch.Tensor) else tree


def cast(array: Any, dtype: str) -> Any:
    types = {"": torch.float64, "f32": torch.float32, "bf16": torch.bfloat16, "i32": torch.int32}
    tensor = torch.as_tensor(array * 100 if dtype == "i32" else array).to(types[dtype])
    return tensor.numpy() if isinstance(array, np.ndarray) else tensor


def settled(tree: Any) -> Any:
    return map_arrays(lambda a: np.asarray(a, order="C") if isinstance(a, np.ndarray) else a.contiguous(), tree)


def gradients(function: Callable[..., Any], *trees: Any) -> Any:
    leaves: list[Any] = []
    tracked = map_arrays(lambda leaf: leaf.detach().requires_grad_(), trees)
    map_arrays(leaves.append, tracked)
    slopes = iter(torch.autograd.grad(function(*tracked).square().sum(), leaves))
    return map_arrays(lambda _: next(slopes), trees)


@cache
def vocabulary(peer: str) -> Scope:
    """The names of `torch` and `numpy` need no prefix in those peers' expressions."""
    names = {"torch": vars(torch), "numpy": vars(np), "python": {}}[peer]
    public = {name: value for name, value in names.items() if name[0] != "_" and name != "range"}
    return public | {"noise": noise, "gradients": gradients}


def evaluate(code: str, scope: Scope) -> Any:
    for name in MODULES.keys() & set(NAME.findall(code)):
        scope[name] = importlib.import_module(MODULES[name])
    return eval(code, scope)


def scopes_for(table: Table, rows: list[Row], size: int, twill: Path) -> dict[str, Scope]:
    scope = vocabulary("python" if table.peers == ["python"] else "numpy") | {"n": size, "twill": str(twill)}
    for given in table.inputs_of(rows):
        scope[given.name] = evaluate(given.python, scope)
    inputs = {name: scope[name] for name in ["n", *table.inputs] if name in scope}
    return {peer: scope for peer in table.peers} | {"torch": vocabulary("torch") | map_arrays(torch.as_tensor, inputs)}


def work_of(row: Row, code: str, varied: list[str], scope: Scope) -> Callable[[], Any]:
    names = ", ".join(varied)
    if row.has_gradient:
        code = f"gradients(lambda {names}: {code}, {names})"
    inputs = {name: map_arrays(lambda array: cast(array, row.dtype), scope[name]) for name in varied}
    work: Callable[[], Any] = evaluate(f"lambda: {code}", scope | inputs)
    return work


def nanoseconds(work: Callable[[], Any], settles: bool) -> float:
    timed = (lambda: settled(work())) if settles else work
    best, calls, rounds, began = math.inf, 1, 0, time.perf_counter_ns()
    while rounds < 3 or time.perf_counter_ns() - began < 3e6:
        start = time.perf_counter_ns()
        for _ in range(calls):
            timed()
        took = time.perf_counter_ns() - start
        best = min(best, took / calls)
        calls *= 2 if took < 2e5 else 1
        rounds += 3 if took > 2e8 else 1
    return best


def words_of(text: str) -> Iterator[float | str]:
    for token in TOKEN.finditer(text):
        if token[0] not in ("Some", "Ok"):
            yield float(token[0]) if token[1] else WORDS.get(token[0], token[0])


def items_of(result: Any) -> Iterator[tuple[float | str, float]]:
    """The words and numbers that twill should print for a result, each with the size that its error is relative to."""
    if isinstance(result, np.ndarray | torch.Tensor):
        flat = (result.detach().double().numpy() if isinstance(result, torch.Tensor) else result).ravel() * 1.0
        weighted = flat * (1.5 + np.cos(np.arange(flat.size)) if result.ndim > 0 else 1)
        yield weighted.sum(), np.linalg.norm(weighted) + abs(weighted.sum())
    elif isinstance(result, int | float | np.number | np.bool_):
        yield float(result), abs(float(result))
    elif isinstance(result, str | bytes):
        yield from ((word, 0) for word in words_of(result if isinstance(result, str) else result.decode()))
    elif hasattr(result, "to_numpy") and result.ndim == 1:
        yield from items_of(result.to_numpy() if result.dtype.kind in "biuf" else list(result))
    elif result is not None:
        for item in result.items() if hasattr(result, "items") else result:
            yield from items_of(item)


def difference(printed: str, result: Any, dtype: str) -> str:
    """How twill's result differs from a peer's, or nothing."""
    ours, theirs = list(words_of(printed)), list(items_of(result))
    for our, (their, size) in zip(ours, theirs, strict=False):
        if isinstance(our, str) or isinstance(their, str):
            agrees = our == their
        else:
            agrees = abs(our - their) <= TOLERANCES[dtype] * (size + 0.2)
        if not agrees:
            return f"{our} against {their}"
    return "" if len(ours) == len(theirs) else f"{len(ours)} items against {len(theirs)}"
