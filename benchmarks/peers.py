"""What the package is compared with. Each descent returns the risk before each step."""

import functools
import importlib.util

import jax
import jax.numpy as jnp
import numpy as np
from scipy.special import expit

import ntk_consistency as ntk


def problem(n, m, d, dtype, *, seed=0):
    """A network, unit rows, and noisy labels."""
    rng = np.random.default_rng(seed)
    x = ntk.data.unit_rows(rng.standard_normal((n, d), dtype))
    y = np.where(rng.random(n) < expit(4 * x[:, 0]), 1, -1).astype(dtype)
    weights = rng.standard_normal((m, d), dtype)
    net = ntk.Network(signs=rng.choice([-1, 1], m), init_weights=weights, rho=1.0)
    return net, jnp.asarray(x), jnp.asarray(y)


@functools.partial(jax.jit, static_argnames=("steps", "transposed", "last_risk"))
def textbook(net, x, y, *, steps, transposed=False, last_risk=False):
    """What a researcher writes first; with `transposed`, W is stored as d×m."""

    def risk(weights):
        hidden = jax.nn.relu(x @ (weights if transposed else weights.T))
        f = hidden @ net.signs * net.rho / len(net.signs) ** 0.5
        return jnp.mean(jax.nn.softplus(-y * f))

    def step(weights, _):
        value, gradient = jax.value_and_grad(risk)(weights)
        return weights - 4 / net.rho**2 * gradient, value

    with jax.default_matmul_precision("highest"):
        last, risks = jax.lax.scan(step, net.weights.T if transposed else net.weights, length=steps)
        return jnp.append(risks, risk(last)) if last_risk else risks


def has_pytorch():
    return importlib.util.find_spec("torch") is not None


def pytorch(net, x, y, *, steps):
    import torch

    device = "cuda" if jax.default_backend() == "gpu" and torch.cuda.is_available() else "cpu"
    weights, signs, x, y = (
        torch.tensor(np.asarray(part), device=device) for part in (net.weights, net.signs, x, y)
    )
    weights.requires_grad_()
    rho = float(net.rho)
    optimizer, risks = torch.optim.SGD([weights], lr=4 / rho**2), []
    for _ in range(steps):
        optimizer.zero_grad()
        f = torch.relu(x @ weights.T) @ signs * rho / len(signs) ** 0.5
        risk = torch.nn.functional.softplus(-y * f).mean()
        risk.backward()
        optimizer.step()
        risks.append(risk.detach())
    return torch.stack(risks).cpu().numpy()


@jax.jit
def square_product(matrix):
    return jnp.matmul(matrix, matrix, precision="highest")


@jax.jit
def kernel_by_autodiff(net, x):
    """`vmap(grad)` and a contraction, as general NTK libraries do it."""

    def f(weights, row):
        return jax.nn.relu(weights @ row) @ net.signs * net.rho / len(net.signs) ** 0.5

    with jax.default_matmul_precision("highest"):
        gradients = jax.vmap(jax.grad(f), (None, 0))(net.weights, x)
        return jnp.einsum("imd,jmd->ij", gradients, gradients)


def numpy_gram(x):
    cosines = np.clip(x @ x.T, -1, 1)
    np.fill_diagonal(cosines, 1)
    return cosines * (0.5 - np.arccos(cosines) / (2 * np.pi))


def numpy_limit(gram, y, *, steps):
    logits, risks = np.zeros_like(y), []
    for _ in range(steps):
        risks.append(np.logaddexp(0, -y * logits).mean())
        logits = logits + gram @ (4 / len(y) * y * expit(-y * logits))
    return np.array(risks)
