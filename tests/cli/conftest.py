import pytest
from typer.testing import CliRunner

from ntk_consistency._cli import app

DRAFT = """\
import jax
import ntk_consistency as ntk

class Below(ntk.Claim):
    "A uniform number over n is at most the level."
    level: float
    n: int = 1
    label: str = "plain"
    strict: bool = False
    default_draws = 20

    def draw(self, key, bound):
        uniform = jax.random.uniform(key) + 0 // self.n
        return ntk.Inequality(uniform / self.n, self.level, witness={"u": uniform})

"""


@pytest.fixture
def draft(tmp_path, monkeypatch):
    """`draft(ending)` writes draft.py in an empty working folder."""
    monkeypatch.chdir(tmp_path)

    def write(ending="", name="draft.py"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(DRAFT + ending, encoding="utf-8")

    write()
    return write


@pytest.fixture
def run():
    def invoke(line, *more, **options):
        return CliRunner().invoke(app, [*line.split(), *more], catch_exceptions=False, **options)

    return invoke
