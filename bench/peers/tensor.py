"""The workloads of tensor/."""

import math

from peers.framework import Array, Arrays, grad, gradient_norm, nn, peer, real, report, wave, xp


def price(p: Arrays, shocks: Array) -> Array:
    spot, vol = p
    return math.exp(-0.05) * nn.relu(spot * xp.exp(0.05 - 0.5 * vol * vol + vol * shocks) - 100.0).mean()


def chain(x: Array) -> Array:
    return xp.tanh(xp.exp(x * 0.25) * x).sum()


def layernorm_loss(x: Array, weights: Array) -> Array:
    centred = x - x.mean(1)[:, None]
    return xp.square(centred / xp.sqrt(xp.square(centred).mean(1)[:, None] + 1e-5) * weights).sum()


def drawdown(k: float, series: Array) -> Array:
    equity = xp.cumsum(series * k + 1e-4, 0)
    return (peer.cummax(equity) - equity).max()


def mlp_loss(p: Arrays, x: Array) -> Array:
    logits = nn.relu(nn.relu(x @ p[0]) @ p[1]) @ p[2]
    return (nn.logsumexp(logits, 1) - logits.mean(1)).mean()


def head_loss(p: Arrays, x: Array) -> Array:
    return xp.square(nn.softmax((x @ p[0]) @ (x @ p[1]).T / 8.0, 1) @ (x @ p[2])).sum()


def conv_loss(p: Arrays, x: Array) -> Array:
    return xp.square(peer.conv2d(peer.maxpool2(nn.relu(peer.conv2d(x[None], p[0]))), p[1])).mean()


def small_training(k: float, inputs: Array, targets: Array, w1: Array, w2: Array) -> Array:
    def loss(p: Arrays) -> Array:
        return xp.square(xp.tanh(inputs @ p[0] + p[1]) @ p[2] - targets).mean()

    def step(p: Arrays) -> Arrays:
        return tuple(leaf - 0.05 * g for leaf, g in zip(p, grad(loss)(p), strict=True))

    return loss(peer.repeat(200, step, (w1 * k, real([0.0] * 16), w2)))


def leapfrog(k: float, scales: Array, q: Array, p: Array) -> Array:
    force = grad(lambda q: -0.5 * xp.square(q / scales).sum() - xp.log(1.0 + xp.exp(q)).sum())

    def step(state: Arrays) -> Arrays:
        p = state[1] + 0.01 * force(state[0])
        return state[0] + 0.01 * p, p

    return peer.repeat(500, step, (q * k, p))[0].sum()


def pendulum(stiffness: Array) -> Array:
    def step(state: Arrays) -> Arrays:
        speed = state[1] - 0.005 * stiffness * xp.sin(state[0])
        return state[0] + 0.005 * speed, speed

    return peer.repeat(2000, step, (real(1.0), real(0.0)))[0]


shocks = wave(0, 200000) * 1.4
report("option_price", lambda k, z: price((100.0 * k, 0.2), z), shocks)
report("option_greeks", lambda k, z: sum(grad(price)((real(100.0 * k), real(0.2)), z)), shocks)
for n in (1000, 100000, 4000000):
    report(f"chain_{n}", lambda k, x: chain(x * k), wave(0, n))
report("chain_grad", lambda k, x: xp.square(grad(chain)(x * k)).sum(), wave(0, 1000000))
for n in (48, 250, 1024):
    report(f"matmul_{n}", lambda k, a, b: abs((a * k) @ b).mean(), wave(0, n, n), wave(1, n, n))
report(
    "matmul_f32_1024",
    lambda k, a, b: abs((a * k) @ b).mean(),
    wave(0, 1024, 1024, dtype="float32"),
    wave(1, 1024, 1024, dtype="float32"),
)
report("matvec_1500", lambda k, m, v: abs(m @ (v * k)).mean(), wave(0, 1500, 1500), wave(1, 1500))
report("softmax_rows", lambda k, x: xp.square(nn.softmax(x * k, 1)).sum(), wave(0, 512, 1000))
report(
    "layernorm_grad", lambda k, x, w: xp.square(grad(layernorm_loss)(x * k, w)).sum(), wave(0, 512, 1000), wave(1, 1000)
)
report("drawdown", drawdown, wave(0, 500000))
report("sort", lambda k, x: (peer.sort(x * k) * x).sum(), wave(0, 500000))
report(
    "mlp_grad",
    gradient_norm(mlp_loss),
    (wave(1, 256, 512) * 0.05, wave(2, 512, 256) * 0.05, wave(3, 256, 10) * 0.05),
    wave(0, 64, 256),
)
report(
    "attention_grad",
    gradient_norm(head_loss),
    tuple(wave(phase, 64, 64) * 0.1 for phase in (1, 2, 3)),
    wave(0, 256, 64),
)
report(
    "conv_grad", gradient_norm(conv_loss), (wave(1, 16, 3, 3, 3) * 0.2, wave(2, 32, 16, 3, 3) * 0.1), wave(0, 3, 64, 64)
)
report("small_training", small_training, wave(0, 32, 4), wave(1, 32, 1), wave(2, 4, 16), wave(3, 16, 1))
report("leapfrog", leapfrog, wave(0, 10) + 2.0, wave(1, 10), wave(2, 10))
report("scalar_ode_grad", lambda k: grad(pendulum)(real(9.0 * k)))
