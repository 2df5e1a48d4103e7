"""The steps of a proof, as a user writes them."""

import dataclasses
from typing import Any, Self

import equinox as eqx

from ._inequality import Inequality


class Link(eqx.Module):
    """One relation of a chain, and the term that it leads to. Options not given are `None`."""

    relation: str = eqx.field(static=True)
    name: str | None = eqx.field(static=True)
    in_expectation: bool = eqx.field(static=True)
    term: Any
    failure_probability: Any
    support: Any
    given: Any
    atol: Any
    rtol: Any


class Chain(eqx.Module):
    """Terms that are joined by steps. `ntk.chain` starts one, and each method returns a longer one.

    A step that has neither `failure_probability` nor `in_expectation` must hold on every draw.
    """

    first: Any
    given: Any
    witness: Any
    links: tuple[Link, ...] = ()

    def le(
        self,
        term: Any,
        name: str | None = None,
        *,
        failure_probability: Any = None,
        in_expectation: bool = False,
        support: tuple[Any, Any] | None = None,
        given: Any = None,
        atol: Any = None,
        rtol: Any = None,
    ) -> Self:
        """The last term is at most `term`, in every entry.

        Args:
            term: The next term. An array makes a step for each index.
            name: The step's reason, such as "Jensen". By default it is "step 3".
            failure_probability: The share of draws on which some entry may fail. It may depend on
                the claim's fields, but not on the draw.
            in_expectation: Whether the step is between the means of the two terms.
            support: With `in_expectation`, limits that the lesser term minus the greater never
                leaves. For `eq` that is the earlier term minus the later.
            given: The step's condition, such as a good event. Where it is false, the step is
                satisfied.
            atol: By how much the step may be missed; 0 by default.
            rtol: Likewise, as a share of the greater term; 1e-12 by default.
        """
        options = failure_probability, support, given, atol, rtol
        return self._with(Link("≤", name, bool(in_expectation), term, *options))

    def ge(
        self,
        term: Any,
        name: str | None = None,
        *,
        failure_probability: Any = None,
        in_expectation: bool = False,
        support: tuple[Any, Any] | None = None,
        given: Any = None,
        atol: Any = None,
        rtol: Any = None,
    ) -> Self:
        """The last term is at least `term`. The options are those of `le`."""
        options = failure_probability, support, given, atol, rtol
        return self._with(Link("≥", name, bool(in_expectation), term, *options))

    def eq(
        self,
        term: Any,
        name: str | None = None,
        *,
        failure_probability: Any = None,
        in_expectation: bool = False,
        support: tuple[Any, Any] | None = None,
        given: Any = None,
        atol: Any = None,
        rtol: Any = None,
    ) -> Self:
        """The last term equals `term`. The options are those of `le`.

        Rounding needs no tolerance. Equal means do, as draws can show them only to be close.
        """
        options = failure_probability, support, given, atol, rtol
        return self._with(Link("=", name, bool(in_expectation), term, *options))

    @property
    def relation(self) -> str:
        """Between its first term and its last."""
        return next((link.relation for link in self.links if link.relation != "="), "=")

    def _with(self, link: Link) -> Self:
        called = f"Step {len(self.links) + 1}" if link.name is None else f"The step {link.name!r}"
        if link.name is not None and not (isinstance(link.name, str) and link.name.strip()):
            raise ValueError(
                f"A step's name must be some text, but is {link.name!r}. Give the term first, as "
                'in .le(term, "Jensen"), or leave the name out.'
            )
        if isinstance(link.term, str | Chain | Inequality):
            raise TypeError(
                f"{called} has a {type(link.term).__name__} for its term. Give a number or an "
                'array, as in .le(term, "Jensen").'
            )
        if {link.relation, self.relation} == {"≤", "≥"}:
            raise ValueError(
                f"{called} has {link.relation} in a chain that has {self.relation}, so nothing "
                "would follow about its ends. Split it into two chains, and return them in a dict."
            )
        if link.name is not None and link.name in [other.name for other in self.links]:
            raise ValueError(f"Two steps are named {link.name!r}. Give each a name of its own.")
        if link.in_expectation and link.failure_probability is not None:
            raise ValueError(
                f"{called} is between means, which have no failure probability. Leave out one of "
                "in_expectation and failure_probability."
            )
        if link.support is not None and not link.in_expectation:
            raise ValueError(
                f"{called} has a support, which is for means. Add in_expectation=True."
            )
        if link.support is not None and not (
            isinstance(link.support, tuple | list) and len(link.support) == 2
        ):
            raise ValueError(f"{called} needs a pair (low, high) for its support.")
        return dataclasses.replace(self, links=(*self.links, link))


def chain(first: Any, *, given: Any = None, witness: Any = None) -> Chain:
    """Start a chain of steps, for `draw` to return alone or in a dict. Each step gets a verdict.

    Args:
        first: The first term, to be followed by `.le`, `.ge` or `.eq`.
        given: A condition of the whole chain, its conclusion too, such as one case of a proof.
        witness: Any pytree to keep with the worst draw of each step.

    >>> chain(1.0).le(2.0, "doubling").eq(1.0 + 1.0).relation
    '≤'
    """
    return Chain(first, given, witness)
