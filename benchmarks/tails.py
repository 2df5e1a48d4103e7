"""Splitting on far tails whose rates are known, and its calibration on sharp bounds.

python -m benchmarks.tails [--seeds 5] [--calibrate 200]
"""

import argparse
import math
import time

import numpy as np
from scipy import stats

import ntk_consistency as ntk
from corpus.tails import TAILS, Sharp, SharpSigns, single_runs


def race(seeds):
    print("claim | verdicts | estimate over the true rate | seconds, median (range) | CPU seconds")
    for false, false_rate, true, true_rate in TAILS:
        for claim, rate in ((false, false_rate), (true, true_rate)):
            results, seconds, cpu = [], [], time.process_time()
            for seed in range(seeds):
                start = time.perf_counter()
                results.append(ntk.verify(claim, seed=seed))
                seconds.append(time.perf_counter() - start)
            ratios = [(result.evidence.failure_estimate or math.nan) / rate for result in results]
            print(
                str(results[0]).partition(":")[0],
                "/".join(sorted({result.verdict for result in results})),
                f"{min(ratios):.2f} to {max(ratios):.2f}",
                f"{np.median(seconds):.1f} ({min(seconds):.1f} to {max(seconds):.1f})",
                f"{(time.process_time() - cpu) / seeds:.1f}",
                sep=" | ",
                flush=True,
            )


def calibrate(seeds):
    print("claim | refuted at alpha = 0.1 | a single run's estimate over the exact rate")
    for claim in (Sharp(1e-5, 2), SharpSigns(16, 14)):
        options = {"alpha": 0.1, "draws": 1000, "method": "splitting"}
        verdicts = [ntk.verify(claim, seed=seed, **options).verdict for seed in range(seeds)]
        multiples = single_runs(claim, seeds)
        print(
            type(claim).__name__ + f"(n={claim.n})",
            f"{verdicts.count('refuted')} of {seeds}",
            f"{multiples.mean():.3f} ± {stats.sem(multiples):.3f}",
            sep=" | ",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--calibrate", type=int, default=200, metavar="SEEDS")
    arguments = parser.parse_args()
    if arguments.seeds:
        race(arguments.seeds)
    if arguments.calibrate:
        calibrate(arguments.calibrate)
