"""Each listed step of the paper's proofs fails at a small example, where its repair holds.

Nothing here runs a proof class. A step marked "Unjustified" claims more than the result it cites
gives: its test shows that mismatch, and not that the step's conclusion is false. L is ln(1/δ).
"""

import itertools
from fractions import Fraction
from math import acos, asin, ceil, e, erf, erfc, exp, floor, hypot, log, log1p, pi, sqrt

import numpy as np
import pytest
from scipy.stats import binom, norm

from ntk_consistency import checks

CONFIRMED = set()


def confirms(proof, step):
    """Records at import, so that the last test does not depend on which others run."""
    CONFIRMED.add((proof, step))
    return lambda test: test


def about(*figures):
    # The default absolute tolerance would accept any tiny probability.
    return pytest.approx(figures, rel=1e-3, abs=0)


def ell(r):
    return log1p(exp(-r))


def is_wide(m, d):
    return m >= 1 + log(d * m)


def within(tau):
    """Pr[|g| ≤ τ] for a standard Gaussian."""
    return erf(tau / sqrt(2))


def chernoff(mean, L):
    return mean + sqrt(8 * mean * L)


def bernstein(mean, L):
    return mean + sqrt(2 * mean * L) + 2 * L / 3


def exceeds(limit, m, p):
    return binom.sf(floor(limit), m, p)


def cover(m, d, delta):
    return d * (1 + 2 * log(m) + 3 * log(d) - log(delta))


def tau(m, d, rho, B, delta):
    """Of Lemma 2.2. Theorem A.13's τ₁ is four times this, at δ/n."""
    return 25 * rho * B ** (4 / 3) * sqrt(cover(m, d, delta)) / m ** (1 / 6)


@confirms("LemmaA2Part1Proof", "rotational invariance")
def test_a2_every_row_counts_at_the_zero_input():
    rows = norm.ppf((np.arange(100_000) + 0.5) / 100_000)
    at_0, at_2 = (np.mean(abs(rows * x) <= 0.1 * x) for x in (0, 2))
    assert (at_0, within(0.1)) == about(1, 0.07966)
    assert (at_2,) == about(within(0.1))


@confirms("LemmaA2Part1Proof", "Chernoff")
def test_a2_one_row_breaks_the_chernoff_limit():
    m, p, delta = 1000, within(1e-5), 1e-3
    limit = chernoff(m * p, -log(delta))
    assert (limit, exceeds(limit, m, p)) == about(0.6720, 0.007947)
    assert exceeds(limit, m, p) > 3 * delta
    assert exceeds(bernstein(m * p, -log(delta)), m, p) <= delta


@confirms("LemmaA3Proof", "the size of the grid")
def test_a3_the_interval_needs_three_points_not_two_and_a_half():
    m, d, epsilon = 2, 1, Fraction(2, 5)
    assert is_wide(m, d)
    assert epsilon < Fraction(1, m * d)
    # Each point covers a length 2ε of [−1, 1], wherever it is.
    fewest = next(k for k in itertools.count() if k * 2 * epsilon >= 2)
    assert (fewest, float(1 / epsilon)) == about(3, 2.5)
    assert fewest <= ceil(1 / epsilon)


@confirms("LemmaA3Proof", "the grid is in the ball")
def test_a3_the_nearest_grid_point_can_lie_outside_the_ball():
    """Unjustified: condition 2 and Lemma A.5 are for ‖z‖ ≤ 1."""
    m, d, epsilon, x = 3, 2, sqrt(2) / 10, np.array([0.82, 0.42])
    assert is_wide(m, d)
    assert epsilon < 1 / (m * d)
    axis = np.linspace(-0.9, 0.9, 10)  # no other ten points cover [−1, 1] within ε/√d
    z = axis[abs(axis - x[:, None]).argmin(axis=1)]
    assert (hypot(*x), *z, hypot(*z)) == about(0.9213, 0.9, 0.5, 1.0296)
    assert hypot(*(z / hypot(*z) - x)) <= hypot(*(z - x)) <= epsilon


@confirms("LemmaA3Proof", "the union bound")
def test_a3_pays_twice_at_each_grid_point():
    """Unjustified. 1/ε is whole here, so rounding the grid's size plays no part."""
    epsilon, delta = Fraction(1, 4), Fraction(1, 100)
    spent = sum(delta for _ in itertools.product(range(4), ["condition 2", "Lemma A.5"]))
    assert (float(spent), float(delta / epsilon)) == about(0.08, 0.04)
    assert spent <= 2 * ceil(1 / epsilon) * delta


