import csv
import io
import itertools
import math
import shutil
import subprocess
import sys
from collections.abc import Callable

import jax
import pytest

import ntk_consistency as ntk

AWKWARD = [
    r"50% of $x_1 & \y",
    "=1+1",
    " @SUM(A1)",
    '[a]* {b} #1 ~^ <i>|"c"; --',
    "δ ≥ ½, Erdős, 中文 😀\nand\ta line",
]


class Tail(ntk.Claim):
    """A mean of n Gaussians is at most √(c ln(1/δ)/n)."""

    n: int = 4
    delta: float = 0.1
    c: float = 2.0

    def bound(self):
        value = math.sqrt(self.c * math.log(1 / self.delta) / self.n)
        return ntk.Bound(value, failure_probability=self.delta, hypotheses={"c < 9": self.c < 9})

    def draw(self, key, bound):
        return ntk.Inequality(jax.random.normal(key, (self.n,)).mean(), bound)


class Labelled(ntk.Claim):
    label: str = ""
    f: Callable = abs
    draws: float = -1.0
    traced, default_draws = False, 1

    def draw(self, key, bound):
        return ntk.Inequality(self.f(self.draws), 2.0)


@pytest.fixture(scope="module")
def table():
    return ntk.sweep(Tail(), over={"c": [0.1, 2, 10], "delta": [0.1, 0]}, seed=3, progress=False)


def test_each_point_is_a_row_that_verify_repeats(table):
    rows = table.records()
    assert [(row["c"], row["delta"]) for row in rows] == [
        *itertools.product([0.1, 2, 10], [0.1, 0])
    ]
    verdicts = ["refuted", "error", "holds", "error", "hypothesis_unmet", "error"]
    assert [row["verdict"] for row in rows] == verdicts
    assert "ZeroDivisionError" in rows[1]["note"]
    assert "c < 9" in rows[4]["note"]
    assert str(table.results[1]) == str(ntk.verify(Tail(), seed=3))
    assert table.parameters == {"n": 4}


def test_floats_share_one_compilation(compilations):
    ntk.verify(Tail(n=3))
    with compilations() as count:
        found = ntk.sweep(
            Tail(n=3), over={"delta": ntk.Range(0.01, 0.64, log=True)}, progress=False
        )
        assert count() == 0
    assert found.over == {"delta": (0.01, 0.02, 0.04, 0.08, 0.16, 0.32, 0.64)}


def test_options_reach_each_point_of_a_tightened_claim():
    options = {"draws": 300, "alpha": 0.01, "progress": False}
    (result,) = ntk.sweep(ntk.tighten(Tail(), 9), over={"delta": [0.2]}, **options).results
    assert (result.verdict, result.draws, result.alpha) == ("refuted", 300, 0.01)


def test_ctrl_c_keeps_the_finished_rows():
    def interrupt(x):
        raise KeyboardInterrupt

    found = ntk.sweep(Labelled(), over={"f": [abs, interrupt, abs]}, progress=False)
    assert (len(found.rows), found.interrupted) == (1, True)
    assert "Interrupted after 1 of 3 points." in str(found)
    with pytest.raises(KeyboardInterrupt):
        ntk.sweep(Labelled(), over={"f": [interrupt]}, progress=False)


@pytest.mark.parametrize("study", [ntk.sweep, ntk.fit_constant])
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"over": {"Delta": [0.1]}}, "Did you mean 'delta'"),
        ({"over": {"n": [4, 2.5]}}, "whole number"),
        ({"over": {"c": ["2"]}}, "must be a number"),
        ({"over": {"n": range(5, 5)}}, "is empty"),
        ({"over": {"n": ntk.Range(1.2, 1.8)}}, "no whole number"),
        ({"over": {"n": range(10**9)}}, "Give fewer"),
        ({"over": dict.fromkeys(["n", "c", "delta"], range(1000))}, "1,000,000,000 points"),
        ({"over": {"n": [4]}, "alpha": 2}, "alpha"),
        ({"over": {"n": [4]}, "method": "best"}, "method"),
    ],
)
def test_bad_input_is_refused_and_is_no_row(study, options, message):
    with pytest.raises(ValueError, match=message):
        study(Tail(), **options)


def test_a_sweep_is_saved_whole(table, tmp_path):
    ntk.io.save(tmp_path / "table.ntk", table)
    loaded = ntk.io.load(tmp_path / "table.ntk")
    assert (str(loaded), loaded.to_csv()) == (str(table), table.to_csv())


def test_pandas_and_csv_hold_the_same_figures(table, tmp_path):
    pandas = pytest.importorskip("pandas")
    table.to_csv(tmp_path / "table.csv")
    frame = table.to_pandas()
    blanks_as_nan = frame.where(frame.notna())  # pandas 2 keeps None in a column of text
    pandas.testing.assert_frame_equal(pandas.read_csv(tmp_path / "table.csv"), blanks_as_nan)
    assert frame.looseness[2] == table.results[1].looseness


def test_without_pandas_the_error_names_the_cure(table, monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(ImportError, match="pip install pandas"):
        table.to_pandas()


@pytest.fixture(scope="module")
def awkward():
    return ntk.sweep(Labelled(), over={"label": AWKWARD, "draws": [-1e-9]}, progress=False)


def test_text_stays_text_in_a_spreadsheet_and_a_notebook(awkward):
    rows = list(csv.DictReader(io.StringIO(awkward.to_csv())))
    assert [row["label"] for row in rows] == [AWKWARD[0], "'=1+1", "' @SUM(A1)", *AWKWARD[3:]]
    assert (rows[0]["draws (field)"], rows[0]["draws"]) == ("-1e-09", "1")
    assert "<i>" not in awkward._repr_html_()
    assert AWKWARD[3] in str(awkward)


def test_text_stays_text_in_latex(awkward):
    assert r"50\% of \$x\_1 \& \textbackslash{}y & $-1 \times 10^{-9}$" in awkward.to_latex()
    assert awkward.to_latex().isascii()
    assert r"\ensuremath{\delta}" in awkward.to_latex()
    assert r"Erd\H{o}s, {[}U+4E2D]" in awkward.to_latex()
    with pytest.raises(ValueError, match="columns must be a list of names"):
        awkward.to_latex(columns=["loosenes"])


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_latex_compiles_without_a_package(awkward, table, tmp_path):
    signs = [chr(code) for code in (*range(0x400), *range(0x2000, 0x2270))]
    texts = ["".join(signs[start : start + 40]) for start in range(0, len(signs), 40)]
    every_sign = ntk.sweep(Labelled(), over={"label": texts}, progress=False)
    tables = awkward.to_latex(), table.to_latex(columns=["note"]), every_sign.to_latex()
    page = "\n".join([r"\documentclass{article}\begin{document}", *tables, r"\end{document}"])
    (tmp_path / "page.tex").write_text(page)
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "page.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]


def test_functions_with_one_name_are_told_apart():
    found = ntk.sweep(Labelled(), over={"f": [lambda x: 1, lambda x: 3]}, progress=False)
    rows = [(row["f"], row["verdict"]) for row in found.records()]
    assert rows == [("<lambda> #1", "holds"), ("<lambda> #2", "refuted")]
