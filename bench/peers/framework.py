"""One vocabulary for PyTorch and JAX, the inputs that twill rebuilds exactly, and the timing loop."""

import importlib
import math
import sys
import time
from collections.abc import Callable
from typing import Any

np: Any = importlib.import_module("numpy")

Array = Any
Arrays = tuple[Array, ...]
Function = Callable[..., Any]


class Jax:
    def __init__(self) -> None:
        self.jax: Any = importlib.import_module("jax")
        self.jax.config.update("jax_enable_x64", True)
        self.xp = self.jax.numpy
        self.nn = self.jax.nn
        self.func = self.jax
        self.grad: Function = self.jax.grad
        self.compile: Function = self.jax.jit

    def sort(self, x: Array) -> Array:
        return self.xp.sort(x)

    def cummax(self, x: Array) -> Array:
        return self.jax.lax.cummax(x)

    def amax(self, x: Array, axis: int) -> Array:
        return x.max(axis)

    def smallest(self, x: Array, count: int) -> Array:
        return -self.jax.lax.top_k(-x, count)[0]

    def conv2d(self, x: Array, w: Array, pad: int = 0) -> Array:
        return self.jax.lax.conv(x, w, (1, 1), [(pad, pad)] * 2)

    def maxpool2(self, x: Array) -> Array:
        *leading, height, width = x.shape
        return x.reshape(*leading, height // 2, 2, width // 2, 2).max((-3, -1))

    def repeat(self, count: int, step: Function, state: Any) -> Any:
        return self.jax.lax.fori_loop(0, count, lambda _, s: step(s), state)

    def fold(self, step: Function, state: Array, xs: Array) -> Array:
        return self.jax.lax.scan(lambda s, x: (step(s, x), None), state, xs)[0]


class Torch:
    def __init__(self) -> None:
        self.xp: Any = importlib.import_module("torch")
        self.nn = self.xp
        self.func = self.xp.func

    def compile(self, f: Function) -> Function:
        return f

    def grad(self, f: Function) -> Function:
        def gradient(p: Array | Arrays, *rest: Array) -> Any:
            if isinstance(p, tuple):
                p = tuple(leaf.detach().requires_grad_() for leaf in p)
                return self.xp.autograd.grad(f(p, *rest), p)
            p = p.detach().requires_grad_()
            return self.xp.autograd.grad(f(p, *rest), p)[0]

        return gradient

    def sort(self, x: Array) -> Array:
        return self.xp.from_numpy(np.sort(x.numpy()))  # NumPy's vectorised sort is the faster one.

    def cummax(self, x: Array) -> Array:
        return self.xp.cummax(x, 0).values

    def amax(self, x: Array, axis: int) -> Array:
        return x.amax(axis)

    def smallest(self, x: Array, count: int) -> Array:
        return x.topk(count, largest=False).values

    def conv2d(self, x: Array, w: Array, pad: int = 0) -> Array:
        return self.xp.nn.functional.conv2d(x, w, padding=pad)

    def maxpool2(self, x: Array) -> Array:
        return self.xp.nn.functional.max_pool2d(x, 2)

    def repeat(self, count: int, step: Function, state: Any) -> Any:
        for _ in range(count):
            state = step(state)
        return state

    def fold(self, step: Function, state: Array, xs: Array) -> Array:
        for x in xs:
            state = step(state, x)
        return state


peer: Jax | Torch = Jax() if sys.argv[1] == "jax" else Torch()
xp, nn, grad = peer.xp, peer.nn, peer.grad


def wave(phase: int, *shape: int, scale: float = 1.0, dtype: str = "float64") -> Array:
    angles = np.square(np.arange(math.prod(shape)) + 1000.0 * phase) % 100003.0 * 0.7310585
    return xp.asarray((np.sin(angles) * scale).reshape(shape).astype(dtype))


def real(x: Any) -> Array:
    return xp.asarray(x, dtype=xp.float64)


def squared_norm(leaves: Arrays) -> Array:
    return sum(xp.square(leaf).sum() for leaf in leaves)


def gradient_norm(loss: Function) -> Function:
    return lambda k, p, x: squared_norm(grad(loss)(p, x * k))


def is_chosen(name: str) -> bool:
    return not sys.argv[2:] or name in sys.argv[2:]


def report(name: str, work: Function, *inputs: Any) -> None:
    if is_chosen(name):
        time_calls(name, peer.compile(work), *inputs)


def time_calls(name: str, work: Function, *inputs: Any) -> None:
    """Print the name, the best milliseconds per call, and work(1). JAX compiles in the first call, which is untimed."""
    checksum, best, calls = float(work(1.0, *inputs)), math.inf, 0
    began = time.perf_counter()
    while calls < 3 or time.perf_counter() - began < 0.3:
        start = time.perf_counter()
        float(work(1.0 + calls * 1e-6, *inputs))
        best = min(best, time.perf_counter() - start)
        calls += 1
    print(name, best * 1e3, checksum, flush=True)
