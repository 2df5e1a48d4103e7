"""Knowing by their bodies two of JAX's functions that are inlined, and so leave no call."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax.extend.core import Jaxpr, JaxprEqn, Literal

from ._library import is_from_jax_random
from ._structure import is_kind

_BITS_OF_A_POWER = 6
_SPREADING = ("broadcast_in_dim", "transpose", "reshape")


class _Makers:
    def __init__(self, jaxpr: Jaxpr) -> None:
        self.equations = jaxpr.eqns
        self.places = {
            out: at for at, equation in enumerate(jaxpr.eqns) for out in equation.outvars
        }

    def __call__(self, atom: Any, *names: str) -> JaxprEqn:
        """The equation that made a value, up to a change of dtype. It must have such a name."""
        if isinstance(atom, Literal):
            raise LookupError
        equation = self.equations[self.places[atom]]
        if equation.primitive.name == "convert_element_type":
            return self(equation.invars[0], *names)
        if equation.primitive.name not in names:
            raise LookupError
        return equation


class Binomial(NamedTuple):
    """The equations from 1 − p to the choice between the results of two rejection loops."""

    places: range
    key: Any
    count: Any
    p: Any  # the smaller of p and 1 − p


def binomials_in(jaxpr: Jaxpr) -> Iterator[Binomial]:
    if not any(equation.primitive.name == "while" for equation in jaxpr.eqns):
        return
    maker = _Makers(jaxpr)
    for last, choice in enumerate(jaxpr.eqns):
        if choice.primitive.name != "select_n":
            continue
        try:
            rejection = maker(choice.invars[1], "while")
            inversion = maker(maker(choice.invars[2], "sub").invars[0], "while")
            count = maker(inversion.invars[0], "select_n").invars[2]
            p = maker(maker(inversion.invars[2], "log1p").invars[0], "neg").invars[0]
            smaller = maker(maker(p, "select_n").invars[1], "select_n")
            first = maker.places[maker(smaller.invars[1], "sub").outvars[0]]
        except LookupError:
            continue
        is_jaxs = all(is_from_jax_random(x.params["body_jaxpr"]) for x in (rejection, inversion))
        if is_jaxs and is_kind(inversion.invars[-1], jax.dtypes.prng_key):
            yield Binomial(range(first, last + 1), inversion.invars[-1], count, p)


class Power(NamedTuple):
    """`base ** exponent` on integers. JAX reads only the six lowest bits of the exponent."""

    place: int
    operands: tuple[Any, Any]
    spreading: tuple[list[JaxprEqn], list[JaxprEqn]]  # takes each to the shape of the output


def powers_in(jaxpr: Jaxpr) -> Iterator[Power]:
    if not any(equation.primitive.name == "shift_right_logical" for equation in jaxpr.eqns):
        return
    maker = _Makers(jaxpr)

    def tested(atom: Any, name: str) -> tuple[Any, list[JaxprEqn]]:
        equation = maker(atom, name, *_SPREADING)
        if equation.primitive.name == name:
            return equation.invars[0], []
        operand, spreading = tested(equation.invars[0], name)
        return operand, [*spreading, equation]

    for place, choice in enumerate(jaxpr.eqns):
        if choice.primitive.name != "jit" or not is_kind(choice.outvars[0], jnp.signedinteger):
            continue
        try:
            for _ in range(_BITS_OF_A_POWER):  # each is where(bit, so_far * square, so_far)
                maker(choice.invars[1], "mul")
                choice = maker(choice.invars[2], "jit")
            is_zero, has_bits = maker(choice.invars[0], "and").invars
            (base, first), (exponent, second) = tested(is_zero, "eq"), tested(has_bits, "ne")
        except LookupError:
            continue
        yield Power(place, (base, exponent), (first, second))
