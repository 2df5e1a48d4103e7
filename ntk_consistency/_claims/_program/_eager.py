"""A claim with `traced = False`, run one draw at a time."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import jax
import numpy as np

from ..._precise import Decision
from ..._support import tracing_afresh
from .._mistakes import explained, generator_states
from .._statement import (
    Bound,
    Claim,
    Inequality,
    Searched,
    as_arrays,
    has_steps,
    parts_of,
    summarise,
    without_witness,
)
from ._instance import Instance, to_numpy
from ._narrow import MARGIN_IF_NARROW, narrow_field, narrow_side
from ._program import Batch, Program, Readings
from ._seeds import key_batches, key_words
from ._shared import OneStep
from ._trace import HasStepsError
from ._variants import Read, Variant
from ._watching import other_roundings, watching

_MARGIN = 4e-12


class EagerProgram(Program):
    """What there is to know of it is learnt from its draws."""

    work_of_a_draw, time_of_a_draw, exact_work, steadiness = 2**20, 2**20, math.inf, 1e-3
    rests_on_search = False

    def __init__(self, claim: Claim, bound: Bound) -> None:
        super().__init__(claim, bound)
        self._narrow_side = None
        self._uses_key: bool | None = None

    def batches(self, seed: int, *, first: int = 0, draws: int | None = None) -> Iterator[Batch]:
        for (words,) in key_batches(seed, first, 1):
            drawn = self._drawn(words, may_recall=True)
            sides = jax.tree.map(lambda side: side[None], without_witness(drawn))
            yield Batch(summarise(sides), sides, lambda _, drawn=drawn: drawn)

    def instances(self, seed: int, indices: Sequence[int]) -> Iterator[Instance]:
        for words in key_words(seed, np.asarray(indices)):
            yield Instance(self._drawn(words), words, {})

    def exactly(self, instance: Instance, *, work: float) -> Decision:
        return Decision(None, "it has `traced = False`")

    def disturbed(self, instance: Instance) -> list[Inequality]:
        def is_the_same(drawn: Inequality) -> bool:
            pairs = (drawn.lhs, instance.drawn.lhs), (drawn.rhs, instance.drawn.rhs)
            return all(np.array_equal(*pair, equal_nan=True) for pair in pairs)

        if not is_the_same(self._drawn(instance.words)):
            return []
        runs = []
        for rounding in other_roundings():
            try:
                with rounding, np.errstate(all="ignore"):
                    runs.append(self._drawn(instance.words))
            except Exception:  # as a factorisation may, of a matrix on the edge
                runs.append(Inequality(instance.drawn.lhs * np.nan, instance.drawn.rhs))
        return runs

    def of_variants(
        self, variants: Sequence[Variant], seed: int, draws: int, read: Read
    ) -> Readings:
        def of_variant(claim: Claim, bound: Bound) -> Any:
            with explained(claim), tracing_afresh(), np.errstate(all="ignore"):
                drawn = [without_witness(as_arrays(_one(claim, key, bound), np)) for key in keys]
                return read(jax.tree.map(lambda *sides: np.stack(sides), *drawn), np)

        keys = [*map(jax.random.wrap_key_data, key_words(seed, np.arange(draws)))]
        readings = (of_variant(x.claim, x.bound) for x in variants)
        return {self.part: jax.tree.map(lambda *parts: np.stack(parts)[:, None], *readings)}

    @property
    def taped(self) -> str:
        return "The claim has `traced = False`, so its random numbers cannot be moved."

    @property
    def ignores_key(self) -> bool:
        return self._uses_key is False

    @property
    def narrow_source(self) -> str | None:
        return narrow_field(self.claim) or self._narrow_side

    @property
    def margin(self) -> float:  # pyright: ignore[reportIncompatibleVariableOverride]
        return MARGIN_IF_NARROW if self.narrow_source else _MARGIN

    def _drawn(self, words: Any, *, may_recall: bool = False) -> Inequality:
        if self._uses_key is not None:
            return self._at(jax.random.wrap_key_data(words), words if may_recall else None)
        states, key = generator_states(self.claim), jax.random.wrap_key_data(words)
        with watching(key) as uses:  # only once, since it is slow
            drawn = self._at(key)
        self._uses_key = bool(uses)
        self.uses_other_generator = states != generator_states(self.claim)
        return drawn

    def _at(self, key: jax.Array, words: Any = None) -> Inequality:
        """Given the key's `words`, a step may take the draw that another step made."""
        claim, value = self.claim, self.bound.value
        with explained(claim), tracing_afresh():
            if isinstance(claim, OneStep) and words is not None:
                whole = self._once(words.tobytes(), lambda: parts_of(claim.claim.draw(key, value)))
                raw = claim.taken_from(whole)
            else:
                raw = _one(claim, key, self.bound)
            drawn = to_numpy(as_arrays(raw, np))
        self.rests_on_search |= isinstance(raw, Searched)
        self._narrow_side = self._narrow_side or narrow_side(raw)
        if any(map(_may_have_wrapped, jax.tree.leaves((raw.lhs, raw.rhs)))):
            self.doubt = (
                "A side is an integer near the end of its dtype, so it may have wrapped around. "
                "Compute with Python's integers or with floats, or let the claim be traced."
            )
        return drawn


def _one(claim: Claim, key: jax.Array, bound: Bound) -> Any:
    if has_steps(returned := claim.draw(key, bound.value)):
        raise HasStepsError(claim)
    return returned


def _may_have_wrapped(side: object) -> bool:
    dtype: Any = getattr(side, "dtype", np.dtype(float))
    is_long = dtype.kind == "i" and dtype.itemsize >= 4
    return is_long and np.abs(np.asarray(side, float)).max() > np.iinfo(dtype).max / 8
