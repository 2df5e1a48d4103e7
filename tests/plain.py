"""The model and its training in plain NumPy float64, for the tests to compare with."""

import numpy as np
from scipy.special import expit

import ntk_consistency as ntk


def gates(x, weights):
    """From separately rounded products, so that an exact tie is one."""
    return (x[:, None, :] * weights).sum(-1) >= 0


def forward(net, x, weights=None, gate_weights=None):
    start = np.asarray(net.init_weights, float)
    weights = start + np.asarray(net.displacement) if weights is None else weights
    if gate_weights is None:
        gate_weights = start if net.frozen else weights
    x = np.atleast_2d(x)
    hidden = gates(x, gate_weights) * (x @ weights.T)
    return float(net.rho) / np.sqrt(len(weights)) * hidden @ np.asarray(net.signs, float)


def weights_of(net):
    return np.asarray(net.init_weights, float) + np.asarray(net.displacement)


def features(net, x):
    scale = float(net.rho) / np.sqrt(len(net.signs)) * np.asarray(net.signs)
    return (gates(x[None], np.asarray(net.init_weights))[0] * scale)[:, None] * x


def loss(margin):
    return np.logaddexp(0, -margin)


def descend(net, x, y, steps, *, frozen=False, weight=None, step_size=None):
    """The risks and displacements of iterates 0 to `steps`."""
    start, signs, rho = np.asarray(net.init_weights), np.asarray(net.signs), float(net.rho)
    weight = np.full(len(y), 1 / len(y)) if weight is None else weight / weight.sum()
    step_size = 4 / rho**2 if step_size is None else step_size
    risks, path = [], [np.asarray(net.displacement)]
    for _ in range(steps + 1):
        weights = start + path[-1]
        gate_weights = start if frozen else weights
        margins = y * forward(net, x, weights, gate_weights)
        risks.append(weight @ loss(margins))
        pulls = (weight * y * expit(-margins))[:, None] * x
        move = rho / np.sqrt(len(signs)) * signs[:, None] * (gates(x, gate_weights).T @ pulls)
        path.append(path[-1] + step_size * move)
    return np.array(risks), np.array(path[:-1])


def limit_kernel(x, z):
    def unit(rows):
        lengths = np.linalg.norm(rows, axis=1, keepdims=True)
        return rows / np.where(lengths > 0, lengths, 1)

    u, v = unit(x)[:, None], unit(z)
    angles = 2 * np.arctan2(np.linalg.norm(u - v, axis=2), np.linalg.norm(u + v, axis=2))
    return x @ z.T * (np.pi - angles) / (2 * np.pi)


def descend_in_the_limit(x, y, steps, weight=None):
    """The risks and kernel norms of the iterates, and the last one's coefficients."""
    weight = np.full(len(y), 1 / len(y)) if weight is None else weight / weight.sum()
    gram, path = limit_kernel(x, x), [np.zeros(len(y))]
    for _ in range(steps):
        path.append(path[-1] + 4 * weight * y * expit(-y * (gram @ path[-1])))
    logits = np.array(path) @ gram
    return loss(y * logits) @ weight, np.sqrt(np.abs(np.sum(logits * path, axis=1))), path[-1]


def network(m, d, *, seed=0, rho=0.7, dtype=np.float64, moved=0.0, frozen=False):
    rng = np.random.default_rng(seed)
    return ntk.Network(
        signs=rng.choice([-1.0, 1.0], m),
        init_weights=rng.normal(size=(m, d)).astype(dtype),
        rho=rho,
        displacement=moved * rng.normal(size=(m, d)),
        frozen=frozen,
    )


def sample(n, d, *, seed=1):
    """Rows inside the unit ball, with random labels."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, d))
    x *= rng.uniform(0.5, 1, (n, 1)) / np.linalg.norm(x, axis=1, keepdims=True)
    return x, rng.choice([-1.0, 1.0], n)


def circle(angles):
    return np.stack([np.cos(angles), np.sin(angles)], axis=-1)
