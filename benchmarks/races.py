"""Races of `train` and `empirical_kernel`. Each yields titles, with their timings and figures."""

import functools

import jax
import jax.numpy as jnp
import numpy as np

import ntk_consistency as ntk
from ntk_consistency._engines import choose_engine, forced

from . import peers
from .timing import Contestant, Figure, race

# (n, m, d), all with n·m ≥ 10⁶: small and large, shallow and deep, and lopsided each way.
GRID = [
    (1000, 1100, 3),
    (4000, 5000, 3),
    (3000, 3000, 6),
    (1000, 1100, 16),
    (20_000, 60, 16),
    (60, 20_000, 16),
    (4000, 1000, 100),
    (2000, 5000, 100),
    (1000, 1100, 784),
    (2000, 3000, 784),
]
BORDERS = [(600, 6000, 16), (600, 6000, 120), (3000, 6000, 16), (3000, 3000, 4)]


def ours(net, x, y, *, steps, engines=(), **options):
    def call():
        with forced(*engines):
            return ntk.train(net, x, y, steps=steps, **options).risks

    return Contestant(call, steps)


def speedup(work, timings, name, peer, at_least=None):
    """Against the fastest of the contestants whose names start with `peer`."""
    forms = [timing for form, timing in timings.items() if form.startswith(peer)]
    fastest = min(forms, key=lambda timing: timing.median)
    return Figure(work, f"× {peer}", fastest.over(timings[name]), at_least=at_least)


def _textbooks(problem, steps, **options):
    call = functools.partial(peers.textbook, *problem, steps=steps, **options)
    return {
        "textbook, m×d": Contestant(call, steps),
        "textbook, d×m": Contestant(functools.partial(call, transposed=True), steps),
    }


def _whole_calls(shape, dtype, size, *, steps, at_least):
    """All do the same work: the steps, and then the last iterate's risk."""
    (n, m, d), steps = shape, size.steps(steps)
    problem, work = peers.problem(size(n), size(m), d, dtype), f"train {size(n)}, {size(m)}, {d}"
    contestants = {"train": ours(*problem, steps=steps)}
    timings = race(contestants | _textbooks(problem, steps, last_risk=True), repeats=size.repeats)
    return work, timings, [speedup(work, timings, "train", "textbook", at_least)]


def wide(dtype, size):
    target = 3 if dtype is np.float32 else 2
    yield _whole_calls((4000, 15_000, 16), dtype, size, steps=5, at_least=target)


def _steps_for(n, m, d):
    return int(np.clip(3e9 / (n * m * (d + 30)), 3, 100))


def grid(dtype, size, shapes=GRID):
    for shape in shapes[-4:-3] if size.quick else shapes:
        yield _whole_calls(shape, dtype, size, steps=_steps_for(*shape), at_least=0.95)


def random_shapes(dtype, size):
    """Nothing is tuned on them. n·m, n/m and d are log-uniform."""
    low, high = np.log([1e6, 0.01, 3]), np.log([1e7, 100, 500])
    drawn = np.exp(np.random.default_rng(2).uniform(low, high, (10, 3)))
    shapes = [(int((nm * r) ** 0.5), int((nm / r) ** 0.5), int(d)) for nm, r, d in drawn]
    yield from grid(dtype, size, shapes)


def engines(dtype, size):
    """Near the borders of the shapes that each special engine is chosen for."""
    for n, m, d in BORDERS[:1] if size.quick else BORDERS:
        problem, steps = peers.problem(size(n), size(m), d, dtype), size.steps(_steps_for(n, m, d))
        name, work = choose_engine(n, m, d).__name__.lower(), f"train {size(n)}, {size(m)}, {d}"
        contestants = {x: ours(*problem, steps=steps, engines=[x]) for x in (name, "tiled")}
        timings = race(contestants, repeats=size.repeats)
        yield work, timings, [speedup(f"{work}, {name}", timings, name, "tiled", 1)]


def in_the_plane(dtype, size):
    """A long run. Every step of the textbook costs the same, so it takes only a few."""
    n, m = size(4000), size(15_000)
    problem, work = peers.problem(n, m, 2, dtype), f"train {n}, {m}, 2"
    contestants = {"train": ours(*problem, steps=size.steps(1000))}
    timings = race(contestants | _textbooks(problem, size.steps(5)), repeats=size.repeats)
    target = 200 if dtype is np.float64 else None
    yield work, timings, [speedup(work, timings, "train", "textbook", target)]


def under_vmap(dtype, size):
    runs, n, m, steps = size(60), size(250), size(1000), size.steps(10)
    problems = [peers.problem(n, m, 4, dtype, seed=seed) for seed in range(runs)]
    stacked = jax.tree.map(lambda *leaves: jnp.asarray(np.stack(leaves)), *problems)

    def contestant(function):
        return Contestant(functools.partial(jax.jit(jax.vmap(function)), *stacked), steps)

    textbook = functools.partial(peers.textbook, steps=steps, last_risk=True)
    contestants = {
        "train": contestant(lambda *problem: ntk.train(*problem, steps=steps).risks),
        "textbook, m×d": contestant(textbook),
        "textbook, d×m": contestant(functools.partial(textbook, transposed=True)),
    }
    timings, work = race(contestants, repeats=size.repeats), f"vmap of {runs} × train {n}, {m}, 4"
    yield work, timings, [speedup(work, timings, "train", "textbook", 1)]


def empirical_kernel(dtype, size):
    n, m = size(1000), size(2000)
    net, x, _ = peers.problem(n, m, 60, dtype)
    contestants = {
        "empirical_kernel": Contestant(lambda: ntk.empirical_kernel(net, x)),
        "vmap(grad)": Contestant(lambda: peers.kernel_by_autodiff(net, x)),
    }
    timings, work = race(contestants, repeats=size.repeats), f"kernel {n}, {m}, 60"
    yield work, timings, [speedup(work, timings, "empirical_kernel", "vmap(grad)", 50)]


def sweep_widths(dtype, size):
    n, m = size(4000), size(10**6)
    contestants = {
        name: ours(*peers.problem(n, width, 2, dtype), steps=size.steps(10))
        for name, width in (("wide", m), ("a tenth", m // 10))
    }
    timings, work = race(contestants, repeats=size.repeats, agree=False), f"train {n}, {m}, 2"
    growth = timings["wide"].over(timings["a tenth"])
    figures = [
        Figure(work, "time ÷ time at a tenth of the width", growth, at_most=15),
        Figure(work, "seconds a step", timings["wide"].seconds),
    ]
    yield work, timings, figures