@confirms("LemmaA4Proof", "that bound, at a = 2ε²/‖x‖²")
def test_a4_uses_its_arccos_bound_beyond_one():
    a = 2  # at ε = ‖x‖
    assert (acos(1 - a), 2 * sqrt(a)) == about(3.1416, 2.8284)
    for a in np.linspace(0, 2, 101):
        assert acos(1 - a) <= pi * sqrt(a / 2) + 1e-12


def mean_flips(m, d, epsilon):
    """m(τ + ε), in the proof of Lemma A.5."""
    return m * (4 * sqrt(d * epsilon * log(e / epsilon)) + epsilon)


@confirms("LemmaA5Proof", "Chernoff")
def test_a5_one_flip_breaks_the_chernoff_limit_at_a_tiny_epsilon():
    m, d, epsilon, z = 3, 2, 1e-10, 0.1
    assert is_wide(m, d)
    assert z > 3 * sqrt(epsilon)
    p = 2 * asin(epsilon / z) / pi  # the share of lines through 0 that meet the disc about z
    limit = chernoff(mean_flips(m, d, epsilon), -log(epsilon))
    assert (limit, exceeds(limit, m, p)) == about(0.3923, 1.910e-9)
    assert exceeds(limit, m, p) > 3 * epsilon
    # At ε = 1/(dm) the printed limit is above Bernstein's, which always holds.
    for rows in (m, 100, 10**6):
        mean, L = mean_flips(rows, d, 1 / (d * rows)), log(d * rows)
        assert bernstein(mean, L) <= chernoff(mean, L)


@confirms("LemmaA5Proof", "‖x‖ ≤ 1 and ‖z‖ ≤ 1")
def test_a5_drops_the_temperature_from_one_term():
    m, d, epsilon, rho = 50, 2, 0.01, 0.1
    share, squares = chernoff(mean_flips(m, d, epsilon), -log(epsilon)) / m, 2  # ‖x‖ = ‖z‖ = 1
    on, off = 2 * rho**2 * (epsilon**2 + share * squares), 3 * epsilon * squares
    right = 2 * rho**2 * (epsilon**2 + 2 * share + 6 * epsilon)
    assert (on + off, right) == about(0.15386, 0.09506)
    assert on + 2 * rho**2 * off == pytest.approx(right)


@confirms("LemmaA6Part1Proof", "Hoeffding")
def test_a6_one_open_unit_breaks_the_hoeffding_limit():
    delta = 0.2
    L = -log(delta)
    # With one unit, |f| is ρ·relu(wx) for both signs. The gate is open half of the time.
    fails = np.mean([abs(a * gate) > gate * sqrt(L / 2) for a in (-1, 1) for gate in (0, 1)])
    assert (sqrt(L / 2), fails) == about(0.8971, 0.5)
    assert fails > 2 * delta
    assert norm.sf(sqrt(2 * L)) <= 2 * delta  # of relu(w) > √(2L)
    assert sqrt(2 * L) <= 2 * L


@confirms("LemmaA6Part2Proof", "the cost of part 1")
def test_a6_cites_part_1_at_a_third_of_its_cost():
    """Unjustified, but true: given the gates, f/ρ is Gaussian with a variance of at most 1."""
    delta = 0.01
    spent = 2 * delta + delta  # on the signs, and on the activations
    assert (spent, delta) == about(0.03, 0.01)
    assert erfc(2 * -log(delta) / sqrt(2)) <= delta < spent


@confirms("LemmaA7Part1Proof", "Lemma A.2(1) limits S₁")
def test_a7_inherits_the_chernoff_limit_at_a_minute_delta():
    m, L = 10**6, 5e6  # and R_V = 1
    r = m ** (-1 / 3)
    limit, log_all_in_s = chernoff(r * m, L), m * log(within(r))
    assert (limit, log_all_in_s) == about(642_456, -4.831e6)
    assert limit < m
    assert log_all_in_s > log(3) - L
    # |S| ≤ m gives the lemma outright. Both sides are in units of ρ‖x‖(R_B + 2R_V).
    assert 3 * (1 + L) ** (1 / 4) / m ** (1 / 6) >= 1


@confirms("LemmaA7Part2Proof", "the cost of n examples")
def test_a7_charges_one_delta_for_all_examples():
    """Unjustified. Events of the cited probability can have a far likelier union."""
    n, delta = 10, 1e-3
    if_independent = binom.sf(0, n, 3 * delta)
    assert (if_independent, 3 * n * delta) == about(0.02960, 0.03)
    assert delta < if_independent <= 3 * n * delta


