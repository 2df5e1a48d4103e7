"""True statements that are tight or lose their digits, and false ones that only just fail.

`python -m benchmarks.tight_claims [NAME ...]` gives each to `verify` as a user would.
"""

import argparse
import time

import ntk_consistency as ntk
from corpus.tight_claims import FALSE, TRUE, Stated


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(TRUE | FALSE))
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print(f"{'statement':26}{'is':7}{'verdict':14}{'method':8}{'confirmed':11}CPU seconds")
    for name in options.names or TRUE | FALSE:
        start = time.process_time()
        result = ntk.verify(Stated((TRUE | FALSE)[name]), seed=options.seed)
        print(
            f"{name:26}{name in TRUE!s:7}{result.verdict.name:14}{result.evidence.method:8}"
            f"{result.evidence.confirmed!s:11}{time.process_time() - start:.1f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
