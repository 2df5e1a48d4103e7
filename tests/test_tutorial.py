import re
from pathlib import Path

import pytest
from scipy import stats

import ntk_consistency as ntk

DOCS = Path(__file__).parents[1] / "docs"
BLOCK = re.compile(r"```python\n(.*?)```\n(?:\n```text\n(.*?)```)?", re.DOTALL)


def without_figures(text):
    """They may differ between versions of JAX and SciPy; the words may not."""
    return re.sub(r"-?\d[\d.]*(e[+-]\d+)?", "#", text)


def test_the_tutorial_runs_and_prints_what_it_shows(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": __name__}
    for code, shown in BLOCK.findall((DOCS / "tutorial.md").read_text(encoding="utf-8")):
        exec(code, names)
        assert without_figures(capsys.readouterr().out) == without_figures(shown)
    names["test_hoeffding"]()

    found = names["found"]
    n, delta = found.claim.n, found.claim.delta
    assert 2 * stats.binom.sf(n * (1 + found.bound.value) / 2, n, 0.5) > delta
    assert names["rate"].lhs.exponent == pytest.approx(-0.5, abs=0.04)
    assert ntk.io.load("counterexample.ntk").witness.data.shape == (n,)
    assert "Hoeffding against n" in Path("hoeffding.html").read_text(encoding="utf-8")
