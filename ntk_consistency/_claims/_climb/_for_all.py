"""`for_all`: the worst point of a set."""

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, PRNGKeyArray, PyTree

from ..._interpreter import (
    Softness,
    compiled,
    deadlock_free,
    has_kink_under_a_derivative,
    measure,
    point_p,
    search_p,
    without_wrapping,
)
from ..._support import (
    as_count,
    is_key,
    is_traced,
    on_cpu,
    require_memory,
    standard_settings,
    trace_anew,
    tracing_afresh,
)
from ...sets import Region, as_set
from .._budgets import SHARED
from .._statement import (
    Inequality,
    Role,
    Searched,
    Step,
    Steps,
    as_arrays,
    chosen_of,
    has_steps,
    steps_of,
)
from ._moves import Ascent, Move, Mutation, Noise, Polish
from ._terrain import FADING, Terrain, foci_of

_STEPS = 200
_SPARE_NOISE = 4096
_FEWEST_STARTS, _MOST_STARTS = 4, 16
_TIME_OF_A_STEP = 2**19  # estimated nanoseconds, for all starts together, if that leaves the fewest
_LONG_RUN = 2**32  # likewise for all steps; from here on, compiling for speed pays
# Taken by the starts in turn: the noise that sees past kinks, and the first width of the gates.
_BLURS = (12.0, 0.0, 12.0, 0.0, 20.0, 6.0, 0.0, 1.0)
_WIDTHS = (0.3, 0.3, 0.03, 0.03, 0.1, 1.0, 0.0, 0.1)
_IS_THRIFTY = (False, True, False, False, False, False, False, True)


