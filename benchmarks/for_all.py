"""What share of a known maximum `for_all` reaches, given only the function and the set.

Run `python -m benchmarks.for_all [SEEDS [NAME ...]]`. Each case makes a function, a set and the
exact maximum from a NumPy generator.
"""

import sys
import time

import numpy as np

from corpus.maxima import ROUGH, SMOOTH, share_reached


def main(seeds="5", *names):
    print(f"{'case':22}{'least':>8}{'median':>8}{'most':>8}  CPU seconds: first call, later")
    for case in SMOOTH + ROUGH:
        if names and case.__name__ not in names:
            continue
        shares, seconds = [], []
        for seed in range(int(seeds)):
            start = time.process_time()
            shares.append(share_reached(case, seed))
            seconds.append(time.process_time() - start)
        figures = "".join(f"{share:8.4f}" for share in np.quantile(shares, [0, 0.5, 1]))
        print(f"{case.__name__:22}{figures}  {seconds[0]:.1f}, {seconds[-1]:.2f}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
