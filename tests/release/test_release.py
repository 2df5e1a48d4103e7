"""What commits a17647c and e02e138 promise, which every later release keeps."""

import json
import pickle
import warnings

import numpy as np
import pytest
from sklearn.exceptions import InconsistentVersionWarning

import ntk_consistency as ntk
from tests.release import format_2, observations
from tests.release.observations import STORED

RELEASED = json.loads((STORED / "released.json").read_text(encoding="utf-8"))
LATEST = json.loads((format_2.STORED / "released.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("suffix", LATEST["interface"])
@pytest.mark.parametrize("release", [RELEASED, LATEST], ids=["a17647c", "e02e138"])
def test_every_released_call_is_still_valid(release, suffix):
    today = observations.interface(suffix)
    for name, then in release["interface"].get(suffix, {}).items():
        assert set(then["attributes"]) <= set(today[name]["attributes"]), name
        added = {argument: rest for argument, *rest in today[name]["arguments"]}
        for place, (argument, kind, default) in enumerate(then["arguments"]):
            kind_today, default_today = added.pop(argument)
            assert kind_today in (kind, "POSITIONAL_OR_KEYWORD"), (name, argument)
            if kind.startswith("POSITIONAL"):
                assert today[name]["arguments"][place][0] == argument, (name, argument)
            # None stands for a value that the product chooses, which may be the released one.
            assert default == "required" or default_today in (default, "None"), (name, argument)
        for argument, (kind, default) in added.items():
            assert default != "required" or kind.startswith("VAR"), (name, argument)


def test_every_released_flag_is_still_there():
    today = observations.flags()
    for command, flags in [*RELEASED["flags"].items(), *LATEST["flags"].items()]:
        assert set(flags) <= set(today[command])


@pytest.mark.parametrize("name", RELEASED["draws"])
def test_a_seed_gives_the_released_draws(name):
    then, today = dict(RELEASED["draws"][name]), observations.draws(name)
    sides = [np.array(found.pop("lhs"), float) for found in (today, then)]
    np.testing.assert_allclose(*sides, rtol=1e-12)
    assert today == then


@pytest.mark.parametrize("name", RELEASED["json"])
def test_the_json_only_gains_keys(name):
    assert set(RELEASED["json"][name]) <= set(observations.json_keys(name))


@pytest.fixture(scope="module")
def stored():
    files = {path.stem: ntk.io.load(path) for path in STORED.glob("*.ntk")}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", InconsistentVersionWarning)  # scikit-learn's own version
        return files | {"classifier": pickle.loads((STORED / "classifier.pickle").read_bytes())}


def test_stored_files_open_whole(stored):
    for name, figures in observations.outputs(stored).items():
        np.testing.assert_allclose(figures, RELEASED["outputs"][name], rtol=1e-5, err_msg=name)


def test_a_stored_result_replays_prints_and_is_saved_again(stored, tmp_path):
    result = stored["result"]
    replayed = ntk.replay(result, claim=observations.Tail(**result.parameters))
    np.testing.assert_allclose(replayed.witness["x"], result.witness.data["x"], rtol=1e-12)
    results = [stored[name] for name in ("result", "falsified", "scaling")]
    ntk.io.save(tmp_path / "again.ntk", results)
    assert [*map(str, ntk.io.load(tmp_path / "again.ntk"))] == [*map(str, results)]
    ntk.report.write(results, tmp_path / "report.html")
    assert "refuted" in (tmp_path / "report.html").read_text(encoding="utf-8")
