"""The usual mistakes in a user's `draw`, and what to change."""

import contextlib
import inspect
import random
import re
import traceback
import warnings
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

import jax
import numpy as np

from ._statement import Claim, as_written, field_kinds, name_of, parameters_of

_EAGER = "or set `traced = False` in the class to run draw() eagerly"
_SHAPE = re.compile(
    r"Shapes must be|cannot be interpreted as an integer|slice indices must|"
    r"Slice entries must|Indexer must have integer|expected a sequence of integers|jnp\.arange|"
    r"Only integer scalar arrays|parameter shape was not hashable|unhashable type: '\w*Tracer'"
)
_HOST_KEY = re.compile(r"SeedSequence expects|PRNGKey dtype cannot be converted")

IGNORES_KEY = (
    "draw() ignores its key, so its draws are not the seed's random instances. Take all randomness "
    "from `key` (jax.random.split gives more keys), not from np.random or a fixed key. If the "
    "claim is not random, set `default_draws = 1` in the class."
)
USES_OTHER_GENERATOR = (
    "draw() uses a generator of np.random or random, which the seed does not control. Take all "
    "randomness from `key`."
)


def _advice(claim: Claim, error: Exception) -> str | None:
    text = str(error)
    if isinstance(error, jax.errors.TracerBoolConversionError):
        return (
            "uses a traced value in a Python `if`, `while`, `and`, `or`, `min` or `max`. Use "
            "jnp.where, `&`, `|`, jnp.minimum or jnp.maximum, pass a condition as "
            f"Inequality(..., given=...), {_EAGER}."
        )
    if _HOST_KEY.search(text):
        return (
            "hands its key to NumPy. Use jax.random or, with `traced = False` in the class, "
            "np.random.default_rng(np.asarray(jax.random.key_data(key)))."
        )
    if isinstance(error, jax.errors.TracerArrayConversionError):
        return f"calls NumPy or SciPy on a traced value. Use jax.numpy or jax.scipy, {_EAGER}."
    if isinstance(error, jax.errors.TracerIntegerConversionError) or _SHAPE.search(text):
        return f"uses a float or a traced value as a shape, a count or an index. {_as_int(claim)}"
    if isinstance(error, jax.errors.ConcretizationTypeError):
        return (
            "needs a Python number, as `math`, float() and int() do, but has a traced value. Use "
            f"jax.numpy, move the formula to bound(), {_EAGER}. For a size: {_as_int(claim)}"
        )
    if isinstance(error, jax.errors.NonConcreteBooleanIndexError):
        return f"selects entries with a traced mask. Use jnp.where(mask, x, 0), {_EAGER}."
    try:
        inspect.signature(claim.draw).bind("key", "bound")
    except TypeError:
        return "has the wrong arguments. Write `def draw(self, key, bound)`."
    return None


def _as_int(claim: Claim) -> str:
    floats = [name for name, kind in field_kinds(type(claim)).items() if kind is float]
    fields = f" (the float fields are {', '.join(floats)})" if floats else ""
    return f"Annotate the field as `int`{fields}, and divide sizes with `//`."


def where_drawn(claim: Claim) -> tuple[str, int]:
    """The file and line of the claim's `draw`."""
    code = getattr(inspect.unwrap(type(as_written(claim)).draw), "__code__", None)
    return (code.co_filename, code.co_firstlineno) if code else ("<unknown>", 0)


@contextlib.contextmanager
def explained(claim: Claim) -> Iterator[None]:
    """Turn JAX's account of a mistake in `draw` into the line at fault and its cure."""
    try:
        yield
    except OverflowError as error:
        sizes = {name: size for name, size in parameters_of(claim).items() if type(size) is int}
        if max(sizes.values(), default=0) < 2**31:
            raise
        name = max(sizes, key=sizes.__getitem__)
        raise ValueError(
            f"{name_of(claim)}.draw() cannot compute with {name} = {Decimal(sizes[name]):.3g}: "
            "JAX's sizes and whole numbers must be below 2**63, and arrays must fit in memory. "
            f"Lower {name}, or use float({name}) where it is not a size."
        ) from error
    except (TypeError, IndexError) as error:
        claim = as_written(claim)
        advice = _advice(claim, error)
        if advice is None:
            raise
        message = f"{name_of(claim)}.draw() {advice}"
        frames = traceback.extract_tb(error.__traceback__)
        if own := [frame for frame in frames if frame.filename == where_drawn(claim)[0]]:
            message += f"\n  {own[-1].filename}, line {own[-1].lineno}: {own[-1].line}"
        raise TypeError(message) from error


def generator_states(claim: Claim) -> list[str]:
    """It changes whenever a global generator is used, or one that `draw` has in sight."""
    claim = as_written(claim)
    draw = inspect.unwrap(type(claim).draw)
    seen: list[Any] = [*vars(claim).values(), *vars(type(claim)).values()]
    with contextlib.suppress(TypeError, ValueError):  # no function, or a name not yet bound
        named = inspect.getclosurevars(draw)
        seen += [*named.nonlocals.values(), *named.globals.values()]
    states = [np.random.get_state(), random.getstate()]
    states += [x.bit_generator.state for x in seen if isinstance(x, np.random.Generator)]
    states += [x.get_state() for x in seen if isinstance(x, np.random.RandomState)]
    states += [x.getstate() for x in seen if type(x) is random.Random]
    return [*map(repr, states)]


def warn_about_draw(claim: Claim, problem: str) -> None:
    message = f"{name_of(claim)}.{problem}"
    warnings.warn_explicit(message, UserWarning, *where_drawn(claim))
