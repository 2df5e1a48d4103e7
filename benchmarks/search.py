"""Does the search refute the false statements, and spare their true neighbours?

Run `python -m benchmarks.search [--seeds 5] [--true] [NAME ...]`. The first
seed's time includes compiling.
"""

import argparse
import time

import ntk_consistency as ntk
from corpus import false_claims, hard_truths, other_fields, unseen

SUITES = {
    "known": false_claims.CASES,
    "fields": other_fields.CASES,
    "unseen": unseen.CASES,
    "truths": hard_truths.CASES,
}


def measure(name, claim, check, seeds):
    for seed in seeds:
        wall, cpu = time.perf_counter(), time.process_time()
        result = check(claim, seed=seed, progress=False)
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        confirmed = (
            "*" if result.verdict == ntk.Verdict.refuted and result.evidence.confirmed else ""
        )
        by = f" by {result.evidence.method}" if result.verdict == ntk.Verdict.refuted else ""
        looseness = "none" if result.looseness is None else f"{result.looseness:.6g}"
        outcome = f"{result.verdict}{confirmed}{by} ({looseness}; {wall:.1f} s, CPU {cpu:.1f})"
        print(f"{name:20}{check.__name__:8} seed {seed}: {outcome}", flush=True)
    return result


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--suite", choices=SUITES, default="known")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--true", action="store_true", help="run the true neighbours instead")
    parser.add_argument("--notes", action="store_true", help="show the last seed's notes")
    parser.add_argument("--check", choices=["verify", "falsify"], help="use this one for all")
    options = parser.parse_args()
    print("verdict, * if confirmed at high precision (looseness; wall time, CPU time)")
    for name, (false, true, usual) in SUITES[options.suite].items():
        claim = true if options.true or false is None else false
        if name in options.names or not options.names:
            check = getattr(ntk, options.check) if options.check else usual
            result = measure(name, claim, check, range(options.first_seed, options.seeds))
            if options.notes:
                print(*(f"    {note}" for note in result.notes), sep="\n")


if __name__ == "__main__":
    main()
