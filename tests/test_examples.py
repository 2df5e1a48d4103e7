import runpy
from pathlib import Path

import pytest

import ntk_consistency as ntk

EXAMPLES = sorted((Path(__file__).parents[1] / "examples").glob("*.py"))


@pytest.mark.slow
@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_an_example_holds_with_little_room(path):
    (claim,) = runpy.run_path(str(path))["CLAIMS"]
    result = ntk.verify(claim, method="draws")
    assert result.verdict == "holds"
    assert 1 <= result.looseness < 10  # so a mistake in its constant would show
