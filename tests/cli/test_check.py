import json

import numpy as np
import pytest
from typer.testing import CliRunner

from ntk_consistency import checks, data
from ntk_consistency._cli import app
from ntk_consistency.checks import _suite
from ntk_consistency.data._distribution import dimension
from tests import plain

FIELDS = {"name", "parameters", "verdict", "expected", "vacuous", "looseness", "draws"}
FIELDS |= {"violations", "undecided", "failure_probability", "seed"}


def run(*arguments):
    return CliRunner().invoke(
        app, [str(argument) for argument in arguments], catch_exceptions=False
    )


def strict_json(text):
    return json.loads(text, parse_constant=lambda word: pytest.fail(f"{word} is not JSON"))


def test_the_table():
    result = run("check", "lemmaa4")
    assert result.exit_code == 0
    assert any(
        "ε = 1.001" in line and "refuted" in line and "200/200" in line
        for line in result.stdout.splitlines()
    )
    assert "4 of 4 verdicts are as expected" in result.stdout
    assert "checking" in result.stderr


def test_json():
    printed = strict_json(run("check", "A.4", "--json", "--seed", 3).stdout)
    assert printed["format"] == 1
    assert [entry["verdict"] for entry in printed["results"]] == [
        "holds",
        "refuted",
        "holds",
        "holds",
    ]
    assert all(set(entry) >= FIELDS and entry["seed"] == 3 for entry in printed["results"])
    assert printed["results"][1]["parameters"] == {"epsilon": 1.001, "d": 2, "repaired": False}


def test_a_wrong_formula_exits_with_one(monkeypatch):
    right = checks.LemmaA4.bound
    monkeypatch.setattr(
        checks.LemmaA4, "bound", lambda claim: right(claim._replace(epsilon=claim.epsilon / 9))
    )
    result = run("check", "LemmaA4")
    assert result.exit_code == 1
    assert "Expected 'holds'" in result.stdout


@pytest.mark.parametrize(
    ("name", "selected"),
    [
        ("LemmaA1", {"LemmaA1Part1", "LemmaA1Part2"}),
        ("lemmaa10", {"LemmaA10"}),
        ("A.7(3)", {"LemmaA7Part3"}),
        ("Lemma21", {"LemmaA7Part2", "LemmaA7Part4"}),
        ("theorem", {"TheoremA13"}),
        ("1.1", {"TheoremA13"}),
    ],
)
def test_names_select_by_prefix(name, selected):
    assert {type(case.claim).__name__ for case in _suite.select([name])} == selected


def test_on_data(tmp_path):
    x, y = plain.sample(40, 5)
    np.savez(tmp_path / "data.npz", x=x, y=y)
    result = run(
        "check", "LemmaA2Part4", "LemmaA12", "LemmaB1", "--data", tmp_path / "data.npz", "--json"
    )
    printed = strict_json(result.stdout)
    assert result.exit_code == 0
    assert printed["results"][0]["parameters"]["d"] == 5
    assert "40×6" in printed["results"][1]["parameters"]["distribution"]
    assert "scalar input" in printed["skipped"][0]["reason"]


def test_every_statement_with_data_moves_to_mnist_or_says_why(mnist):
    moved, skipped = _suite.on_task(_suite.select([]), data.load_task(mnist))
    with_data = [case.claim for case in moved if hasattr(case.claim, "distribution")]
    assert {dimension(claim.distribution) for claim in with_data} == {784, 785}
    assert next(c.claim.d for c in moved if isinstance(c.claim, checks.LemmaA7Part3)) == 784
    assert {entry.name for entry in skipped} == {
        "Corollary23",
        "Lemma22",
        "TheoremA13",
        "Proposition13",
        "LemmaB1",
    }


def test_bound_prints_terms_hypotheses_and_widths():
    options = "--m", "1e46", "--rho", "1e-5", "--delta", "1e-3", "--bayes-risk", 0
    assert "excess risk ≤ 0.13513394" in run("bound", *options).stdout
    assert "NOT MET" in run("bound", *options, "--radius", 4e5).stdout
    narrow = strict_json(run("bound", "--m", 1000, "--rho", 1, "--json").stdout)
    assert (narrow["value"], narrow["applies"], narrow["hypotheses"]["τ₁ ≤ 2"]) == (
        None,
        False,
        False,
    )
    widths = run("bound", "--target", 0.69, "--n", 1e16, "--bayes-risk", 0).stdout
    assert "2.03e+33" in widths
    assert "easy: No width does" in widths


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["check", "LemmaZ"], "Choose from LemmaA1Part1"),
        (["check", "--data", "missing"], "does not exist"),
        (["check", "--classes", 3, 5], "--data"),
        (["check", "--seed", -1], "seed"),
        (["bound", "--m", 0], "m must be"),
        (["bound", "--target", 0.1, "--m", 10], "Leave them out"),
    ],
)
def test_bad_input_exits_with_two(arguments, message):
    result = run(*arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_a_second_computation_that_disagrees_exits_with_one(monkeypatch, tmp_path):
    seconds = checks.CrossCheck("the angle", 2.0, 0.0, 1.0), checks.CrossCheck("its sine", 0, 0, 1)
    monkeypatch.setattr(checks, "cross_checks", lambda result: seconds)
    result = run("check", "A.4", "--method", "draws", "--report", tmp_path / "page.html")
    assert result.exit_code == 1
    assert "1/2" in result.stdout.split()
    for text in (result.stdout, (tmp_path / "page.html").read_text(encoding="utf-8")):
        assert "do not trust" in text
        assert "the angle" in text
        assert "its sine" not in text


def test_a_proof_of_the_paper_names_its_false_step():
    result = run("check", "--proofs", "A.12", "--json")
    printed, repaired = strict_json(result.stdout)["results"]
    false = sorted(step["name"] for step in printed["steps"] if step["verdict"] == "refuted")
    assert result.exit_code == 0
    assert printed["name"].startswith("LemmaA12")
    assert false == printed["documented_false"] == ["g = f₁ on S", "the worse label"]
    assert repaired["parameters"]["repaired"] is True
    assert {step["verdict"] for step in repaired["steps"]} == {"holds"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("documented", "remark"),
    [((), "is false, and is not in the errata"), (("averaging",), "but was not refuted")],
)
def test_a_false_step_that_is_not_the_documented_one_fails_the_command(
    monkeypatch, documented, remark
):
    proof = next(x.claim for x in checks.PROOFS if type(x.claim).__name__ == "LemmaA9Proof")
    monkeypatch.setattr(type(proof), "false_steps", documented)
    monkeypatch.setenv("COLUMNS", "80")
    result = run("check", "--proofs", "A.9")
    assert result.exit_code == 1
    rows = [line.split() for line in result.stdout.splitlines()]
    assert ["step", "verdict", "looseness", "slack", "factor"] in rows  # a ledger that fits
    assert remark in result.stdout


def test_proofs_refuse_data(tmp_path):
    (tmp_path / "rows.csv").write_text("1,0\n-1,1\n")
    result = run("check", "--proofs", "--data", tmp_path / "rows.csv")
    assert result.exit_code == 2
    assert "Leave out --data or --proofs" in result.stderr
