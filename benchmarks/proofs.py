"""Proofs: the corpus's slips, the cost of ten steps, twenty sharp steps, and the repairs."""

import argparse
import collections
import itertools
import statistics
import time

import jax
import jax.numpy as jnp
from scipy import stats

import ntk_consistency as ntk
from corpus.proofs import SLIPS
from ntk_consistency import checks
from ntk_consistency._interpreter import _compile


class PowerMeans(ntk.Claim):
    """The power means of 20 numbers grow with the power."""

    powers: tuple

    def draw(self, key, bound):
        x = jnp.abs(jax.random.normal(key, (20,)))
        first, *others = (jnp.mean(x**power) ** (1 / power) for power in self.powers)
        if len(others) == 1:
            return ntk.Inequality(first, others[0])
        chain = ntk.chain(first)
        for term in others:
            chain = chain.le(term)
        return chain


class Tails(ntk.Claim):
    """Each sum of 100 Gaussians adds at most 3 standard deviations, but with probability 0.005."""

    steps: int

    def bound(self):
        return ntk.Bound(None, failure_probability=0.005 * self.steps)

    def draw(self, key, bound):
        sums = jax.random.normal(key, (10, 100)).sum(axis=1)
        if self.steps == 1:
            return ntk.Inequality(sums.sum(), sums[1:].sum() + 30)
        chain = ntk.chain(sums.sum())
        for step in range(1, self.steps + 1):
            chain = chain.le(sums[step:].sum() + 30 * step, failure_probability=0.005)
        return chain


class Sharp(ntk.Claim):
    """Twenty independent steps, each of which fails with exactly the probability that it states."""

    max_draws = 20_000

    def bound(self):
        return ntk.Bound(None, failure_probability=0.8)

    def draw(self, key, bound):
        terms, chain = jnp.cumsum(jax.random.uniform(key, (20,)) - 0.04), ntk.chain(0.0)
        for term in terms:
            chain = chain.le(term, failure_probability=0.04)
        return chain


def seconds(claim, *, cold):
    if cold:
        jax.clear_caches()
        _compile._program.cache_clear()
    start = time.perf_counter()
    assert ntk.verify(claim).verdict == "holds"
    return time.perf_counter() - start


def cost(repeats):
    pairs = {
        "steps that always hold": (PowerMeans(tuple(range(1, 12))), PowerMeans((5, 6))),
        "steps with a probability": (Tails(10), Tails(1)),
    }
    for name, (ten, one) in pairs.items():
        seconds(one, cold=True)
        ratios = collections.defaultdict(list)
        for _ in range(repeats):
            times = [[seconds(claim, cold=cold) for cold in (True, False)] for claim in (ten, one)]
            for kind, long, short in zip(("compiling", "compiled"), *times, strict=True):
                ratios[kind].append((long / short, long))
        for kind, found in ratios.items():
            shares, times = zip(*found, strict=True)
            print(
                f"Ten {name}, {kind}: {statistics.median(shares):.1f} ({min(shares):.1f} to "
                f"{max(shares):.1f}) times one alone; {statistics.median(times):.1f} s",
                flush=True,
            )


def slips(seeds):
    for claim, false in SLIPS:
        found = [checks.false_steps(ntk.verify(claim, seed=seed)) for seed in range(seeds)]
        right = sum(names == {false} - {None} for names in found)
        print(f"{type(claim).__name__}: right on {right} of {seeds} seeds; {found}", flush=True)


def sharp(seeds):
    results = (ntk.verify(Sharp(), seed=seed, alpha=0.1) for seed in range(seeds))
    refuted = sum(result.verdict == "refuted" for result in results)
    allowed = stats.binom.ppf(0.95, seeds, 0.1)
    print(f"Sharp steps at alpha = 0.1: {refuted} of {seeds} refuted, where {allowed:.0f} may be.")


def repairs(seeds):
    for seed, case in itertools.product(range(seeds), checks.PROOFS):
        if case.expected == "holds":
            result = ntk.falsify(case.claim, seed=seed, progress=False)
            print(result.name, case.label, checks.false_steps(result) or "stands", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cost", type=int, default=0, metavar="REPEATS")
    parser.add_argument("--slips", type=int, default=0, metavar="SEEDS")
    parser.add_argument("--sharp", type=int, default=0, metavar="SEEDS")
    parser.add_argument("--repairs", type=int, default=0, metavar="SEEDS")
    options = vars(parser.parse_args())
    for run in (cost, slips, sharp, repairs):
        if count := options[run.__name__]:
            run(count)
    if not any(options.values()):
        parser.print_help()


if __name__ == "__main__":
    main()