@confirms("LemmaA7Part2Proof", "B is among the matrices covered")
def test_a7_covers_b_only_within_the_wrong_radius():
    """Unjustified: the proof's sentence leaves out matrices that the lemma includes."""
    R_V, R_B, W_0 = 1, 2, np.array([[0.5], [-1.0]])
    distance = np.linalg.norm(np.array([[2.5], [-1.0]]) - W_0)
    assert (distance,) == about(2)
    assert R_V < distance <= R_B


@confirms("LemmaA7Part3Proof", "part 1 at B = V gives r₂")
def test_a7_part_1_gives_nine_where_six_is_cited():
    """Unjustified, but true: at B = V the second term of part 1 is 0."""
    m, L, R_V = 64, 15, 1  # and ρ = ‖x‖ = 1

    def part_1(R_B):
        return 3 * (R_B + 2 * R_V) * R_V ** (1 / 3) * (1 + L) ** (1 / 4) / m ** (1 / 6)

    assert (part_1(R_V), part_1(0)) == about(9, 6)
    size = 9 * (R_V * m) ** (2 / 3) * sqrt(1 + L)  # bounds |S| in both cases of part 1
    assert R_V * sqrt(size / m) <= part_1(0)


@confirms("LemmaA9Proof", "the norm of ∇f")
def test_a9_the_gradient_has_the_norm_rho_not_one():
    rho = 2  # and m = a = x = w = 1
    slope = (rho * max(1.5, 0) - rho * max(0.5, 0)) / (1.5 - 0.5)
    assert (slope**2,) == about(4)
    assert 1 < slope**2 <= rho**2


@confirms("LemmaA11Proof", "McDiarmid")
def test_a11_the_initial_output_is_outside_mcdiarmids_width():
    rho, delta = 10, 0.01  # and m = d = x = 1, with Ū∞ ≡ 1
    width = sqrt(2 * -log(delta))
    # The error is −½ if the gate is shut, and otherwise ½ + ρ·aw, where aw is Gaussian.
    fails = (norm.sf(width, 0.5, rho) + norm.cdf(-width, 0.5, rho)) / 2
    assert (width, fails) == about(3.035, 0.3809)
    assert fails > 2 * delta
    assert all(abs(gate - 0.5) <= width for gate in (0, 1))


@confirms("LemmaA11Proof", "rounding up to 6 and 20")
def test_a11_a_square_root_outgrows_a_fourth_root():
    rho, log_e_over_delta = 1e-4, 1e4  # and m = d = R = ε = 1

    def left(L):
        return 2 * rho * L + sqrt(2 * L) + rho * (2 + sqrt(2 * L)) + 6 + 11 * L ** (1 / 4)

    def right(power):
        return 6 * rho * log_e_over_delta + 20 * log_e_over_delta**power

    assert (left(log_e_over_delta), right(1 / 4)) == about(259.4, 206)
    assert left(log_e_over_delta + log(2)) <= right(1 / 2)  # at δ/2, for the repaired Lemma A.3


# In both tests of Lemma A.12, ε = 1 and p ≡ 1, so that τ = ¼, y = 1 and f₁ ≡ ln 3.
F_1, OUTSIDE = log(3), 0.1


@confirms("LemmaA12Proof", "g = f₁ on S")
def test_a12_the_loss_outside_s_has_the_wrong_sign():
    assert OUTSIDE * (ell(0) + F_1) <= 1 / 4
    g = -F_1
    excess = OUTSIDE * (ell(g) - ell(F_1))
    assert (excess, OUTSIDE * ell(-g)) == about(0.10986, 0.02877)
    assert excess <= OUTSIDE * ell(g)


@confirms("LemmaA12Proof", "the worse label")
def test_a12_takes_the_better_label_for_the_worse():
    g = log(2)
    assert (OUTSIDE * ell(-g), OUTSIDE * ell(abs(g))) == about(0.10986, 0.04055)
    assert max(ell(g), ell(-g)) <= ell(-abs(g)) <= ell(0) + abs(g)


def effective_radius(R_gd):
    """B at ρ = η = R_Z = t = 1, for a reference matrix with the risk ln 2."""
    B = min(R_gd, 3 + 2 * e * sqrt(log(2)))
    assert tau(m=1e18, d=1, rho=1, B=B, delta=0.01) <= 2
    return B


@confirms("Lemma22Proof", "2R_Z ≤ B")
def test_22_the_least_radius_is_below_twice_r_z():
    assert (effective_radius(1),) == about(1)
    assert effective_radius(1) < 2 <= effective_radius(3)


@confirms("Lemma22Proof", "2R_Z + ηρ ≤ B")
def test_22_twice_r_z_leaves_no_room_for_the_last_step():
    assert (effective_radius(2),) == about(2)
    assert effective_radius(2) < 2 + 1 <= effective_radius(3)


