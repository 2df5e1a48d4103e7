"""How often a bound in expectation gets a verdict when the two means are equal."""

import argparse

import ntk_consistency as ntk
from corpus.means import LAWS, verdicts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=300)
    parser.add_argument("--max-draws", type=int, default=ntk.Claim.max_draws)
    parser.add_argument("--law", action="append", choices=LAWS)
    options = parser.parse_args()
    print(f"Of {options.seeds} seeds at alpha = 0.05, with up to {options.max_draws} draws")
    for name in options.law or LAWS:
        sampler, limits = LAWS[name]
        for support in dict.fromkeys((limits, None)):
            counts = verdicts(sampler, support, seeds=options.seeds, most=options.max_draws)
            kind = "no support" if support is None else "support"
            print(
                f"{name}, {kind}: {counts['holds']} hold, {counts['refuted']} refuted", flush=True
            )


if __name__ == "__main__":
    main()
