"""What a method is asked, and the evidence that it gives."""

import dataclasses
import enum
from collections.abc import Mapping
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh
from jaxtyping import Float, PyTree, UInt32

from ..._support import FilePath
from ..._tape import Quantiles
from ...sets import Function, Law
from .._certificate import Certificate
from .._program import Instance
from .._short import is_short, latex_of, numbers_in, without_noise
from .._statement import Inequality, Plain, summary_of
from .._table import written
from ._means import Means


class Verdict(enum.StrEnum):
    """`holds` is evidence at the given parameters, unless the result is `proved`."""

    holds = "holds"
    refuted = "refuted"
    inconclusive = "inconclusive"
    hypothesis_unmet = "hypothesis_unmet"


@dataclasses.dataclass(frozen=True, kw_only=True)
class Request:
    """The options of one call of `verify`."""

    seed: int = 0
    draws: int | None = None
    alpha: float = 1e-3
    method: str = "auto"
    effort: float = 1.0  # of a search or of splitting, as a multiple of `verify`'s
    share: float = 1.0  # of that effort, for the search of one step among others
    progress: bool = False
    simplifies: bool = False  # whether a refutation gets its simplest counterexample
    proving: str | None = None  # whether a proof is tried "briefly" or "hard"
    is_quantified: bool = False  # whether the claim is a step, or an instance of `every`
    batch_size: int | None = None
    mesh: Mesh | None = None


@dataclasses.dataclass(frozen=True, kw_only=True, eq=False)
class Witness:
    """The worst draw, or the counterexample that search or splitting found.

    Attributes:
        index: The draw's number; `None` for a point that is not one of the seed's draws.
        lhs: The left side, with all its entries.
        rhs: The right side, likewise.
        lhs_upper: The upper value of the left side, if the claim gives one.
        data: The claim's own `witness`.
        given: The claim's condition on the entries.
        sampled: Where `index` is `None`: what each sampler in `draw` returned, by name.
        tape: Where `index` is `None`: the point, as standard Gaussian numbers, for `replay`.
        key: With `tape`: the data of the key for any randomness that is not on the tape.
        quantiles: With `tape`: how its numbers become samples, for `replay`.
        instance: In a simplest counterexample, the value of each field that is `every`.
    """

    index: int | None
    lhs: Any
    rhs: Any
    lhs_upper: Any
    data: PyTree
    given: Any = True
    sampled: Mapping[str, np.ndarray] | None = None
    tape: Float[np.ndarray, " size"] | None = None
    key: UInt32[np.ndarray, " 2"] | None = None
    quantiles: str | None = None
    instance: Mapping[str, Any] | None = None

    def to_latex(self, path: FilePath | None = None) -> str:
        """Its sides and its numbers, for a report. It needs no package. A `path` gets it too."""
        worst = summary_of(Inequality(self.lhs, self.rhs, given=self.given))
        parts = named_parts(self.instance or {}) | shown_of(self)
        return written(latex_of(parts, float(worst.lhs), float(worst.rhs)), path)


def named_parts(tree: PyTree, *, whole_laws: bool = True) -> dict[str, Any]:
    leaves = jax.tree.leaves_with_path(
        tree, is_leaf=lambda part: whole_laws and isinstance(part, Law | Function)
    )
    return {
        jax.tree_util.keystr(path, simple=True, separator=".") or "witness": leaf
        for path, leaf in leaves
    }


def point_of(witness: Witness) -> dict[str, Any]:
    """The claim's own witness if it has one, and otherwise what its samplers returned."""
    return named_parts(witness.data, whole_laws=False) or dict(witness.sampled or {})


def shown_of(witness: Witness) -> dict[str, Any]:
    """The claim's own witness, and the samples that it leaves out, if those are the shorter."""
    data = {"witness": witness.data} if type(witness.data) in (tuple, list) else witness.data
    own = {
        name: without_noise(part) for name, part in named_parts(data).items() if not callable(part)
    }
    samples = {
        name: value
        for name, value in (witness.sampled or {}).items()
        if not any(np.array_equal(value, leaf) for leaf in jax.tree.leaves(witness.data))
    }
    is_enough = own and (
        (numbers_in(own) >= numbers_in(samples) and is_short(own)) or not is_short(samples)
    )
    return own if is_enough else samples | own


def witness_of(drawn: Inequality, index: int | None, **point: Any) -> Witness:
    sides = {"lhs": drawn.lhs, "rhs": drawn.rhs, "lhs_upper": drawn.lhs_upper}
    return Witness(index=index, **sides, data=drawn.witness, given=drawn.given, **point)


def counterexample_of(instance: Instance, quantiles: Quantiles) -> Witness:
    """Of an instance from the tape."""
    point = {"sampled": instance.named, "tape": instance.z, "key": instance.words}
    return witness_of(instance.drawn, None, **point, quantiles=quantiles)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Point:
    """One setting of the parameters that `falsify` tried.

    Attributes:
        parameters: The values of the fields that `over` names.
        nearness: (lhs − rhs)/|rhs| at the level that may fail. −1 is far from failing, 0 is on the
            edge, and above 0 it failed. From an exact probability p, (p/q)^(1/32) − 1, up to 0.
        method: How it was measured, in the words of `Evidence.method`.
    """

    parameters: Mapping[str, Plain]
    nearness: float
    method: str


@dataclasses.dataclass(frozen=True, kw_only=True)
class Tail:
    """From splitting: the estimated probability `shares` that lhs/rhs is above each of `levels`."""

    levels: tuple[float, ...]  # 1 + (lhs − rhs)/|rhs|, so 1 is where the claim fails
    shares: tuple[float, ...]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Evidence:
    """How a verdict was reached.

    Attributes:
        method: What decided: "draws", "exact", "search", "splitting", "mean", "proof", or the
            "estimation" of a worst function.
        evaluations: How many times the claim was evaluated, by all methods together.
        failure_estimate: The failure rate as splitting estimates it; otherwise `None`.
        failure_error: Its error bar, at about 99%.
        confirmed: True if the violation stood at high precision, False if all that were tried
            were rounding, and `None` if none was tried.
        points: The instances that were measured, in order, with `every` or `over`.
        tail: The levels that splitting passed.
        means: For a bound in expectation, the means and their limits.
        quantified: For each field that is `every`, its values in words.
        instance: The value that each of them has in this result. A choice that is no number or
            text stands as its description.
        certificate: If the claim is proved, the proof.
        obstacle: If a proof was tried in vain, what stood in the way.
        iterates: For each function of the instance, the points at which the claim calls it.
    """

    method: str
    evaluations: int
    failure_estimate: float | None = None
    confirmed: bool | None = None
    points: tuple[Point, ...] = ()
    tail: Tail | None = None
    means: Means | None = None
    quantified: Mapping[str, str] | None = None
    instance: Mapping[str, Any] | None = None
    failure_error: float | None = None
    certificate: Certificate | None = None
    obstacle: str | None = None
    iterates: Mapping[str, Float[np.ndarray, "points d"]] | None = None