@confirms("Lemma22Proof", "cancelling from both sides")
def test_22_averages_the_iterates_one_step_too_early():
    # One example, x = y = 1. So wide a network has half of its gates open, and so cold a one
    # starts at the margin 0. A move of W along ∇f then adds ρ/√2 times its length to the margin.
    m, rho = 1e60, 1e-6
    eta, R_Z = 1 / (2 * rho**2), 1 / (2 * rho)
    u_Z, u = rho * R_Z / sqrt(2), [0.0]
    while u[-1] <= 2 * u_Z:
        u.append(u[-1] + eta * rho**2 / 2 / (1 + exp(u[-1])))
    risks = [ell(margin) for margin in u]
    # The lemma's own τ, at B = R_gd = 3R_Z, and not just the least for which eq. A.4 holds.
    right = exp(2 * tau(m, 1, rho, 3 * R_Z, delta=0.01)) * ell(u_Z)
    printed, repaired = np.mean(risks[:-1]), np.mean(risks[1:])
    assert (len(u) - 1, printed, right, repaired) == about(7, 0.5437, 0.5319, 0.5008)
    assert repaired <= right < printed


def hidden_factors(m, d, rho, R, n=1e12, delta=0.01):
    """Theorem A.13's τ₀ over the argument of Theorem 1.1's Õ, as printed and as repaired."""
    assert 4 * tau(m, d, rho, 3 * R / rho, delta / n) <= 2
    L, root = -log(delta), m ** (1 / 4)
    tau_0 = 6 * rho * d * log(e * m * d**2 / delta) + 20 * R * sqrt(cover(m, d, delta)) / root
    return tau_0 / np.array([rho * L + sqrt(d * L) / root, rho * d * L + R * sqrt(d * L) / root])


@confirms("TheoremA13Proof", "Õ of τ₀, in d")
def test_a13_the_hidden_factor_grows_like_d():
    printed, repaired = hidden_factors(1e60, 1e6, 1, 4) / hidden_factors(1e60, 1, 1, 4)
    assert (printed, repaired) == about(1.192e6, 1.192)


@confirms("TheoremA13Proof", "Õ of τ₀, in R")
def test_a13_the_hidden_factor_grows_like_r():
    m, rho, R, delta = 1e160, 1e-40, 1e6, 0.01
    printed, repaired = hidden_factors(m, 1, rho, R) / hidden_factors(m, 1, rho, R / 1000)
    assert (printed, repaired) == about(995.9, 0.998)
    # Theorem 1.1 is unharmed, since the term with R is below τ₁, to which it is added.
    assert 20 * R * sqrt(cover(m, 1, delta)) / m ** (1 / 4) <= 4 * tau(m, 1, rho, R / rho, delta)


@confirms("Corollary23Proof", "the theorem fails with probability 1/n²")
def test_23_forgets_the_theorems_factor_25():
    """Unjustified, but true for a larger N₀, as the repair shows."""
    promised = Fraction(1, 10**2)
    multiple = 6 + 19  # of δ, for Lemmas A.11 and 2.2
    assert (float(multiple * promised), float(promised)) == about(0.25, 0.01)
    assert multiple * Fraction(1, 25 * 10**2) <= promised


# In both tests of Lemma B.1, x is uniform and p ≡ ¼, so that the label +1 is the wrong one.
P = Fraction(1, 4)
C_1 = min(P, abs(P - Fraction(1, 2)), 1 - P) / 2


@confirms("LemmaB1Proof", "both labels are wrong")
def test_b1_two_wrong_labels_are_rare():
    assert (float(P**2), float((1 - C_1) ** 2)) == about(1 / 16, 49 / 64)
    assert C_1**2 <= P**2


@confirms("LemmaB1Proof", "their mass is c₂")
def test_b1_the_mass_between_wrong_pairs_is_only_at_least_c_2():
    x = [0.1, 0.35, 0.6]

    def mass(y):
        return sum(x[i + 1] - x[i] for i in range(2) if y[i] == y[i + 1] == 1)

    # One constant cannot equal the mass for both samples, but it can bound both.
    c_2, other = mass([1, 1, -1]), mass([1, 1, 1])
    assert (2 * C_1 * other, 2 * C_1 * c_2) == about(1 / 8, 1 / 16)
    assert other >= c_2


def test_every_listed_step_is_confirmed_here():
    claims = [case.claim for case in checks.PROOFS]
    assert {(type(c).__name__, step) for c in claims for step in c.false_steps} == CONFIRMED
