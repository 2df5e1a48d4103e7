"""Second computations of a result's figures, by other means.

Most of the paper's bounds are so loose that they hold whatever the code computes. So each side of a
finished result is computed again from its witness, in NumPy or mpmath, and the draws are compared
with their exact law where one is known.
"""

import math
import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from .._claims import Result
from .._support import standard_settings
from ..bounds import in_range
from ..data import dimension
from ._comparison import CrossCheck, same
from ._printed import Formula, Letters, exp, mpf
from ._statement import Statement

Recompute = Callable[[Any, Result], Iterator[CrossCheck]]


class _Second(NamedTuple):
    recompute: Recompute
    charge: Formula | int | None
    right_side: Formula | None


_SECOND: dict[type, _Second] = {}


def second_computation(
    statement: type[Statement],
    *,
    charge: Formula | int | None = None,
    right_side: Formula | None = None,
) -> Callable[[Recompute], Recompute]:
    """Register the function that computes the figures of a statement again, from the witness.

    `charge` is the factor on δ in its failure probability, and `right_side` its bound, as printed.
    """

    def register(recompute: Recompute) -> Recompute:
        _SECOND[statement] = _Second(recompute, charge, right_side)
        return recompute

    return register


@standard_settings()
def cross_checks(result: Result) -> tuple[CrossCheck, ...]:
    """For a result of `verify` on one of the paper's statements, and otherwise none."""
    claim = result.claim
    if not isinstance(claim, Statement) or type(claim) not in _SECOND:
        return ()
    claim = claim._replace(**in_range(claim._parameters()))
    with np.errstate(all="ignore"):
        found = list(_as_printed(claim, result))
        if result.witness.index is not None:  # a searched witness does not follow the draws' law
            found += _SECOND[type(claim)].recompute(claim, result)
    return tuple(filter(_is_in_range, found))


def letters(claim: Any) -> Letters:
    """The claim's fields as mpmath numbers, with d, R, δ and the failure probability q."""
    fields = claim._parameters()
    if "distribution" in fields:
        fields["d"] = dimension(claim.distribution)
    if "reference" in fields:
        fields["R"] = 4.0 if claim.reference is None else float(claim.reference.norm)
    numbers = {name: mpf(value) for name, value in fields.items() if type(value) in (int, float)}
    p = Letters(**fields | numbers)
    if "delta" in fields:
        charge = _SECOND[type(claim)].charge
        factor = charge(p) if callable(charge) else charge
        if p.delta is None:
            p.delta = mpf("0.1") / factor if p.log_delta is None else exp(p.log_delta)
        p.q = factor * p.delta
    return p


def _as_printed(claim: Statement, result: Result) -> Iterator[CrossCheck]:
    second, p, bound = _SECOND[type(claim)], letters(claim), result.bound
    if second.charge:
        what = "the failure probability, as printed"
        yield same(what, bound.failure_probability, float(p.q), slack=2 * sys.float_info.min)
    if second.right_side:
        p.r_1, p.r_2 = bound.terms.get("r_1"), bound.terms.get("r_2")
        value = float(second.right_side(p))
        yield same("the bound, as printed", bound.value, value, slack=sys.float_info.min)
        compared = np.ravel(result.witness.rhs)[0]
        yield same("the right side of the draws", compared, value, slack=sys.float_info.min)


def _is_in_range(check: CrossCheck) -> bool:
    """A second computation that has left the range of floats is no evidence either way."""
    return check.low < math.inf and check.high > -math.inf and not math.isnan(check.measured)
