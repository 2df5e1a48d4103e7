"""The proof of Lemma A.1, step by step."""

from typing import Any, ClassVar

import jax
import jax.numpy as jnp
from jax import Array
from jax.scipy.special import xlogy

from .._claims import Bound, Inequality, chain, every
from ..sets import Box, Simplex
from ._lemma_a1 import LemmaA1Part1, LemmaA1Part2
from ._notation import between, decades, ell, exp, integral, ln, phi, risk, signs, sqrt
from ._proof import Proof

_ATOMS = 3
_FAR = 60.0  # stands for ∞, where φ is e⁻⁴⁰ of its least value in the ranges


class LemmaA1Part1Proof(Proof):
    """Lemma A.1(1). The ratio of sigmoids is integrated to that of losses, and averaged to risks.

    The population has three atoms. On them f is `logits`, and g is within τ of f.
    """

    proves: ClassVar = (LemmaA1Part1,)

    a: float = between(-20, 20)
    b: float = between(-20, 20)
    tau: float = decades(1e-6, 20)
    logits: Array = every(Box(-20, 20, shape=_ATOMS))
    shift: Array = every(Box(-1, 1, shape=_ATOMS))
    p: Array = every(Box(0, 1, shape=_ATOMS))
    mass: Array = every(Simplex(_ATOMS))

    def bound(self) -> Bound:
        return Bound(None, hypotheses={"a ≥ b": self.a >= self.b})

    def draw(self, key: Array, bound: None) -> dict[str, Any]:
        return self._ratios() | self._risks()

    def _ratios(self) -> dict[str, Any]:
        a, b = self.a, self.b

        def area(g: Any, low: Any, high: Any) -> Array:
            return integral(g, low, high, panels=16)

        slope = jax.vmap(jax.grad(ell))
        return {
            "sigmoids": chain(phi(a) / phi(b))
            .eq((1 + exp(-b)) / (1 + exp(-a)), "the definition of φ")
            .eq(exp(a - b) * (exp(b - a) + exp(-a)) / (1 + exp(-a)), "factoring out exp(a − b)")
            .le(exp(a - b), "exp(b − a) ≤ 1"),
            "losses": chain(ell(-a))
            .eq(-area(slope, -a, _FAR), "ℓ vanishes at ∞", rtol=1e-9)
            .eq(area(lambda r: phi(-r), -a, _FAR), "ℓ′(r) = −φ(−r)", rtol=1e-9)
            .eq(area(phi, -_FAR, a), "reflecting r", rtol=1e-9)
            .eq(area(lambda r: phi(r + (a - b)), -2 * _FAR, b), "shifting r", rtol=1e-7)
            .le(exp(a - b) * area(phi, -_FAR, b), "the ratio of sigmoids", rtol=1e-7)
            .eq(exp(a - b) * ell(-b), "integrating back", rtol=1e-9),
        }

    def _risks(self) -> dict[str, Any]:
        tau, p, mass = self.tau, self.p, self.mass
        f, g = self.logits, self.logits + tau * self.shift
        y = jnp.array([[1.0], [-1.0]])
        joint, labels = mass * jnp.stack([p, 1 - p]), signs(p - 0.5)
        return {
            "margins": chain(ell(y * f + y**2 * tau))
            .le(ell(y * f), "more margin costs less")
            .le(ell(y * f - y**2 * tau), "less margin costs more"),
            "risks": chain(risk(f, p, mass))
            .le(jnp.sum(joint * ell(y * g - tau)), "g is within τ of f")
            .le(exp(tau) * risk(g, p, mass), "the ratio of losses"),
            "likewise on a sample": Inequality(
                ell(labels * f).mean(), exp(tau) * ell(labels * g).mean()
            ),
        }


class LemmaA1Part2Proof(Proof):
    """Lemma A.1(2). The excess risk is a divergence, which Pinsker's inequality bounds below.

    The population has three atoms, on which f is `logits`.
    """

    proves: ClassVar = (LemmaA1Part2,)

    logits: Array = every(Box(-12, 12, shape=_ATOMS))
    p: Array = every(Box(0, 1, shape=_ATOMS))
    mass: Array = every(Simplex(_ATOMS))

    def bound(self) -> Bound:
        return Bound(None)

    def draw(self, key: Array, bound: None) -> dict[str, Any]:
        f, p, mass = self.logits, self.p, self.mass
        phi_f = phi(f)
        entropy = -xlogy(p, p) - xlogy(1 - p, 1 - p)
        divergence = mass @ (xlogy(p, p / phi_f) + xlogy(1 - p, (1 - p) / (1 - phi_f)))
        calibration = mass @ (phi_f - p) ** 2

        is_wrong = signs(phi_f - 0.5) != signs(p - 0.5)
        excess_errors = mass @ (jnp.where(f >= 0, 1 - p, p) - jnp.minimum(p, 1 - p))
        return {
            "no r beats the entropy": Inequality(entropy, p * ell(f) + (1 - p) * ell(-f)),
            "at p = φ(r)": chain(phi_f * ell(f) + (1 - phi_f) * ell(-f)).eq(
                -phi_f * ln(phi_f) - (1 - phi_f) * ln(1 - phi_f), "the entropy is attained"
            ),
            "the risk": chain(risk(f, p, mass))
            .eq(mass @ (p * ln(1 + exp(-f)) + (1 - p) * ln(1 + exp(f))), "the definition of ℓ")
            .eq(mass @ (-p * ln(phi_f) - (1 - p) * ln(1 - phi_f)), "a cross entropy"),
            "calibration": chain(risk(f, p, mass) - mass @ entropy)
            .eq(divergence, "the excess risk is the divergence")
            .ge(mass @ (abs(p - phi_f) + abs((1 - p) - (1 - phi_f))) ** 2 / 2, "Pinsker")
            .eq(2 * calibration, "the two distances are equal")
            .ge(excess_errors**2 / 2, "squaring the bound on the errors"),
            "a wrong sign is far from p": Inequality(abs(p - 0.5), abs(phi_f - p), given=is_wrong),
            "classification": chain(excess_errors)
            .eq(mass @ (is_wrong * abs(2 * p - 1)), "a wrong sign costs |2p − 1|")
            .le(2 * mass @ abs(phi_f - p), "each wrong sign is that far")
            .le(2 * sqrt(calibration), "Jensen"),
        }


PROOFS = [LemmaA1Part1Proof(), LemmaA1Part2Proof()]
