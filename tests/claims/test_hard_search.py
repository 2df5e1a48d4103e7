"""What a plain climb misses: maxima of many terms, discrete points, and searches cut short."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax, random
from scipy import spatial, special

import ntk_consistency as ntk
from corpus.hard import CASES, EverySpread, Spread, SpreadForAll
from ntk_consistency._claims._climb import Annealing, Bank, Breeding, Dice, Reading, gap_of
from ntk_consistency._claims._climb._terrain import _score
from ntk_consistency._claims._methods import is_settled
from ntk_consistency._interpreter import Softness, deadlock_free, smoothed
from ntk_consistency.sets import Box, Cube

RECORD = CASES["spread"][0].c


class FewDraws(SpreadForAll):
    default_draws = 2


@pytest.mark.slow
@pytest.mark.parametrize("claim", [Spread, EverySpread, FewDraws])
def test_draws_fields_and_for_all_reach_one_record(claim):
    seeds = range(4 if claim is FewDraws else 1)  # `for_all` gets there on three seeds in four
    tries = (ntk.verify(claim(RECORD), seed=seed) for seed in seeds)
    result = next(one for one in tries if one.verdict == "refuted")
    assert (result.verdict, result.evidence.confirmed) == ("refuted", True)
    squares = spatial.distance.pdist(getattr(result.claim, "points", result.simplest.data)) ** 2
    assert squares.max() / squares.min() < RECORD
    assert ntk.replay(result).rhs == result.witness.rhs


def test_a_search_that_gives_a_side_is_not_led_astray():
    def sides(key):
        first, second = random.split(key)
        most = ntk.for_all(lambda x: ntk.Inequality(x, 9.0), Box(0, 1), key=first, steps=10).lhs
        return ntk.for_all(lambda x: ntk.Inequality(x, most), Box(0, 0.5), key=second, steps=10)

    class Nested(ntk.Claim):
        default_draws = 2

        def draw(self, key, bound):
            return sides(key)

    assert ntk.verify(Nested()).verdict == "holds"


class SmallTriangle(ntk.Claim):
    """It costs the same at each weight. At 0 it is smooth, and at 1 it has countless peaks."""

    weight: float

    def draw(self, key, bound):
        points = random.uniform(key, (12, 2))
        first, second, third = points[np.array([*itertools.combinations(range(12), 3)]).T]
        (a, b), (c, d) = (second - first).T, (third - first).T
        least = jnp.abs(a * d - b * c).min()
        return ntk.Inequality(self.weight * least + (1 - self.weight) * points.mean() / 20, 0.066)


@pytest.mark.slow
def test_a_rugged_claim_is_searched_for_longer_and_a_smooth_one_is_not():
    def spent(claim):
        result = ntk.verify(claim)
        return result.evidence.evaluations, "its limit on work" in str(result)

    (usual, was_gaining), (longer, is_gaining) = (spent(SmallTriangle(weight)) for weight in (0, 1))
    assert (was_gaining, is_gaining) == (False, True)
    assert 4 < longer / usual < 12


def test_tries_agree_if_three_come_about_as_near():
    assert is_settled([0.5, 0.51, 0.52, 9])
    assert is_settled([1e-7, 1e-12, 0, 1])
    assert not is_settled([0.001, 0.001, 0.002])


@pytest.mark.usefixtures("x64")
@pytest.mark.parametrize(("lhs", "rhs", "gap"), [(1, 2, np.log(2)), (0, 0.25, 0.25), (-3, 4, 7)])
def test_the_gap_of_a_score(lhs, rhs, gap):
    assert gap_of(float(_score(jnp.float64(lhs), jnp.float64(rhs)))) == pytest.approx(gap)


@pytest.mark.usefixtures("x64")
@pytest.mark.parametrize("mask", [1e9, np.inf])
def test_a_minimum_keeps_its_value_and_gets_the_slope_of_a_log_sum_exp(mask):
    x = np.array([1.0, 1.1, 3.0, 1.2])
    closed = jax.make_jaxpr(lambda x: jnp.min(jnp.append(x, mask)))(x)

    def soft(x, width):
        return smoothed(closed.jaxpr, x, closed.consts, Softness(width))[0].soft

    value, slope = jax.value_and_grad(soft)(x, 0.5)
    spread = 0.5 * np.mean(x - 1 if mask < np.inf else [0, 0.1, 0.2])
    assert value == 1
    np.testing.assert_allclose(slope, special.softmax(-x / spread), atol=1e-12)
    assert jax.grad(soft)(x, 0.0).tolist() == [1, 0, 0, 0]


@pytest.mark.slow
@pytest.mark.parametrize("kind", [Annealing, Breeding])
@pytest.mark.usefixtures("x64")
def test_populations_mostly_find_the_best_of_many_sign_vectors(kind):
    """They see a tenth of the vectors, and so chance would find one of the two best in a fifth."""
    move, signs = kind(Cube(16, 8.0), 0.005), np.array([*itertools.product([-1, 1], repeat=16)])
    moved = jax.jit(lambda bank, step, *given: move.step(*given, step / 200, Dice(bank, step)))
    blank = Reading(*[None] * len(Reading._fields))

    def finds_the_best(rng):
        couplings, bank = rng.normal(size=(16, 16)), jax.device_put(Bank.of(rng, 32 * 16))

        def energies(points):
            return np.sum(np.sign(points) @ couplings * np.sign(points), axis=1)

        state, best = move.init(rng.normal(size=(32, 16))), -np.inf
        for step in range(200):
            reading = blank._replace(height=energies(np.asarray(state.probes)))
            state, best = moved(bank, step, state, reading), max(best, *reading.height)
        return best == pytest.approx(energies(signs).max())

    assert sum(finds_the_best(np.random.default_rng(seed)) for seed in range(30)) >= 15


@pytest.mark.parametrize("groups", ["feature_group_count", "batch_group_count"])
@pytest.mark.parametrize("layout", [("NCH", "OIH", "NCH"), ("HNC", "HIO", "CHN")])
def test_a_convolution_by_groups_is_the_convolution(groups, layout):
    rng, sizes = np.random.default_rng(0), {"N": 6, "C": 6, "H": 5, "O": 9}
    sizes["I"] = 2 if groups == "feature_group_count" else 6
    arrays = [rng.normal(size=[sizes[axis] for axis in part]).astype("f4") for part in layout[:2]]

    def convolve(*arrays):
        options = {"dimension_numbers": layout, groups: 3}
        return lax.conv_general_dilated(*arrays, (1,), "SAME", **options)

    by_groups = jax.jit(deadlock_free(convolve))
    np.testing.assert_allclose(by_groups(*arrays), convolve(*arrays), atol=1e-4)
    assert "group_count=3" not in str(jax.make_jaxpr(by_groups)(*arrays))


def test_a_matrix_that_overflowed_is_not_handed_to_lapack(capfd):
    matrices = np.array([np.eye(3), np.eye(3)], np.float32)
    matrices[1, 0] = np.inf
    norms = jax.jit(deadlock_free(lambda a: jnp.linalg.svd(a, compute_uv=False)[..., 0]))
    np.testing.assert_array_equal([*norms(matrices), norms(matrices[1])], [1, np.nan, np.nan])
    assert capfd.readouterr() == ("", "")
