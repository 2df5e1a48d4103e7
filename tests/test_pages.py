"""Every Python block of the README and the docs runs, and prints what its page shows."""

import contextlib
import io
import math
import re
from pathlib import Path

import chex
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from scipy import stats

import ntk_consistency as ntk
from corpus import by_hand
from tests import plain

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```python\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.DOTALL | re.MULTILINE)
PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text(encoding="utf-8")
    for path in [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md"))]
}


@pytest.fixture(autouse=True, scope="module")
def _optimisation():
    """In place of conftest's: the examples spend their time searching, so XLA should optimise."""
    if jax.config.read("jax_disable_most_optimizations"):
        jax.config.update("jax_disable_most_optimizations", False)
        jax.clear_caches()


def without_figures(text):
    """They may differ between versions of JAX and SciPy; the words may not."""
    return " ".join(re.sub(r"-?\d([\d.]|,(?=\d))*(e[+-]\d+)?", "#", text).split())


def is_shown(printed, shown):
    """A line of three dots stands for any lines."""
    parts = re.split(r"^ *\.\.\.$", shown, flags=re.MULTILINE)
    pattern = ".*".join(re.escape(without_figures(part)) for part in parts)
    return re.fullmatch(pattern, without_figures(printed)) is not None


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    """Runs a page once, in a `folder` of its own. Gives its names, and what it `printed`."""
    finished = {}

    def run(name):
        if name not in finished:
            folder, printed = tmp_path_factory.mktemp("page"), []
            names = {"__name__": __name__}
            for code, _ in BLOCK.findall(PAGES[name]):
                with contextlib.chdir(folder), contextlib.redirect_stdout(io.StringIO()) as output:
                    exec(code, names)
                printed.append(output.getvalue())
            finished[name] = names | {"folder": folder, "printed": printed}
        return finished[name]

    return run


@pytest.mark.parametrize("name", [name for name, text in PAGES.items() if "```" in text])
def test_a_page_prints_what_it_shows(name, page):
    blocks = BLOCK.findall(PAGES[name])
    assert len(blocks) == PAGES[name].count("```py"), "A block is written so that it would not run."
    for (_, shown), printed in zip(blocks, page(name)["printed"], strict=True):
        assert is_shown(printed, shown), f"The page shows\n{shown}\nbut it prints\n{printed}"


@pytest.mark.parametrize(
    ("shown", "matches"),
    [
        ("A: holds\n  9 draws\n  looseness: -2e-09\n", True),
        ("A: holds\n  ...\n", True),
        ("...\nlooseness: 1\n", True),
        ("A: refuted\n  ...\n", False),
        ("A: holds\n  looseness: 1.5\n", False),
        ("A: holds\n", False),
        ("", False),
    ],
)
def test_only_figures_and_dotted_lines_may_differ(shown, matches):
    assert is_shown("A: holds\n  1,000 draws\n  looseness: 1.5\n", shown) == matches


@pytest.mark.parametrize("name", ["README.md", "docs/results.md"])
def test_a_proof_is_shown_with_its_very_figures(name, page):
    _, shown = BLOCK.findall(PAGES[name])[-1]
    assert page(name)["printed"][-1].endswith(shown.rpartition("...\n")[2])


def test_the_worst_law_fails_as_often_as_a_fair_coin_could(page):
    result = page("docs/claims.md")["result"]
    is_far = abs(np.arange(21) / 20 - 0.5) > math.sqrt(math.log(40) / 120)
    rate = stats.binom.pmf(np.arange(21), 20, 0.5) @ is_far
    assert 0.05 < result.failure_interval[0] < rate
    assert result.claim.law.variance > 0.2


def test_the_false_step_fails_at_its_exact_rate(page):
    names = page("docs/proofs.md")
    risks, width = np.linspace(0.4, 0.6, 20), math.sqrt(math.log(40) / 200)
    is_near = abs(np.arange(101)[:, None] / 100 - risks) <= width
    rate = 1 - np.prod(np.sum(is_near * stats.binom.pmf(np.arange(101)[:, None], 100, risks), 0))
    low, high = names["result"].steps[2].failure_interval
    assert 0.05 < low < rate < high
    assert names["several"].conclusion is None


def test_the_library_page_learns(page):
    lines = "".join(page("docs/library.md")["printed"]).splitlines()
    assert [0 < float(line.split()[-1]) < 0.05 for line in lines] == [True, True]


def test_the_files_for_a_paper_are_written(page):
    names = page("docs/reports.md")
    folder = names["folder"]
    assert (folder / "ledger.pdf").read_bytes().startswith(b"%PDF")
    assert (folder / "ledger.tex").read_text().count(r"\\") == 1 + 2
    assert "Logarithm" in (folder / "review.html").read_text(encoding="utf-8")
    again = ntk.replay(ntk.io.load(folder / "review.ntk"), claim=names["Logarithm"]())
    assert again.lhs > again.rhs


def test_the_bound_on_thresholds_is_true_of_each_and_false_of_all_at_once():
    t, counts = np.linspace(0, 1, 2001)[:, None], np.arange(21)
    each = np.sum(stats.binom.pmf(counts, 20, t) * (abs(counts / 20 - t) > 0.22), axis=1)
    assert each.max() < 0.1 < stats.kstwo.sf(0.22, 20)


def test_the_far_tail_is_estimated_well(page):
    estimate = page("docs/more-claims.md")["tail"].evidence.failure_estimate
    assert estimate == pytest.approx(stats.chi2.sf(80, 20), rel=0.5)


def test_the_fitted_constant_does_not_grow(page):
    fit = page("docs/studies.md")["fit"]
    assert fit.grows == ()
    assert fit.least == pytest.approx(math.sqrt(2 / math.pi), rel=0.03)


def test_another_model_learns(page):
    risks = page("docs/models.md")["run"].risks
    assert risks[-1] < risks[0] / 10


@pytest.mark.usefixtures("x64")
def test_the_recipes_for_optimizers_move_only_w_and_as_optax_would():
    net, (x, y) = plain.network(5, 3), plain.sample(7, 3)
    names = {"jax": jax, "ntk": ntk, "net": net, "x": x, "y": y}
    recipes = [code for code, _ in BLOCK.findall(PAGES["docs/library.md"]) if "optax" in code]
    exec("\n".join(recipes), names)

    (start, predict), options = (
        by_hand.of_network(net),
        {"loss": lambda f, y: jax.nn.softplus(-y * f)},
    )

    def moved_by(optimizer, steps):
        problem = jnp.zeros_like(start), lambda moved, x: predict(start + moved, x), x, y
        return net.with_displacement(
            by_hand.descend(*problem, optimizer, steps=steps, **options)[1][-1]
        )

    decayed = optax.chain(optax.add_decayed_weights(0.1), optax.sgd(4 / net.rho**2))
    chex.assert_trees_all_close(names["run"].last, moved_by(decayed, 20), atol=1e-12)
    chex.assert_trees_all_close(names["trained"], moved_by(optax.adamw(0.01), 10), atol=1e-12)
    assert jax.tree.leaves(names["parameters"]) == [net.displacement]
