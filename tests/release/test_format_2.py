"""Files that commit e02e138 wrote open whole in every later release."""

import json

import chex
import numpy as np
import pytest

import ntk_consistency as ntk
from tests.release import format_2
from tests.release.format_2 import REFUTED, STORED


@pytest.fixture(scope="module")
def stored():
    files = {path.stem: ntk.io.load(path) for path in STORED.glob("*.ntk")}
    return files | {"model": ntk.io.load(STORED / "model.ntk", like=format_2.model(1))}


def test_they_open_whole(stored):
    then = json.loads((STORED / "released.json").read_text(encoding="utf-8"))["outputs"]
    for name, figures in format_2.outputs(stored).items():
        np.testing.assert_allclose(figures, then[name], rtol=1e-5, err_msg=name)
    assert stored["sweep"].rows[0].error.startswith("ZeroDivisionError")


@pytest.mark.parametrize("name", REFUTED)
def test_a_counterexample_replays(stored, name):
    result = stored[name]
    assert (result.verdict, result.evidence.method) == ("refuted", name.partition("-")[0])
    replayed, witness = ntk.replay(result, claim=REFUTED[name]), result.witness
    assert replayed.lhs > replayed.rhs
    chex.assert_trees_all_close(
        (replayed.lhs, replayed.rhs, replayed.witness),
        (witness.lhs, witness.rhs, witness.data),
        rtol=1e-9,
    )


def test_they_print_and_are_saved_again(stored, tmp_path):
    results = [value for name, value in stored.items() if name != "model"]
    ntk.io.save(tmp_path / "again.ntk", results)
    assert [*map(str, ntk.io.load(tmp_path / "again.ntk"))] == [*map(str, results)]
    ntk.report.write(results, tmp_path / "report.html")
    assert "splitting" in (tmp_path / "report.html").read_text(encoding="utf-8")
