"""Whether `fit_constant` tells a right rate from one that is wrong by a power of ¼.

Each lemma is fitted as it is stated, and then with its right side divided by the fourth root of
each field in turn (multiplied, for δ). Name lemmas on the command line to run only those.
"""

import dataclasses
import math
import sys

import jax
import jax.numpy as jnp
import numpy as np

import ntk_consistency as ntk
from examples.averaged_sgd import AveragedSgd
from examples.empirical_cdf import EmpiricalCdf
from examples.gaussian_maximum import GaussianMaximum
from examples.rademacher import LinearRademacher
from examples.random_projection import RandomProjection


class Bernstein(ntk.Claim):
    """With probability 1 − δ, a binomial share is at most p + C(√(p ln(1/δ)/n) + ln(1/δ)/n)."""

    n: int = 100
    p: float = 0.05
    delta: float = 0.05

    def bound(self):
        rate = math.log(1 / self.delta) / self.n
        return ntk.Bound(math.sqrt(self.p * rate) + rate, failure_probability=self.delta)

    def draw(self, key, bound):
        share = jnp.mean(jax.random.uniform(key, (self.n,)) < self.p, dtype=float)
        return ntk.Inequality(share - self.p, bound)


def design(claim):
    """One choice of unit vectors, in place of all."""
    x = np.random.default_rng(0).standard_normal((claim.n, claim.d))
    return [x / np.linalg.norm(x, axis=1, keepdims=True)]


PINNED = {
    AveragedSgd: {"law": ntk.sets.Law([0, 0.5, 1], [0.25, 0.5, 0.25]), "start": 1.0},
    LinearRademacher: {"x": ntk.every(design)},
    RandomProjection: {"points": np.eye(10)},
}
GRIDS = {
    AveragedSgd: {"T": [16, 64, 256, 1024]},
    Bernstein: {"n": [64, 256, 1024, 4096]},
    EmpiricalCdf: {"n": [8, 32, 128], "delta": [0.1, 0.01, 0.001]},
    GaussianMaximum: {"n": [4, 16, 64, 256]},
    LinearRademacher: {"n": [8, 32, 128], "d": [2, 8, 32]},
    RandomProjection: {"k": [64, 256, 1024]},
}


def misstated(lemma, field):
    class Misstated(lemma):
        def bound(self):
            return dataclasses.replace(super().bound(), support=None)

        def draw(self, key, bound):
            drawn, power = super().draw(key, bound), 0.25 if field == "delta" else -0.25
            return dataclasses.replace(drawn, rhs=drawn.rhs * getattr(self, field) ** power)

    return Misstated


def main():
    for lemma, over in GRIDS.items():
        if sys.argv[1:] and lemma.__name__ not in sys.argv[1:]:
            continue
        for field in (None, *over):
            claim = (lemma if field is None else misstated(lemma, field))(**PINNED.get(lemma, {}))
            fit = ntk.fit_constant(claim, over=over, progress=False)
            slopes = ", ".join(f"{f} {trend.exponent:z.2f}" for f, trend in fit.exponents.items())
            outcome = "right" if set(fit.grows) == {field} - {None} else "MISSED"
            print(
                f"{lemma.__name__}, wrong in {field or 'nothing'}: least {fit.least:.3g}, "
                f"exponents {slopes}, grows {fit.grows}: {outcome}",
                flush=True,
            )


if __name__ == "__main__":
    main()
