"""The paper's letters: the range of each, and the choice of δ."""

import functools
import math
import sys
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from .._support import as_count, as_number

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")
Whole = int | float  # 1e46 is easier to write than 10**46

DEFAULT_FAILURE_PROBABILITY = 0.1

_positive = functools.partial(as_number, above=0)
_non_negative = functools.partial(as_number, least=0)
_fraction = functools.partial(as_number, above=0, below=1)
_RANGES: dict[str, Callable[[str, Any], Any]] = {
    **dict.fromkeys(["m", "n", "d", "steps"], as_count),
    **dict.fromkeys(["rho", "tau", "epsilon", "R_Z", "c", "target"], _positive),
    **dict.fromkeys(["R", "R_V", "R_B", "x_norm", "z_norm"], _non_negative),
    **dict.fromkeys(["r_1", "r_2"], functools.partial(as_number, least=0, finite=False)),
    **dict.fromkeys(["step_size", "step_factor"], _non_negative),
    **dict.fromkeys(["reference_risk", "empirical_reference_risk", "bayes_risk"], _non_negative),
    **dict.fromkeys(["delta", "xi"], _fraction),
    "log_delta": functools.partial(as_number, below=0),
    "radius": functools.partial(as_number, above=0, finite=False),
}


def in_range(parameters: dict[str, Any]) -> dict[str, Any]:
    """The parameters as Python numbers, or an error that names the one out of range."""
    if parameters.get("delta") is not None and parameters.get("log_delta") is not None:
        raise ValueError(
            "delta and log_delta say the same thing. Give one, and set the other to None."
        )
    return {
        name: _RANGES[name](name, value) if name in _RANGES and value is not None else value
        for name, value in parameters.items()
    }


def checked(formula: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    @functools.wraps(formula)
    def wrapper(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Returned:
        return formula(*args, **in_range(kwargs))  # pyright: ignore[reportCallIssue]

    return wrapper


def exp(exponent: float) -> float:
    try:
        return math.exp(exponent)
    except OverflowError:
        return math.inf


def power(base: float, exponent: float) -> float:
    """Also for a base or a result beyond the range of floats."""
    try:
        return math.pow(base, exponent)
    except OverflowError:
        return exp(exponent * math.log(base))


def confidence(
    log_multiplier: float, delta: float | None, log_delta: float | None
) -> tuple[float, float]:
    """L = ln(1/δ), and the failure probability q = exp(log_multiplier)·δ."""
    if delta is not None:
        log_delta = math.log(delta)
    if log_delta is None:
        q = DEFAULT_FAILURE_PROBABILITY
        return log_multiplier - math.log(q), q
    # Never 0, which would turn "almost always" into "always", for a search to refute.
    q = max(exp(log_multiplier + log_delta), sys.float_info.min)
    return -log_delta, float(f"{q:.14g}")


def log_edm(m: Whole, d: Whole) -> float:
    return 1 + math.log(d) + math.log(m)


def wide_enough(m: Whole, d: Whole) -> dict[str, bool]:
    return {"m ≥ ln(edm)": m >= log_edm(m, d)}
