"""Running a descent again in NumPy, for the second computations."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from .._claims import Result
from .._model import Network
from . import _plain
from ._comparison import CrossCheck, between, is_initial, same
from ._plain import Net, Path, Rows

_FIRST_STEPS = 8  # a step size that is too large amplifies rounding, so later steps may differ
_TIE = 1e-11  # w·x is this small, relative to its terms, so rounding may have chosen its sign
_MOST_WORK = 2**31  # entries computed, in a run on the host
_MOST_ENTRIES = 2**24  # of one array


def first_steps(claim: Any, result: Result) -> tuple[Net, Rows, float, np.ndarray]:
    data = result.witness.data
    net, rows, eta = (
        Net.of(data["net"], claim.rho),
        _plain.sample_of(data),
        float(data["step_size"]),
    )
    path = _plain.descend(net, rows, min(claim.steps, _FIRST_STEPS), eta).points
    # The sharp case converges onto a kink, where two right computations may take different gates.
    last = next((i for i, move in enumerate(path) if _has_a_tie(net, rows, move)), len(path))
    return net, rows, eta, path[: max(1, last) + 1]


def _has_a_tie(net: Net, rows: Rows, move: np.ndarray) -> bool:
    sizes = np.abs(rows.x) @ (np.abs(net.start) + np.abs(move)).T
    return bool(np.any(np.abs(rows.x @ (net.start + move).T) < _TIE * sizes))


def step_risks(net: Net, rows: Rows, moves: Any, gate_moves: np.ndarray) -> np.ndarray:
    pairs = zip(np.broadcast_to(moves, gate_moves.shape), gate_moves, strict=True)
    return np.array([rows.risk(net.outputs(rows.x, move, gates_at=at)) for move, at in pairs])


class Rerun(NamedTuple):
    rows: Rows
    net: Net | None  # unless it is in the limit
    path: Path
    outputs: Callable[[np.ndarray, np.ndarray], np.ndarray]  # at some inputs, of a point


def rerun(data: dict[str, Any], *, rho: float, steps: int, step_size: float) -> Rerun | None:
    """`None` if it is too large for NumPy."""
    rows, best = _plain.sample_of(data), data["best"]
    n, is_real = len(rows.x), isinstance(best, Network)
    columns = best.init_weights.size if is_real else n
    if n * columns * steps > _MOST_WORK or max(n, steps) * columns > _MOST_ENTRIES:
        return None
    if is_real:
        net = Net.of(best, rho)
        return Rerun(rows, net, _plain.descend(net, rows, steps, step_size), net.outputs)
    path = _plain.descend_in_the_limit(rows, steps)
    return Rerun(rows, None, path, lambda x, point: _plain.limit_kernel(x, rows.x) @ point)


def early_stopped(claim: Any, result: Result) -> Rerun | None:
    eta = getattr(claim, "step_size", None) or 4 / claim.rho**2
    return rerun(result.witness.data, rho=claim.rho, steps=claim.steps, step_size=eta)


def selection(claim: Any, result: Result, run: Rerun, nodes: Rows) -> Iterator[CrossCheck]:
    if run.net is not None:
        yield from is_initial(run.net, (claim.m, nodes.x.shape[1]))
    if not claim._is_one_computation:
        yield same("the size of the sample", len(run.rows.x), claim.n)
    path, step = run.path, int(result.witness.data["best_step"])
    least = path.risks[path.selected(claim.rho * claim.radius)]
    yield same("the empirical risk of the selected step", path.risks[step], least)


def in_bracket(what: str, values: Any, result: Result, entries: Any = ...) -> CrossCheck:
    lower, upper = result.witness.lhs[entries], result.witness.lhs_upper[entries]
    return between(f"{what}, run again", values, lower, upper, slack=1e-9)
