"""The workloads of tensor_more/."""

from peers.framework import Array, Arrays, grad, gradient_norm, nn, np, peer, real, report, squared_norm, wave, xp


def narrow(phase: int, *shape: int, scale: float = 1.0) -> Array:
    return wave(phase, *shape, scale=scale, dtype="float32")


def nearest(k: float, queries: Array, corpus: Array) -> Array:
    q = queries * k
    distances = xp.square(q).sum(1)[:, None] - 2.0 * (q @ corpus.T) + xp.square(corpus).sum(1)
    return peer.smallest(distances, 10).mean()


def column_scores(k: float, table: Array) -> Array:
    x = table * k
    centred = x - x.mean(0)
    return peer.amax(abs(centred / xp.sqrt(xp.square(centred).mean(0))), 0).mean()


def stencil(k: float, plate: Array) -> Array:
    u = plate * k
    for _ in range(10):
        u = 0.25 * (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2])
    return xp.square(u).sum()


def embedding_loss(embeddings: Array, ids: Array, contexts: Array) -> Array:
    return xp.tanh((embeddings[ids] * contexts).sum(1)).sum()


def adam(k: float, start: Array, slope: Array) -> Array:
    p, m, v = start * k, slope * 0.1, xp.square(slope)
    for _ in range(3):
        g = p + slope
        m = 0.9 * m + 0.1 * g
        v = 0.999 * v + 0.001 * xp.square(g)
        p = p - 0.001 * m / (xp.sqrt(v) + 0.01)
    return xp.square(p).mean()


def recurrent_loss(p: Arrays, xs: Array) -> Array:
    last = peer.fold(lambda h, x: xp.tanh(x @ p[0] + h @ p[1]), xp.zeros((32, 96), dtype=xp.float64), xs)
    return xp.square(last).sum()


def attention_loss(p: Arrays, v: Array) -> Array:
    weights = nn.softmax(xp.einsum("bihd,bjhd->bhij", p[0], p[1]) * 0.25, -1)
    return xp.square(xp.einsum("bhij,bjhd->bihd", weights, v)).sum()


def cnn_loss(p: Arrays, x: Array) -> Array:
    first = peer.maxpool2(nn.relu(peer.conv2d(x, p[0], pad=1)))
    second = peer.maxpool2(nn.relu(peer.conv2d(first, p[1], pad=1)))
    logits = second.reshape(32, -1) @ p[2]
    return (nn.logsumexp(logits, 1) - logits[:, 0]).mean()


def layers_loss(p: Arrays, x: Array) -> Array:
    return nn.logsumexp(xp.tanh(x @ p[0]) @ p[1], -1).sum()


def per_example(k: float, p: Arrays, examples: Array) -> Array:
    return squared_norm(peer.func.vmap(lambda x: peer.func.grad(layers_loss)(p, x))(examples * k))


def hessian_vector(k: float, p: Arrays, batch: Array) -> Array:
    x = batch * k
    return squared_norm(peer.func.jvp(peer.func.grad(lambda q: layers_loss(q, x)), (p,), (p,))[1])


noise = wave(0, 1000, 1000)
general = noise + real(10.0 * np.roll(np.eye(1000), 1, -1))
covariance = noise @ noise.T / 1000.0 + real(np.eye(1000))
ids = xp.asarray(xp.floor((wave(1, 8192) + 1.0) * 2499.0), dtype=xp.int64)
heads = (narrow(0, 8, 128, 4, 32), narrow(1, 8, 128, 4, 32))
cnn = (narrow(1, 16, 3, 3, 3, scale=0.2), narrow(2, 32, 16, 3, 3, scale=0.1), narrow(3, 2048, 10, scale=0.02))
cell = (wave(1, 16, 96) * 0.2, wave(2, 96, 96) * 0.1)
layers = (wave(1, 64, 48) * 0.1, wave(2, 48, 10) * 0.1)

report("solve_1000", lambda k, a, b: abs(xp.linalg.solve(a * k, b)).mean(), general, wave(1, 1000))
report("cholesky_1000", lambda k, a: xp.square(xp.linalg.cholesky(a * k)).sum(), covariance)
report("column_scores", column_scores, wave(0, 20000, 37))
report("middle_axis", lambda k, x: nn.logsumexp(xp.cumsum(x * k, 1), 1).mean(), wave(0, 64, 300, 50))
report("stencil", stencil, wave(0, 400, 400))
report(
    "embedding_grad",
    lambda k, e, *rest: xp.square(grad(embedding_loss)(e * k, *rest)).sum(),
    wave(0, 5000, 64),
    ids,
    wave(2, 8192, 64),
)
report("skinny_products", lambda k, x, w: abs(x.T @ (x @ (w * k))).mean(), wave(0, 100000, 7), wave(1, 7, 3))
report("odd_transposed", lambda k, a, b: abs(a.T @ (b * k).T).mean(), wave(0, 517, 333), wave(1, 129, 517))
report("nearest_10", nearest, wave(0, 500, 16), wave(1, 4000, 16))
report("adam_f32", adam, narrow(0, 1000000), narrow(1, 1000000))
report("recurrent_grad", gradient_norm(recurrent_loss), cell, wave(0, 50, 32, 16))
report("heads_f32_grad", gradient_norm(attention_loss), heads, narrow(2, 8, 128, 4, 32))
report("cnn_f32_grad", gradient_norm(cnn_loss), cnn, narrow(0, 32, 3, 32, 32))
report("per_example_grads", per_example, layers, wave(0, 256, 64))
report("hessian_vector", hessian_vector, layers, wave(3, 2000, 64))
