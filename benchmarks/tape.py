"""Taped draws against plain ones, for every sampler in `jax.random`.

`python -m benchmarks.tape` prints the least p-value of a Kolmogorov–Smirnov test of each entry.
"""

from scipy import stats

from corpus.samplers import DRAWS, SAMPLERS, VARIANTS, both_laws
from ntk_consistency._support import claim_settings


@claim_settings()
def main():
    p_values = []
    for name, sample in (SAMPLERS | VARIANTS).items():
        plain, moved, tape = both_laws(sample, DRAWS)
        entries = stats.ks_2samp(plain, moved, method="asymp").pvalue
        p_values.extend(entries)
        print(
            f"{name:22}{entries.min():8.3f}{'  needs the key' if tape.needs_key else ''}",
            flush=True,
        )
    print(
        f"{len(p_values)} entries of {DRAWS:,} draws each; the least p-value is {min(p_values):.3g}"
    )


if __name__ == "__main__":
    main()
