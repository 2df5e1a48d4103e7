"""The model and its descent in plain NumPy, straight from the paper's definitions.

Nothing here calls the package's own model, so that a fault in one shows against the other.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np
from scipy import special

from .._model import Network
from ..data import Distribution


def loss(margin: Any) -> np.ndarray:
    return np.logaddexp(0, -margin)


class Rows(NamedTuple):
    """Weighted inputs, each with its P(y = +1): a population, or a sample."""

    x: np.ndarray
    p: np.ndarray
    mass: np.ndarray

    def risk(self, logits: np.ndarray) -> Any:
        return (self.p * loss(logits) + (1 - self.p) * loss(-logits)) @ self.mass

    def slopes(self, logits: np.ndarray) -> np.ndarray:
        return self.mass * ((1 - self.p) * special.expit(logits) - self.p * special.expit(-logits))

    def bayes_risk(self) -> float:
        return float((special.entr(self.p) + special.entr(1 - self.p)) @ self.mass)


def nodes_of(distribution: Distribution) -> Rows:
    with jax.enable_x64(True):
        return Rows(*map(np.asarray, distribution._nodes(labels_will_do=True)))


def sample_of(witness: dict[str, Any]) -> Rows:
    x, y = np.asarray(witness["x"]), np.asarray(witness["y"])
    mass = np.asarray(witness.get("sample_weight", np.ones(len(y))))
    return Rows(x, (y + 1) / 2, mass / mass.sum())


class Net(NamedTuple):
    """The start of a network. Other weights are given as moves from it."""

    signs: np.ndarray
    start: np.ndarray
    rho: float

    @classmethod
    def of(cls, net: Network, rho: float) -> "Net":
        return cls(np.asarray(net.signs), np.asarray(net.init_weights), rho)

    @property
    def scale(self) -> float:
        return self.rho / math.sqrt(len(self.signs))

    def gates(self, x: np.ndarray, move: Any = 0.0) -> np.ndarray:
        return x @ (self.start + move).T >= 0

    def outputs(self, x: np.ndarray, move: Any = 0.0, *, gates_at: Any = None) -> np.ndarray:
        """f(x; W₀ + move), with the gates of W₀ + `gates_at` if that is given."""
        gates = self.gates(x, move if gates_at is None else gates_at)
        return self.scale * (gates * (x @ (self.start + move).T)) @ self.signs

    def gradient(self, rows: Rows, move: Any = 0.0, *, gates_at: Any = None) -> np.ndarray:
        gates = self.gates(rows.x, move if gates_at is None else gates_at)
        slopes = rows.slopes(self.outputs(rows.x, move, gates_at=gates_at))
        return self.scale * self.signs[:, None] * (gates.T @ (slopes[:, None] * rows.x))


class Path(NamedTuple):
    points: np.ndarray  # moves from W₀, or in the limit, coefficients
    risks: np.ndarray
    norms: np.ndarray  # ρ‖W − W₀‖

    def selected(self, norm_limit: float) -> int:
        return int(np.argmin(np.where(self.norms <= norm_limit, self.risks, np.inf)))


def descend(net: Net, rows: Rows, steps: int, step_size: float) -> Path:
    moves = [np.zeros_like(net.start)]
    for _ in range(steps):
        moves.append(moves[-1] - step_size * net.gradient(rows, moves[-1]))
    risks = [rows.risk(net.outputs(rows.x, move)) for move in moves]
    norms = [np.linalg.norm(net.rho * move) for move in moves]
    return Path(np.array(moves), np.array(risks), np.array(norms))


def limit_kernel(x: np.ndarray, z: np.ndarray) -> np.ndarray:
    products = x @ z.T
    lengths = np.outer(np.linalg.norm(x, axis=1), np.linalg.norm(z, axis=1))
    cosines = np.clip(products / np.where(lengths > 0, lengths, 1), -1, 1)
    return products * (np.pi - np.arccos(cosines)) / (2 * np.pi)


def descend_in_the_limit(rows: Rows, steps: int) -> Path:
    gram = limit_kernel(rows.x, rows.x)
    coefficients, logits = np.zeros((2, steps + 1, len(gram)))
    for step in range(steps):
        coefficients[step + 1] = coefficients[step] - 4 * rows.slopes(logits[step])
        logits[step + 1] = gram @ coefficients[step + 1]
    norms = np.sqrt(np.abs(np.sum(coefficients * logits, axis=1)))
    return Path(coefficients, rows.risk(logits), norms)


class Reference(NamedTuple):
    weights: Callable[[np.ndarray], np.ndarray]  # Ū∞
    outputs: Callable[[np.ndarray], np.ndarray]
    norm: float

    def move(self, net: Net) -> np.ndarray:
        """Ū − W₀, by equation 2.1."""
        return net.signs[:, None] * self.weights(net.start) / (net.rho * math.sqrt(len(net.signs)))


def reference_of(claim: Any, nodes: Rows, *, one_sided: bool = False) -> Reference:
    """The claim's own, or else the default: of norm 4 along E[y·x]."""
    if (model := claim.reference) is not None:
        return Reference(_in_float64(model.weights), _in_float64(model), float(model.norm))
    mean = (nodes.mass * (2 * nodes.p - 1)) @ nodes.x
    # Where E[y·x] is only rounding, so is its direction, which then cannot be computed twice.
    u = 4 * mean / np.linalg.norm(mean) if np.linalg.norm(mean) > 1e-7 else np.nan * mean
    if not mean.any():
        u = 4 * np.eye(1, len(mean))[0]
    if one_sided:
        return Reference(
            lambda v: np.outer(v @ u >= 0, u), lambda x: limit_kernel(x, u[None])[:, 0], 4
        )
    return Reference(lambda v: np.tile(u, (len(v), 1)), lambda x: x @ u / 2, 4)


def _in_float64(function: Callable[[Any], Any]) -> Callable[[np.ndarray], np.ndarray]:
    def call(rows: np.ndarray) -> np.ndarray:
        with jax.enable_x64(True):
            return np.asarray(function(jax.numpy.asarray(rows)))

    return call
