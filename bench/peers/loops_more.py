"""The workloads of loops_more/."""

from peers.framework import Array, Arrays, grad, nn, peer, real, report, wave, xp


def list_sampler(k: float, features: Array, labels: Array, start: Array) -> Array:
    def log_posterior(w: Array) -> Array:
        score = features @ w
        return (labels * score - xp.log(1.0 + xp.exp(score))).sum() - 0.5 * (w * w).sum()

    def step(state: Arrays) -> Arrays:
        position = state[0] + 0.01 * state[1]
        momentum = state[1] + 0.02 * grad(log_posterior)(position)
        return position + 0.01 * momentum, momentum

    def draw(state: Arrays, number: Array) -> Arrays:
        momentum = xp.sin(7.0 * number + 3.0 * real(xp.arange(6)))
        position = peer.repeat(20, step, (state[0], momentum))[0]
        return position, state[1] + position[0]

    return peer.fold(draw, (start * k, real(0.0)), real(xp.arange(25)))[1]


def misfit(rates: Array) -> Array:
    def slope(y: Array) -> Array:
        return xp.stack([y[0] * (rates[0] - rates[1] * y[1]), y[1] * (rates[2] * y[0] - rates[3])])

    def step(y: Array, h: float = 0.1) -> Array:
        k1 = slope(y)
        k2 = slope(y + h / 2 * k1)
        k3 = slope(y + h / 2 * k2)
        return y + h / 6 * (k1 + 2 * k2 + 2 * k3 + slope(y + h * k3))

    return xp.square(peer.repeat(20, step, real([1.0, 0.5])) - real([1.5, 1.0])).sum()


def runge_kutta_fit(k: float) -> Array:
    return misfit(peer.repeat(50, lambda rates: rates - 0.005 * grad(misfit)(rates), real([1.0, 0.8, 0.6, 0.9]) * k))


def cross_entropy(p: Arrays, x: Array, y: Array) -> Array:
    logits = x @ p[0] + p[1]
    return (nn.logsumexp(logits, 1) - (y * logits).sum(1)).mean()


def adam_batches(k: float, batches: Array, answers: Array, w: Array) -> Array:
    def step(state: tuple[Arrays, Arrays, Arrays], number: Array) -> tuple[Arrays, Arrays, Arrays]:
        p, m, v = state
        g = grad(cross_entropy)(p, batches[number % 8], answers[number % 8])
        m = tuple(0.9 * old + (1 - 0.9) * new for old, new in zip(m, g, strict=True))
        v = tuple(0.999 * old + (1 - 0.999) * xp.square(new) for old, new in zip(v, g, strict=True))
        t = real(number + 1)
        correction = xp.sqrt(1 - 0.999**t)
        rate = 0.01 * correction / (1 - 0.9**t)
        return tuple(x - rate * a / (xp.sqrt(b) + 1e-8 * correction) for x, a, b in zip(p, m, v, strict=True)), m, v

    p = (w * k, real([0.0] * 3))
    zeros = tuple(xp.zeros_like(leaf) for leaf in p)
    return cross_entropy(peer.fold(step, (p, zeros, zeros), xp.arange(300))[0], batches[0], answers[0])


report("list_sampler", list_sampler, wave(0, 48, 6), real(wave(1, 48) > 0), wave(2, 6))
report("runge_kutta_fit", runge_kutta_fit)
report("adam_batches", adam_batches, wave(0, 8, 16, 6), nn.softmax(3 * wave(1, 8, 16, 3), 2), wave(2, 6, 3))
