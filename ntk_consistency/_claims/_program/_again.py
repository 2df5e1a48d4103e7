"""An instance of a traced claim in other arithmetic: exact, or worse than float64.

Each trace here has one part.
"""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Jaxpr
from jaxtyping import Array

from ..._interpreter import Path, compiled, needed_for, stressed
from ..._precise import Decision, Exact
from ..._support import on_host
from ..._tape import Sampled, given_samples, searches_in
from .._statement import Inequality, slack_of
from ._instance import Instance, to_numpy
from ._trace import SIDES, Trace

_SALTS = (1, 2, 3)
_CHAOS, _CALM = 0.1, 1e-6  # relative changes: at the end of a loop, and at its start

Sites = tuple[tuple[Path, jax.ShapeDtypeStruct], ...]


def _sites_of(instance: Instance) -> Sites:
    values = {path: np.asarray(sampled.value) for path, sampled in instance.samples.items()}
    return tuple((path, jax.ShapeDtypeStruct(x.shape, x.dtype)) for path, x in values.items())


def _from_samples(
    trace: Trace, sites: Sites, read: Callable[..., Sequence[Any]]
) -> tuple[Jaxpr, list[Any], list[bool]]:
    """The jaxpr of `read(*sides)`, its constants, and which of them, the operands and the samples
    it takes.
    """

    def function(operands: list[Any], samples: list[Any]) -> Sequence[Any]:
        values = {path: value for (path, _), value in zip(sites, samples, strict=True)}
        return read(*given_samples(trace.jaxpr, operands, values)[:SIDES])

    avals: list[Any] = [atom.aval for atom in trace.jaxpr.invars]
    closed = jax.make_jaxpr(function)(avals, [shape for _, shape in sites])
    jaxpr = closed.jaxpr.replace(
        constvars=[],
        invars=[*closed.jaxpr.constvars, *closed.jaxpr.invars],
        debug_info=closed.jaxpr.debug_info.with_unknown_names(),
    )
    # Without this, a call would compute all its outputs, such as the vectors of `eigvalsh`.
    jaxpr, is_used = needed_for(jaxpr, range(len(jaxpr.outvars)))
    return jaxpr, closed.consts, is_used


@functools.lru_cache(maxsize=32)
def _exact(trace: Trace, sites: Sites) -> tuple[Exact, list[Any], list[bool]]:
    def read(lhs: Array, rhs: Array, upper: Array, given: Array, *others: Array) -> Sequence[Any]:
        limit = rhs + slack_of(rhs, others[0], others[1], jnp)
        return lhs, jnp.maximum(lhs, upper) if trace.parts[0].has_upper else lhs, limit, given, rhs

    jaxpr, constants, is_used = _from_samples(trace, sites, read)
    used, searches = (
        itertools.compress(sites, is_used[::-1][: len(sites)][::-1]),
        searches_in(trace.jaxpr),
    )
    points = {place for place, (path, _) in enumerate(used) if path in searches}
    return Exact(jaxpr, points=points), on_host(constants), is_used


def exactly(trace: Trace, inputs: Sequence[Any], instance: Instance, work: float) -> Decision:
    exact, constants, is_used = _exact(trace, _sites_of(instance))
    fixed = [*constants, jax.random.wrap_key_data(instance.words), *inputs]
    samples = itertools.compress(instance.samples.values(), is_used[len(fixed) :])
    return exact.decide([*itertools.compress(fixed, is_used)], [*samples], work=work)


def _stressed(
    trace: Trace, sites: Sites, words: Array, inputs: Sequence[Any], samples: list[Any], salt: Array
) -> tuple[Inequality, list[Any]]:
    jaxpr, constants, is_used = _from_samples(trace, sites, lambda *sides: sides)
    operands = [*constants, jax.random.wrap_key_data(words), *inputs, *samples]
    outputs, loops = stressed(jaxpr, [*itertools.compress(operands, is_used)], salt)
    return trace.inequalities(outputs)[0], loops


def disturbed(trace: Trace, inputs: Sequence[Any], instance: Instance) -> list[Inequality]:
    """A run is NaN if a loop is chaotic, since floats then follow no true path of it."""

    def run(salt: int) -> tuple[Inequality, list[Any]]:
        samples = [_with_other_ties(sampled, salt) for sampled in instance.samples.values()]
        arguments = trace, _sites_of(instance), instance.words, inputs, samples, np.uint32(salt)
        return to_numpy(compiled(_stressed, runs="awhile")(*arguments))

    (_, loops), *runs = map(run, (0, *_SALTS))
    is_chaotic = [any(map(_is_chaotic, loops, others)) for _, others in runs]
    return [
        Inequality(drawn.lhs * np.nan, drawn.rhs) if all(is_chaotic) else drawn for drawn, _ in runs
    ]


def _with_other_ties(sampled: Sampled, salt: int) -> np.ndarray:
    """Continuous samples of few bits tie by accident. Part them, or for the last salt tie more."""
    value = np.asarray(sampled.value)
    if sampled.anchor is None or value.dtype != np.float32 or not salt:
        return value
    bits, rng = value.view(np.uint32), np.random.default_rng(salt)
    room = 16 * np.unique(bits, return_counts=True)[1].max(initial=1)
    steps = bits % 8 if salt == _SALTS[-1] else rng.integers(room, size=bits.shape, dtype=np.uint32)
    return np.where(abs(value) > 1e-30, bits - steps, bits).view(np.float32)


@np.errstate(all="ignore")
def _is_chaotic(plain: Sequence[list[Any]], other: Sequence[list[Any]]) -> bool:
    """Each holds the arrays that a loop starts with, and those that it ends with."""

    def size(array: Any) -> float:
        return float(np.abs(array[np.isfinite(array)]).max(initial=0))

    floor = _CALM * max(map(size, [*plain[0], *plain[1]]), default=0)
    at_start, at_end = (
        max(
            (size(a - b) / max(size(a), floor, 1e-300) for a, b in zip(*pair, strict=True)),
            default=0,
        )
        for pair in zip(plain, other, strict=True)
    )
    return at_start < _CALM and at_end > _CHAOS
