"""The base class of claims."""

import abc
import dataclasses
import functools
import types
import typing
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, TypeVar

import equinox as eqx
import numpy as np
from jaxtyping import PRNGKeyArray

from ..._support import as_count, as_number
from ._bound import Bound
from ._chain import Chain
from ._every import Every
from ._inequality import Inequality

AnyClaim = TypeVar("AnyClaim", bound="Claim")


class Claim(eqx.Module):
    """The statement "with probability at least 1 − q over a draw, lhs ≤ rhs".

    A subclass declares its parameters as fields, states itself in its docstring, and defines
    `draw` and usually `bound`. A field annotated `float` is a Python float in `bound` and a tracer
    in `draw`, so changing it does not recompile. Int, bool, str and callable fields are static.
    A field whose value is `ntk.every(...)` makes the claim for each of those values.

    Class variables:
        traced: If False, `draw` runs eagerly, one draw at a time, and may call SciPy or a solver.
        default_draws: The number of draws when q = 0 or q ≥ 1. With 1, a `draw` that ignores
            its key is one computation, which decides at any q.
        max_draws: The cap on the 20/q draws that are taken otherwise.
    """

    traced: ClassVar[bool] = True
    default_draws: ClassVar[int] = 1000
    max_draws: ClassVar[int] = 200_000

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if check := vars(cls).get("__check_init__"):  # which is written for one instance

            @functools.wraps(check)
            def check_if_pinned(self: Claim) -> None:
                if not any(isinstance(value, Every) for value in vars(self).values()):
                    check(self)

            cls.__check_init__ = check_if_pinned  # pyright: ignore[reportAttributeAccessIssue]

    def bound(self) -> Bound:
        """The promise, in Python floats. By default the claim must hold on every draw."""
        return Bound(None)

    @abc.abstractmethod
    def draw(self, key: PRNGKeyArray, bound: Any) -> Inequality | Chain | Mapping[str, Any]:
        """Measure both sides on one random instance. `bound` is the value of `self.bound()`.

        For a proof, return an `ntk.chain`, or a dict of named chains and inequalities.
        """

    def exact_failure_probability(self, bound: Any) -> float | None:
        """The probability that a draw is violated, where a formula gives it."""
        return None


class Remarking(Claim):
    """A statement of the paper that adds notes which it can work out only from the draws."""

    @abc.abstractmethod
    def remarks(self, result: Any) -> tuple[str, ...]: ...


def field_types(field: dataclasses.Field) -> tuple[Any, ...]:
    """The members of a field's annotation if it is a union, and otherwise that one type.

    An annotation in text may use the builtins and `typing`. With another name it counts as `Any`,
    since the scope that knew the name may be gone: a function, or a file that a command ran.
    """
    names = vars(typing) | {"typing": typing}
    alone = types.SimpleNamespace(__annotations__={"field": field.type})
    try:
        (kind,) = typing.get_type_hints(alone, names, include_extras=True).values()
    except Exception:  # the text may be any expression
        return (Any, types.NoneType) if str(field.type).endswith("None") else (Any,)
    is_union = typing.get_origin(kind) in (typing.Union, types.UnionType)
    return typing.get_args(kind) if is_union else (kind,)


@functools.cache
def field_kinds(cls: type) -> dict[str, type]:
    """`float` or `int` for each field annotated so, with or without `| None`."""
    kinds = {}
    for field in dataclasses.fields(cls):
        members = [kind for kind in field_types(field) if kind is not types.NoneType]
        is_number = members and all(kind in (float, int) for kind in members)
        if is_number and not field.metadata.get("static"):
            kinds[field.name] = float if float in members else int
    return kinds


def copy_of(claim: AnyClaim, /, **changes: Any) -> AnyClaim:
    """Without its `__init__`. Not copy.copy, which Equinox takes for one that never ends."""
    copy = object.__new__(type(claim))
    vars(copy).update(vars(claim), **changes)
    return copy


def _convert(claim: AnyClaim, as_float: Callable[[float], Any]) -> AnyClaim:
    # It runs for each candidate of a hunt, so it keeps clear of Equinox's slow attributes.
    kinds, changes = field_kinds(type(claim)), {}
    for name, value in vars(claim).items():
        kind = None if value is None or type(value) is Every else kinds.get(name)
        if kind is float:  # NaN is left for the draws to report
            is_plain = isinstance(value, float)
            changes[name] = as_float(value if is_plain else as_number(name, value, finite=False))
        elif kind is int and type(value) not in (bool, int):
            changes[name] = as_count(name, value, least=-np.inf)
        elif kind is None and Claim in type(value).__mro__:
            changes[name] = _convert(typing.cast(Claim, value), as_float)
    return copy_of(claim, **changes)


def for_host(claim: AnyClaim) -> AnyClaim:
    """A copy whose float and int fields hold exactly those Python types."""
    if not isinstance(claim, Claim):
        is_class = isinstance(claim, type) and issubclass(claim, Claim)
        cure = f"Call it: {claim.__name__}(...)." if is_class else "Subclass ntk.Claim."
        raise TypeError(f"Expected an instance of a Claim, but got {claim!r}. {cure}")
    return _convert(claim, float)


def checked_bound(claim: Claim) -> Bound:
    bound = type(claim).bound(claim)  # to bind a method is slow in Equinox
    if not isinstance(bound, Bound):
        raise TypeError(
            f"bound() must return an ntk.Bound, but returned a {type(bound).__name__}. "
            "Write `return ntk.Bound(value, failure_probability=...)`."
        )
    return bound


def for_tracing(claim: AnyClaim) -> AnyClaim:
    """A copy whose float fields are arrays, so that they are traced."""
    return _convert(claim, np.float64)
