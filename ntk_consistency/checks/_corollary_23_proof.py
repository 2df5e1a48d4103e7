"""The proof of Corollary 2.3, step by step."""

import math
from typing import Any, ClassVar

import jax.numpy as jnp
from jax import Array
from jax.scipy.special import zeta

from .._claims import Inequality, chain
from ._corollary_23 import Corollary23
from ._notation import between, decades, e, exp, ln
from ._proof import Proof


class Corollary23Proof(Proof):
    """Corollary 2.3. Each error of Theorem A.13 is a falling power of n, and Σ 1/n² is finite.

    An Õ is tested as a power of n, at an n so large that constants and logarithms add less than
    10⁻⁶ to the power. R is read as the theorem's. The repair takes δ = 1/(25n²).
    """

    proves: ClassVar = (Corollary23,)
    false_steps: ClassVar = ("the theorem fails with probability 1/n²",)
    untestable: ClassVar = (
        "Borel and Cantelli's lemma turns a finite sum into a limit",
        "Lemma A.1 carries that limit to the other two errors",
        "some N₀ is large enough",
    )

    xi: float = between(0.001, 0.999)
    log_n: float = decades(1e9, 1e12)
    d: float = decades(1, 1e4)
    sup_U: float = decades(1e-3, 1e3)
    R_infinity: float = decades(1e-6, 10)
    N_0: float = decades(1, 1e6)
    repaired: bool = False

    def draw(self, key: Array, bound: None) -> dict[str, Any]:
        R, delta = jnp.maximum(4, self.sup_U), 1 / 25 if self.repaired else 1.0  # times 1/n²
        N_0 = jnp.round(self.N_0)
        return {
            **self._powers(R, delta),
            "the theorem fails with probability 1/n²": Inequality(25 * delta / N_0**2, 1 / N_0**2),
            "the sum": Inequality(N_0 + zeta(2.0, N_0 + 1), N_0 + math.pi**2 / 6),
        }

    def _powers(self, R: Array, delta: float) -> dict[str, Any]:
        """Each letter but d and R stands for its logarithm."""
        xi, n, d, add = self.xi, self.log_n, jnp.round(self.d), jnp.logaddexp
        m, t = 40 / 3 * (1 - xi) * n, (1 - xi) * n - ln(8)
        rho, L = -m / 8, 2 * n - ln(delta)
        cover = 1 + 2 * m + 3 * ln(d) + L
        tau_n = ln(80) + 1.5 * ln(d * cover) - n / 2
        tau_0 = add(
            ln(6 * d * (1 + m + 2 * ln(d) + L)) + rho, ln(20 * R) + ln(d * cover) / 2 - m / 4
        )
        risk = add(exp(tau_0) + ln(self.R_infinity), ln(R) + tau_n)
        B = add(ln(3 * R), ln(4 * e) + (t + risk) / 2) - rho
        tau_1 = ln(100) + rho + 4 / 3 * B + ln(d * (cover + n)) / 2 - m / 6

        def power(name: str, first: Array, *others: Any) -> Any:
            steps = chain(first / n)
            for at, term in enumerate(others, 1):
                steps = steps.eq(term / n, f"Õ of {name}, line {at}", atol=1e-6)
            return steps

        return {
            "τₙ": power("τₙ", tau_n, -n / 2),
            "B": power("B", B, t / 2 - rho),
            "τ₁": power(
                "τ₁",
                tau_1,
                rho + 4 / 3 * B - m / 6,
                2 / 3 * t - m / 6 - rho / 3,
                2 / 3 * t - m / 8,
                2 / 3 * (1 - xi) * n - 5 / 3 * (1 - xi) * n,
                (xi - 1) * n,
            ),
            "τ₀": power(
                "τ₀", tau_0, add(rho, -m / 4), add(5 / 3 * (xi - 1) * n, 10 / 3 * (xi - 1) * n)
            ),
            "ρBτₙ": power("ρBτₙ", exp(tau_1) + rho + B + tau_n, (t - n) / 2, -xi / 2 * n),
            "every error falls": Inequality(jnp.stack([tau_0, tau_1, rho + B + tau_n]) / n, 0.0),
            "m ≥ ln(edm)": Inequality(ln(1 + ln(d) + m), m),
        }


PROOFS = [Corollary23Proof()]
