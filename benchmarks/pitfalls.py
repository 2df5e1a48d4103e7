"""The verdict on each statement of `corpus.pitfalls`, and how long it takes."""

import sys
import time

import ntk_consistency as ntk
from corpus.pitfalls import PITFALLS


def main():
    wrong = 0
    for name, pitfall in PITFALLS.items():
        start = time.perf_counter()
        verdict = ntk.verify(pitfall.claim, draws=pitfall.draws).verdict
        wrong += verdict not in pitfall.right
        mark = "" if verdict in pitfall.right else "  WRONG"
        print(f"{name:44}{verdict:14}{time.perf_counter() - start:5.1f} s{mark}", flush=True)
    print(f"{len(PITFALLS) - wrong} of {len(PITFALLS)} are right")
    sys.exit(bool(wrong))


if __name__ == "__main__":
    main()
