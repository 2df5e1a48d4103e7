"""Plain `verify` on statements about every instance, and on a bound that is exactly sharp."""

import argparse
import collections
import statistics
import time

import jax

import ntk_consistency as ntk
from corpus.every import PAIRS


class SharpCoin(ntk.Claim):
    """A coin of bias at most 0.3 shows heads with probability at most 0.3."""

    tenths: int = ntk.every([1, 2, 3])
    flips: int = ntk.every([1, 2, 3, 4])  # of which the last counts, so four instances are sharp
    max_draws = 20_000

    def bound(self):
        return ntk.Bound(0.5, failure_probability=0.3)

    def draw(self, key, bound):
        return ntk.Inequality(jax.random.bernoulli(key, self.tenths / 10, (self.flips,))[-1], bound)


def timed(claim, seed):
    start = time.perf_counter()
    return ntk.verify(claim, seed=seed), time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--only", action="append", choices=PAIRS)
    parser.add_argument("--calibrate", type=int, default=0, metavar="SEEDS")
    options = parser.parse_args()
    for name in options.only or PAIRS:
        for kind, claim in zip(("false", "true"), PAIRS[name], strict=True):
            if not options.seeds:
                continue
            results, times = zip(
                *(timed(claim, seed) for seed in range(options.seeds)), strict=True
            )
            verdicts = dict(collections.Counter(str(result.verdict) for result in results))
            loosest = max(result.looseness or 0 for result in results)
            rate = min(result.violations / result.draws for result in results)
            print(
                f"{name}, {kind}: {verdicts}; looseness at most {loosest:.5g}; rate at least "
                f"{rate:.3g}; {statistics.median(times):.0f} s "
                f"({min(times):.0f} to {max(times):.0f})",
                flush=True,
            )
    if options.calibrate:
        results = (
            ntk.verify(SharpCoin(), seed=seed, alpha=0.1) for seed in range(options.calibrate)
        )
        print("A sharp bound at alpha = 0.1:", collections.Counter(str(x.verdict) for x in results))


if __name__ == "__main__":
    main()
