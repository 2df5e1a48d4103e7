"""`--set`, `--over`, `--draws`, `--method` and `file.py::Name`."""

import dataclasses
import enum
import json
from collections.abc import Callable
from typing import Any, Literal, Optional

import pytest
from hypothesis import given
from hypothesis import strategies as st

import ntk_consistency as ntk
from ntk_consistency._claims._statement import field_kinds
from ntk_consistency._cli._fields import fields_of, read_value, read_values


class Norm(enum.Enum):
    frobenius = 1
    spectral = 2


@dataclasses.dataclass
class Kinds:
    whole: int = 1
    real: float = 1.0
    maybe: "float | None" = None
    older: Optional[int] = None  # noqa: UP045
    truth: bool = False
    text: str = ""
    side: Literal["left", "right"] = "left"
    norm: Norm = Norm.frobenius
    shape: tuple[int, ...] = ()
    anything: Any = 0.5
    function: Callable = abs
    in_text: "Optional[Literal['left', 3]]" = "left"  # noqa: UP045
    unknown: "Missing.Array | None" = 0.5


def read(name, text, reader=read_value):
    return reader(fields_of(Kinds)[name], getattr(Kinds, name), text)


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("whole", "1e46", 10**46),
        ("whole", "1_000", 1000),
        ("real", "3", 3.0),
        ("maybe", "None", None),
        ("maybe", "1e-9", 1e-9),
        ("older", "7", 7),
        ("truth", "False", False),
        ("text", "007", "007"),
        ("side", "right", "right"),
        ("norm", "spectral", Norm.spectral),
        ("shape", "2,3", (2, 3)),
        ("anything", "2", 2.0),
        ("in_text", "3", 3),
        ("in_text", "none", None),
        ("unknown", "2", 2.0),
        ("unknown", "none", None),
    ],
)
def test_a_value_gets_its_fields_type(name, text, value):
    assert (read(name, text), type(read(name, text))) == (value, type(value))


@given(st.lists(st.floats(allow_nan=False), min_size=1))
def test_lists_of_numbers_are_read_exactly(values):
    assert read("real", ", ".join(map(repr, values)), read_values) == values


def test_ranges_and_text():
    assert read("real", "1e-3:0.1:log", read_values) == ntk.Range(1e-3, 0.1, log=True)
    assert read("whole", "-2:5", read_values) == ntk.Range(-2, 5)
    assert read("text", '1:2,"a, b"', read_values) == ["1:2", "a, b"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("whole", "1.5", "whole number"),
        ("whole", "1e999999999", "whole number"),
        ("whole", "inf", "whole number"),
        ("real", "nan", "must be a number"),
        ("truth", "2", "true or false"),
        ("side", "up", "left or right"),
        ("function", "tanh", "Python file"),
        ("real", "1,,2", "must be a number"),
        ("real", "1:2:7", "LOW:HIGH:log"),
        ("real", "2:1", "Swap them"),
        ("real", "0:1:log", "leave out :log"),
    ],
)
def test_a_bad_value_names_the_cure(name, text, message):
    with pytest.raises(ValueError, match=message):
        read(name, text, read_values)


def test_an_annotation_that_cannot_be_resolved_does_not_hide_the_others():
    class Local(ntk.Claim):
        other: "Missing[float]" = None
        level: "float | None" = 1
        n: "Optional[int]" = 2  # noqa: UP045

    assert field_kinds(Local) == {"level": float, "n": int}


def results(done):
    return json.loads(done.stdout)["results"]


def test_a_name_picks_instances_a_variable_or_a_class(draft, run):
    draft(
        "class Other(Below):\n    level: float = 3\n"
        "tight = ntk.tighten(Below(8), 2)\nCLAIMS = [Below(1), tight]"
    )
    found = results(run("check draft.py::Below draft.py::tight draft.py::Other --json"))
    levels = [(r["name"], r["parameters"]["level"]) for r in found]
    assert levels == [("Below", 1), ("Below", 8), ("Below", 8), ("Other", 3)]


def test_options_reach_the_claim_and_verify(draft, run):
    done = run("check draft.py::Below --set level=0.5 --set n=2 --draws 7 --method draws --json")
    (result,) = results(done)
    assert (done.exit_code, result["draws"], result["parameters"]["n"]) == (0, 7, 2)
    assert not any("search" in note for note in result["notes"])


def test_a_changed_statement_of_the_paper_is_expected_to_hold(run):
    done = run("check A.4 --set epsilon=1.002 --method draws --json")
    found = [(r["parameters"]["repaired"], r["verdict"], r["expected"]) for r in results(done)]
    assert sorted(found) == [(False, "refuted", "holds"), (True, "holds", "holds")]
    assert done.exit_code == 1
    assert run("check A.4 --set epsilon=1.001 --method draws").exit_code == 0  # as documented


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("check draft.py::Belo", "Choose from Below"),
        ("check draft.py::Below", "--set level=VALUE"),
        ("check draft.py::Below --set levl=1", "Did you mean 'level'?"),
        ("check draft.py::Below --set level", "FIELD=VALUE"),
        ("check draft.py::Below --set level=1 --set level=2", "twice"),
        ("check A.7 --set m=wide", "whole number"),
        ("check A.7 --set delta=2", "delta"),
        ("check A.4 --draws 0", "--draws"),
        ("check A.4 --method guess", "splitting"),
        ("falsify A.4 --effort 0", "--effort"),
        ("falsify A.4 --over epsilon=", "is empty"),
        ("sweep A.4", "--over n=100,400"),
        ("sweep A.7 --over m=1,2", "Choose from LemmaA7Part1"),
        ("sweep A.4 --over d=2,3 --set d=2", "both"),
        ("sweep A.4 --over d=3:2", "Swap them"),
    ],
)
def test_bad_input_exits_2_with_the_cure(draft, run, line, message):
    done = run(line)
    assert (done.exit_code, done.stdout) == (2, "")
    assert message in done.stderr
