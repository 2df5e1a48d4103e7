"""Replacing equations of a jaxpr, however deep in calls, loops and branches."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.core
from jax.extend.core import ClosedJaxpr, Jaxpr, JaxprEqn

# For an equation, a function of its operands that gives its outputs; `None` to leave it.
Rule = Callable[[JaxprEqn], Callable[..., Sequence[Any]] | None]


def rewritten(jaxpr: Jaxpr, rule: Rule) -> Jaxpr:
    """The same object if the rule applies nowhere, so that JAX's caches still know it."""
    done: dict[int, Jaxpr] = {}

    def in_jaxpr(jaxpr: Jaxpr) -> Jaxpr:
        if id(jaxpr) not in done:
            equations = [in_equation(equation) for equation in jaxpr.eqns]
            is_same = _are_same(equations, jaxpr.eqns)
            done[id(jaxpr)] = jaxpr if is_same else jaxpr.replace(eqns=equations)
        return done[id(jaxpr)]

    def in_equation(equation: JaxprEqn) -> JaxprEqn:
        if replacement := rule(equation):
            call = jax.make_jaxpr(jax.jit(replacement))(*(atom.aval for atom in equation.invars))
            (new,) = call.jaxpr.eqns
            return new.replace(invars=equation.invars, outvars=equation.outvars)
        parameters = {name: in_parameter(value) for name, value in equation.params.items()}
        is_same = _are_same(parameters.values(), equation.params.values())
        return equation if is_same else equation.replace(params=parameters)

    def in_parameter(value: Any) -> Any:
        if isinstance(value, Jaxpr):
            return in_jaxpr(value)
        if isinstance(value, ClosedJaxpr):
            inner = in_jaxpr(value.jaxpr)
            return value if inner is value.jaxpr else value.replace(jaxpr=inner)
        if isinstance(value, tuple):
            items = [in_parameter(item) for item in value]
            if not _are_same(items, value):
                return type(value)(*items) if hasattr(value, "_fields") else tuple(items)
        return value

    return in_jaxpr(jaxpr)


def with_rule(function: Callable[..., Any], rule: Rule) -> Callable[..., Any]:
    """The same function, to be traced, with its equations rewritten."""

    def changed(*args: Any) -> Any:
        closed, shapes = jax.make_jaxpr(lambda: function(*args), return_shape=True)()
        outputs = jax.core.eval_jaxpr(rewritten(closed.jaxpr, rule), closed.consts)
        return jax.tree.unflatten(jax.tree.structure(shapes), outputs)

    return changed


def _are_same(new: Any, old: Any) -> bool:
    return all(a is b for a, b in zip(new, old, strict=True))
