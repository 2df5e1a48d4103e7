import json
import sys

import pytest
from typer.testing import CliRunner

from ntk_consistency._cli import app

LEMMA = """\
from __future__ import annotations
import jax
import ntk_consistency as ntk

class Below(ntk.Claim):
    level: float
    default_draws = 20

    def draw(self, key, bound):
        return ntk.Inequality(jax.random.uniform(key), self.level)

"""


@pytest.fixture
def check(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(source, *arguments):
        (tmp_path / "my_lemmas.py").write_text(source)
        return CliRunner().invoke(app, ["check", "my_lemmas.py", *arguments])

    return run


def test_claims_that_hold_exit_0_with_strict_json_whatever_the_file_prints(check, tmp_path):
    (tmp_path / "my_levels.py").write_text("TOP = 1")
    path = list(sys.path)
    ending = "from my_levels import TOP\nprint('hello')\nCLAIMS = [Below(TOP), Below(2)]\n"
    run = check(LEMMA + ending + "if __name__ == '__main__': 1 / 0", "--json", "--seed", "4")
    assert run.exit_code == 0, run.stderr
    records = json.loads(run.stdout)["results"]
    assert [
        (r["name"], r["parameters"], r["verdict"], r["expected"], r["seed"]) for r in records
    ] == [("Below", {"level": level}, "holds", "holds", 4) for level in (1, 2)]
    assert "hello" in run.stderr
    assert sys.path == path


def test_a_false_claim_exits_1_and_is_in_the_table_and_the_report(check, tmp_path):
    ending = "Below.__name__ = '[red]Below'\nCLAIMS = (Below(1), Below(0.25))"
    run = check(LEMMA + ending, "--report", "page.html")
    assert run.exit_code == 1
    assert "Expected 'holds', but got [red]Below(level=0.25): refuted" in run.stdout
    assert run.stdout.count("[red]Below") == 3
    assert "1 of 2 verdicts are as expected" in run.stdout
    assert "Not as expected: 1 of 2" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_a_file_and_the_papers_statements_can_be_checked_together(check):
    run = check(LEMMA + "CLAIMS = [Below(1)]", "A.4", "--json")
    assert run.exit_code == 0, run.stderr
    assert {record["name"] for record in json.loads(run.stdout)["results"]} == {"LemmaA4", "Below"}


ONE = "CLAIMS = [Below(1)]"


@pytest.mark.parametrize(
    ("source", "parts"),
    [
        ("x = 1\ndef f(:", ["my_lemmas.py, line 2", "SyntaxError"]),
        ("\n\nimport not_a_module_here", ["my_lemmas.py, line 3", "ModuleNotFoundError"]),
        ("import sys\nsys.exit(0)", ["line 2", "__main__"]),
        (LEMMA, ["does not define CLAIMS"]),
        (LEMMA + "CLAIMS = []", ["one or more claims"]),
        (LEMMA + "CLAIMS = Below(1)", ["must be a list"]),
        (LEMMA + "CLAIMS = [Below]", ["CLAIMS[0]", "Call it: Below(...)"]),
        (LEMMA + "CLAIMS = [Below()]", ["line 12", "level"]),
        (LEMMA.replace("self.level", "self.levl") + ONE, ["line 10", "Below (level=1)", "levl"]),
        (LEMMA.replace("ntk.Inequality(", "(") + ONE, ["line 9", "must return an ntk.Inequality"]),
        (
            LEMMA.replace("False", "True").replace("self.level", "max(self.level, 1)") + ONE,
            ["line 10", "jnp.maximum"],
        ),
    ],
)
def test_a_broken_file_exits_2_with_its_line_and_no_traceback(check, source, parts):
    run = check(source)
    assert (run.exit_code, run.stdout) == (2, "")
    assert [part for part in parts if part not in run.stderr] == []
    assert "Traceback" not in run.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--report", "missing/page.html"], "does not exist"),
        (["--report", "my_lemmas.py"], "would overwrite"),
        (["--data", "."], "paper's statements"),
        (["other.py"], "no file other.py"),
    ],
)
def test_bad_arguments_are_refused_before_the_file_runs(check, arguments, message):
    run = check("print('the file ran')", *arguments)
    assert run.exit_code == 2
    assert message in run.stderr
    assert "the file ran" not in run.stderr
