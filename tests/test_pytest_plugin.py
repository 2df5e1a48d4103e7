import os
import re
import shlex
import subprocess
import sys

SUITE = """
import jax, pytest
import ntk_consistency as ntk

class Below(ntk.Claim):
    level: float
    traced = False

    def draw(self, key, bound):
        return ntk.Inequality(int(jax.random.key_data(key)[0]) / 2**32, self.level)

@pytest.mark.parametrize("level", [1.0, 0.25], ids=["high enough", "too low"])
def test_level(level):
    ntk.testing.assert_holds(Below(level), method="draws")

def test_pinned():
    ntk.testing.assert_refuted(Below(0.0), seed=11, draws=2)
"""


def run_pytest(folder, *arguments):
    """With this plugin alone, found through its entry point."""
    command = [sys.executable, "-m", "pytest", "-p", "ntk_consistency", *arguments]
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_ADDOPTS": ""}
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def table(output):
    lines = output.split("claims checked")[1].split("\n=")[0].strip().splitlines()[2:]
    return [line.split() for line in lines]


def test_options_the_closing_table_and_the_command_that_reproduces_a_failure(tmp_path):
    (tmp_path / "test_lemmas.py").write_text(SUITE)
    run = run_pytest(tmp_path, "-p", "xdist", "-n1", "--ntk-seed=3", "--ntk-draws=40")
    assert "1 failed, 2 passed" in run.stdout
    high, low, pinned = table(run.stdout)
    assert high[:3] + high[4:] == ["holds", "holds", "0/40", "3", "Below(level=1)"]
    assert low[:2] == ["refuted", "holds"]
    assert pinned[:3] + pinned[4:5] == ["refuted", "refuted", "2/2", "11"]

    command = re.search(r"^E +pytest (.*)$", run.stdout, re.MULTILINE)[1]
    assert table(run_pytest(tmp_path, *shlex.split(command)).stdout) == [low]


def test_a_run_without_claims_loads_no_jax_and_prints_no_table(tmp_path):
    (tmp_path / "test_other.py").write_text(
        "import sys\n"
        "def test_modules():\n"
        "    assert 'ntk_consistency._pytest_plugin' in sys.modules\n"
        "    assert not {'jax', 'numpy'} & set(sys.modules)\n"
    )
    run = run_pytest(tmp_path)
    assert run.returncode == 0, run.stdout
    assert "claims checked" not in run.stdout


def test_a_bad_option_is_refused_before_any_test(tmp_path):
    run = run_pytest(tmp_path, "--ntk-draws=0")
    assert run.returncode == 4
    assert "--ntk-draws: needs a whole number from 1" in run.stderr


def test_the_rerun_command_leaves_out_what_other_plugins_add_to_a_node_id(tmp_path):
    (tmp_path / "conftest.py").write_text(  # as pytest-xdist 3.8 does, under --dist loadgroup
        "def pytest_collection_modifyitems(items):\n"
        "    for item in items:\n"
        "        grouped = {'nodeid': item.nodeid + '@group'}\n"
        "        item.__class__ = type('Grouped', (type(item),), grouped)\n"
    )
    (tmp_path / "test_names.py").write_text(
        "import pytest\n"
        "from ntk_consistency._pytest_plugin import sessions\n"
        "class TestMail:\n"
        "    @pytest.mark.parametrize('to', ['a@b'])\n"
        "    def test_to(self, to):\n"
        "        assert sessions[-1].test == 'test_names.py::TestMail::test_to[a@b]'\n"
    )
    run = run_pytest(tmp_path)
    assert run.returncode == 0, run.stdout


def test_the_plugin_needs_nothing_that_pytest_6_lacks():
    script = """
import pytest
del pytest.Parser, pytest.Config
from ntk_consistency import _pytest_plugin as plugin
plugin._Table(plugin.Session({})).pytest_runtest_setup(object())
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
