"""The workloads of transformer/. PyTorch uses its fused attention, normalisation, loss and Adam."""

import itertools
import math
from typing import NamedTuple

from peers.framework import Array, Function, Jax, is_chosen, nn, np, peer, time_calls, wave, xp

HEADS = 4
LEAVES_IN_BLOCK = 12


class Layers(NamedTuple):
    linear: Function
    norm: Function
    attend: Function
    gelu: Function
    cross_entropy: Function


def parameters(length: int, vocab: int, dim: int, depth: int, dtype: str) -> list[Array]:
    """The leaves of gpt_params, in order. A vector is given as its length and the value of its elements."""
    norm = [(dim, 1.0), (dim, 0.0)]
    block = [*norm, *[(dim, dim)] * 4, *norm, (4 * dim, dim), (4 * dim, 0.0), (dim, 4 * dim), (dim, 0.0)]
    return [
        wave(phase, rows, last, scale=0.1, dtype=dtype)
        if isinstance(last, int)
        else xp.asarray(np.full(rows, last, dtype))
        for phase, (rows, last) in enumerate([(vocab, dim), (length, dim), *block * depth, *norm], 1)
    ]


def loss(f: Layers, p: list[Array], ids: Array, targets: Array) -> Array:
    x = p[0][ids] + p[1]
    for first in range(2, len(p) - 2, LEAVES_IN_BLOCK):
        g1, b1, wq, wk, wv, wo, g2, b2, w1, c1, w2, c2 = p[first : first + LEAVES_IN_BLOCK]
        h = f.norm(x, g1, b1)
        q, k, v = (f.linear(h, w).reshape(*ids.shape, HEADS, -1).swapaxes(1, 2) for w in (wq, wk, wv))
        x = x + f.linear(f.attend(q, k, v).swapaxes(1, 2).reshape(x.shape), wo)
        x = x + f.linear(f.gelu(f.linear(f.norm(x, g2, b2), w1, c1)), w2, c2)
    logits = f.linear(f.norm(x, p[-2], p[-1]), p[0])
    return f.cross_entropy(logits.reshape(-1, logits.shape[-1]), targets.reshape(-1))


def torch_trainer(p: list[Array], ids: Array, targets: Array) -> Function:
    functional = xp.nn.functional
    layers = Layers(
        functional.linear,
        lambda x, gamma, beta: functional.layer_norm(x, gamma.shape, gamma, beta),
        lambda q, k, v: functional.scaled_dot_product_attention(q, k, v, is_causal=True),
        lambda x: functional.gelu(x, approximate="tanh"),
        functional.cross_entropy,
    )
    adam = xp.optim.Adam([leaf.requires_grad_() for leaf in p], fused=True)

    def work(k: float) -> Array:
        adam.zero_grad()
        value = loss(layers, p, ids, targets)
        value.backward()
        adam.param_groups[0]["lr"] = 1e-3 * k
        adam.step()
        return (value + abs(p[-1]).sum()).detach()

    return work


def jax_attend(q: Array, k: Array, v: Array) -> Array:
    scores = q @ k.swapaxes(2, 3) / math.sqrt(q.shape[-1])
    return nn.softmax(xp.where(xp.tri(q.shape[2], dtype=bool), scores, -1e9)) @ v


def jax_trainer(p: list[Array], ids: Array, targets: Array) -> Function:
    layers = Layers(
        lambda x, w, b=0.0: x @ w.T + b,
        lambda x, gamma, beta: gamma * nn.standardize(x) + beta,
        jax_attend,
        nn.gelu,
        lambda logits, labels: -xp.take_along_axis(nn.log_softmax(logits), labels[:, None], 1).mean(),
    )

    def step(state: list[list[Array]], rate: float, t: float) -> tuple[Array, list[list[Array]]]:
        p, m, v = state
        value, slopes = peer.func.value_and_grad(loss, 1)(layers, p, ids, targets)
        m = [0.9 * old + 0.1 * g for old, g in zip(m, slopes, strict=True)]
        v = [0.999 * old + 0.001 * g * g for old, g in zip(v, slopes, strict=True)]
        first, second = rate / (1 - 0.9**t), 1 / (1 - 0.999**t)
        p = [w - first * a / (xp.sqrt(second * b) + 1e-8) for w, a, b in zip(p, m, v, strict=True)]
        return value + abs(p[-1]).sum(), [p, m, v]

    compiled, steps = peer.compile(step), itertools.count(1.0)
    state = [p, [0 * leaf for leaf in p], [0 * leaf for leaf in p]]

    def work(k: float) -> Array:
        value, state[:] = compiled(state, 1e-3 * k, next(steps))
        return value

    return work


def train(name: str, batch: int, length: int, vocab: int, dim: int, depth: int, dtype: str = "float64") -> None:
    if is_chosen(name):
        tokens = xp.asarray(((np.asarray(wave(0, batch, length + 1)) + 1) * 0.499 * vocab).astype("int64"))
        trainer = jax_trainer if isinstance(peer, Jax) else torch_trainer
        time_calls(name, trainer(parameters(length, vocab, dim, depth, dtype), tokens[:, :-1], tokens[:, 1:]))


train("gpt_tiny", batch=1, length=16, vocab=32, dim=32, depth=2)
train("gpt_small", batch=1, length=64, vocab=65, dim=64, depth=2)
train("gpt_long", batch=1, length=256, vocab=1000, dim=128, depth=2)
train("gpt_batch", batch=8, length=64, vocab=65, dim=128, depth=4)
train("gpt_batch_f32", batch=8, length=64, vocab=65, dim=128, depth=4, dtype="float32")