@standard_settings()
def for_all(
    statement: Callable[[Any], Any],
    over: PyTree,
    *,
    key: PRNGKeyArray,
    starts: int | None = None,
    steps: int | None = None,
) -> Any:
    """The statement's `Inequality` at the worst point of a set that a search finds.

    The point is in the set, so a violation is real. A worse point may exist, so a claim that
    holds rests on this search, and says so. It is traced, and runs inside `draw` and outside it.

    Args:
        statement: From a point to an `Inequality`, in JAX operations. It need not be smooth.
            It may return a chain or a dict of steps, and each step is then searched by itself.
        over: A set from `ntk.sets`, or a tuple or dict of sets. The statement then takes one
            argument, a tuple or dict of points.
        key: For the starting points.
        starts: How many climbs; by default 4 to 16, and the fewer the costlier the statement.
        steps: The length of each climb; by default 200.

    Returns:
        The `Inequality` at the worst point, which is its witness unless the statement gives one.
        For steps, what `draw` may return or put in a dict.

    >>> import ntk_consistency as ntk
    >>> statement = lambda x: ntk.Inequality(x * (1 - x), 1.0)
    >>> worst = for_all(statement, ntk.sets.Box(0, 1), key=jax.random.key(0))
    >>> print(f"{worst.lhs:.3f} at {worst.witness:.2f}")
    0.250 at 0.50
    """
    if not callable(statement):
        raise TypeError(
            f"for_all takes a function first, but got a {type(statement).__name__}. "
            "Write for_all(lambda x: ntk.Inequality(...), over, key=key)."
        )
    domain = as_set(over)
    region = domain._region()
    steps = _STEPS if steps is None else as_count("steps", steps)

    counts = []  # of the inequalities that are climbed

    def sides(coordinates: Array, place: Array) -> tuple[Array, ...]:
        climbed = [*map(as_arrays, _climbed(_stated(statement, domain._point(coordinates))))]
        counts.append(len(climbed))
        return Terrain.sides(chosen_of(climbed, place))

    require_memory("A point of the set", 8 * region.size, "Choose a smaller set.")
    origin = np.zeros(region.size, jnp.result_type(float))
    graph, inputs, _ = trace_anew(sides, origin, np.int32(0))
    placed = region.project
    if has_kink_under_a_derivative(graph.jaxpr):
        placed = functools.partial(_off_the_kinks, region)
        graph, inputs, _ = trace_anew(
            lambda x, place: sides(x + jax.lax.stop_gradient(placed(x) - region.project(x)), place),
            origin,
            np.int32(0),
        )
    if whole := without_wrapping(graph.jaxpr):
        graph, inputs, _ = trace_anew(functools.partial(_lost_if_beyond, whole), *inputs)
    cost = measure(graph.jaxpr)
    time, inputs, count = cost.time, inputs[2:], counts[0]
    fitting = min(_MOST_STARTS, _TIME_OF_A_STEP // time) * min(1, SHARED / count)
    fitting = max(_FEWEST_STARTS, int(fitting))
    starts = fitting if starts is None else as_count("starts", starts)
    require_memory(
        f"for_all with {starts} starts of {steps} steps",
        8 * starts * (4 * cost.largest + 12 * region.size + 4 * steps),
        "Pass fewer starts or steps, or choose a smaller set.",
    )

    terrain, key = Terrain(graph, jax.lax.stop_gradient(inputs)), _as_key(key)
    # Within a trace even this sum is traced. There the caller chooses how to compile.
    is_within_trace = is_traced(terrain, key, jnp.add(0, 0))
    with tracing_afresh(False):  # the statement has been traced, and the climb may be remembered
        if is_within_trace:
            climb = functools.partial(_staged_climb, region, starts, steps, count, on_cpu())
            found = search_p.call(climb, terrain, key)
        else:
            is_long = count * starts * steps * time >= _LONG_RUN
            alone = compiled(_climbs, runs="long" if is_long else "awhile")
            found = alone(terrain, key, region, starts, steps, count)

    def at_its_point(place: int) -> Inequality | Steps:
        # Projected once more out here, where an evaluation at high precision repeats it.
        point = domain._point(placed(found[place]))
        if domain._has_plain_points:
            point = jax.tree.map(_marked, point)
        stated, searched = _stated(statement, point), functools.partial(_searched, domain, point)
        if isinstance(stated, Steps):
            return stated.changed(lambda step: searched(step.inequality))
        return searched(stated)

    worst: list[Any] = [*map(at_its_point, range(count))]
    if isinstance(worst[0], Inequality):
        return worst[0]
    # A chain's terms are taken at the point of what they follow: its conclusion, or its last step.
    places = np.cumsum([*map(_is_climbed, worst[0].steps)]) - 1
    return Steps(tuple(worst[place].steps[at] for at, place in enumerate(places)))


def _marked(array: Array) -> Array:
    """So that a shrinker can find it. As floats, since calls on integers are rewritten."""
    floats = array if jnp.issubdtype(array.dtype, jnp.floating) else array.astype(float)
    return point_p.call(lambda x: x, floats).astype(array.dtype)


def _searched(domain: Any, point: PyTree, worst: Inequality) -> Searched:
    parts = {field.name: getattr(worst, field.name) for field in dataclasses.fields(Inequality)}
    parts["lhs"] = jnp.where(domain._is_valid(), worst.lhs, jnp.nan)
    parts["witness"] = point if worst.witness is None else worst.witness
    return Searched(**parts, is_in_its_set=domain._has_plain_points and domain._contains(point))


def _is_climbed(step: Step) -> bool:
    return step.role != Role.terms


def _climbed(stated: Inequality | Steps) -> list[Inequality]:
    if isinstance(stated, Inequality):
        return [stated]
    return [step.inequality for step in stated.steps if _is_climbed(step)]


def _off_the_kinks(region: Region, coordinates: Array) -> Array:
    """A little way towards a point in general position, since a kink has no derivative."""
    noise = np.random.default_rng(0).standard_normal((1, region.size)).astype(coordinates.dtype)
    point, share = region.project(coordinates), float(jnp.finfo(coordinates.dtype).eps) ** 0.6
    return region.project(point + share * (region.scatter(jnp.asarray(noise))[0] - point))


def _lost_if_beyond(sides: Callable[..., Any], *operands: Any) -> tuple[Array, ...]:
    (lhs, *others), is_beyond = sides(*operands)
    return jnp.where(is_beyond, jnp.nan, lhs), *map(jnp.asarray, others)


def _as_key(key: Any) -> PRNGKeyArray:
    is_raw = getattr(key, "dtype", None) == np.uint32 and key.ndim == 1
    key = jax.random.wrap_key_data(key) if is_raw else key
    if not is_key(key) or key.ndim:
        raise TypeError(f"key must be one key, such as jax.random.key(0), but is {key!r}.")
    return key


def _stated(statement: Callable[[Any], Any], point: PyTree) -> Inequality | Steps:
    if has_steps(stated := statement(point)):
        return steps_of(stated)
    if not isinstance(stated, Inequality):
        raise TypeError(
            "The statement of for_all must return an ntk.Inequality or an ntk.chain, but returned "
            f"a {type(stated).__name__}. Write `ntk.Inequality(lhs, rhs)`."
        )
    return stated


class _Seen(NamedTuple):
    """For each start."""

    best_points: Float[Array, "starts size"]
    best_scores: Float[Array, " starts"]
    began_lost: Bool[Array, " starts"]  # whether its random first point gave NaN


@functools.partial(jax.jit, static_argnums=(0, 1, 2, 3, 4))
def _staged_climb(
    region: Region,
    starts: int,
    steps: int,
    count: int,
    is_cpu: bool,
    terrain: Terrain,
    key: PRNGKeyArray,
) -> Float[Array, "count size"]:
    climbs = deadlock_free(_climbs) if is_cpu else _climbs
    return climbs(terrain, key, region, starts, steps, count)


def _climbs(
    terrain: Terrain, key: PRNGKeyArray, region: Region, starts: int, steps: int, count: int
) -> Float[Array, "count size"]:
    """One for each of `count` inequalities. The terrain lacks the input that chooses among them."""

    def climb(place: Array) -> Array:
        return _climb(Terrain(terrain.graph, (place, *terrain.inputs)), key, region, starts, steps)

    places = jnp.arange(count, dtype=np.int32)
    return climb(places[0])[None] if count == 1 else jax.lax.map(climb, places)


def _climb(
    terrain: Terrain, key: PRNGKeyArray, region: Region, starts: int, steps: int
) -> Float[Array, " size"]:
    # Noise is cut from one array: drawing it at each step would cost more than most statements.
    bank = jax.random.normal(key, (starts * region.size + _SPARE_NOISE,))
    first = region.scatter(bank[: starts * region.size].reshape(starts, -1))
    schedule = np.random.default_rng(0)
    foci = foci_of(starts, terrain.entries, schedule)
    widths, blurs = (np.resize(each, starts).astype(bank.dtype) for each in (_WIDTHS, _BLURS))

    def phase(move: Move, count: int, points: Array, seen: _Seen) -> tuple[Array, _Seen]:
        def step(carry: tuple[Any, _Seen], given: tuple[Any, ...]) -> tuple[Any, Array]:
            (state, seen), (progress, offsets, uniforms) = carry, given
            if move.needs_slope:
                fading = FADING**progress if isinstance(move, Ascent) else 0.0
                softness = Softness(fading * widths, np.resize(_IS_THRIFTY, starts))
                reading = jax.vmap(terrain.read_with_slope)(state.probes, foci, softness)
            else:
                reading = jax.vmap(terrain.read)(state.probes, foci)
            if not isinstance(move, Ascent):  # whose probes may lie outside the region
                is_better = reading.score > seen.best_scores
                seen = seen._replace(
                    best_points=jnp.where(is_better[:, None], state.probes, seen.best_points),
                    best_scores=jnp.maximum(reading.score, seen.best_scores),
                )
            cuts = [jax.lax.dynamic_slice_in_dim(bank, at, first.size) for at in offsets]
            noise = Noise(tuple(cut.reshape(first.shape) for cut in cuts), uniforms)
            return (move.step(state, reading, progress, noise), seen), reading.is_lost

        given = (
            np.linspace(0, 1, count, endpoint=False, dtype=bank.dtype),
            schedule.integers(_SPARE_NOISE, size=(count, 2), dtype=np.int32),
            schedule.random((count, 4, starts, 1)).astype(bank.dtype),
        )
        (state, seen), is_lost = jax.lax.scan(step, (move.init(points), seen), given)
        return state.points, seen._replace(began_lost=is_lost[0]) if points is first else seen

    plan: list[tuple[Move, float]] = [(Mutation(region), 1.0)]
    if terrain.has_slope(first[0]):
        ascent = Ascent(region, rate=0.5, blurs=blurs[:, None])
        plan = [(ascent, 0.6), (Mutation(region), 0.2), (Polish(region, history=2), 0.2)]
    points, seen = first, _Seen(first, jnp.full(starts, -jnp.inf), jnp.zeros(starts, bool))
    for move, share in plan:
        points, seen = phase(move, math.ceil(share * steps), points, seen)

    # NaN on an edge, such as 0·ln 0, is passed over. At a random point it must not be.
    is_undecided = seen.began_lost.any() & (seen.best_scores.max() <= 0)
    best = seen.best_points[seen.best_scores.argmax()]
    return jnp.where(is_undecided, first[seen.began_lost.argmax()], best)
