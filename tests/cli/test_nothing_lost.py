"""Errors, Ctrl-C, closed pipes and careless paths lose neither results nor data."""

import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import jax
import numpy as np
import pytest

from ntk_consistency._cli._background import in_background

COMMAND = [sys.executable, "-c", "from ntk_consistency._cli import main; main()"]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals and pipes")

# Stands for a compilation: it never returns to Python on the thread that runs it.
STUCK = """
import signal, threading
class Stuck(Below):
    def draw(self, key, bound):
        if self.n == 3:
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            print("stuck now", flush=True)
            threading.Event().wait()
        return super().draw(key, bound)
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
CLAIMS = [Stuck(1.0, n) for n in (1, 2, 3, 4)]
"""


def test_each_file_imports_its_own_neighbours(draft, run):
    lemma = """
import common, helpers.more
class Late(Below):
    def bound(self):
        import late
        return ntk.Bound(None, terms={"late": late.TOP}, notes=(str(late.TOP),))
CLAIMS = [Below(common.TOP), Below(helpers.more.TOP), Late(1)]
"""
    for folder, top in (("a", 1.0), ("b", 0.125)):
        draft(lemma, f"{folder}/lemmas.py")
        Path(folder, "helpers").mkdir()
        for module in ("common.py", "late.py", "helpers/more.py"):
            Path(folder, module).write_text(f"TOP = {top}")
    results = json.loads(run("check a/lemmas.py b/lemmas.py --json").stdout)["results"]
    assert [r["parameters"]["level"] for r in results] == [1, 1, 1, 0.125, 0.125, 1]
    assert ("1.0" in results[2]["notes"], "0.125" in results[5]["notes"]) == (True, True)
    assert not {"common", "late", "helpers", "helpers.more"} & set(sys.modules)


def test_a_files_folder_and_settings_stay_its_own(draft, run):
    draft(
        "import os\nos.chdir('a')\njax.config.update('jax_enable_x64', True)\nCLAIMS = [Below(1)]",
        "a/first.py",
    )
    draft("CLAIMS = [Below(1, label=str(jax.numpy.ones(1).dtype))]")
    done = run("check a/first.py draft.py --json --report page.html")
    assert json.loads(done.stdout)["results"][1]["parameters"]["label"] == "float32"
    assert Path("page.html").exists()
    assert not jax.config.jax_enable_x64


def test_a_claim_that_raises_costs_only_its_own_result(draft, run):
    draft("CLAIMS = [Below(1, n) for n in (1, 2, 0, 4)]")
    done = run("check draft.py --json --report page.html")
    printed = json.loads(done.stdout)
    assert done.exit_code == 2
    assert [result["parameters"]["n"] for result in printed["results"]] == [1, 2, 4]
    assert "ZeroDivisionError" in printed["errors"][0]["message"]
    assert "draft.py, line 13" in done.stderr
    page = Path("page.html").read_text(encoding="utf-8")
    assert (page.count("<section"), "ZeroDivisionError" in page) == (3, True)
    assert "3 of 3 verdicts are as expected. 1 of 4 could not" in run("check draft.py").stdout


@posix_only
@pytest.mark.parametrize("line", ["check draft.py", "sweep draft.py --over n=1,2,3,4"])
def test_ctrl_c_keeps_what_has_finished(draft, line):
    draft(STUCK)
    arguments = [*COMMAND, *line.split(), "--json", "--report", "page.html"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(arguments, **pipes) as process:
        try:
            assert any("stuck now" in line for line in process.stderr)
            process.send_signal(signal.SIGINT)
            printed = json.loads(process.communicate(timeout=120)[0])
        finally:
            process.kill()
    assert (process.returncode, printed["interrupted"]) == (130, True)
    assert [result["parameters"]["n"] for result in printed["results"]] == [1, 2]
    assert "Interrupted" in Path("page.html").read_text(encoding="utf-8")


def test_closing_the_arrivals_stops_the_threads_after_their_current_item():
    started, may_go_on = [], threading.Event()

    def source():
        for item in range(5):
            started.append(threading.current_thread())
            yield item
            may_go_on.wait()

    arrivals = in_background([source()])
    assert next(arrivals) == 0
    arrivals.close()
    may_go_on.set()
    started[0].join()
    assert len(started) <= 2


@pytest.mark.slow
@posix_only
def test_a_closed_pipe_still_gives_the_report(draft):
    draft("CLAIMS = [Below(1)]")
    reader, writer = os.pipe()
    os.close(reader)
    arguments = [*COMMAND, "check", "draft.py", "--report", "page.html"]
    status = subprocess.run(arguments, stdout=writer, stderr=writer).returncode
    os.close(writer)
    assert status == 141
    assert "Below" in Path("page.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_a_windows_pipe_gets_the_output_and_the_usual_status(draft):
    draft("print('δ')\nCLAIMS = [Below(1, label='ε≤é')]")
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run([*COMMAND, "check", "draft.py"], env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr
    assert r"label=\u03b5\u2264é" in done.stdout.decode("cp1252")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("check A.4 --data d.npz --report d.npz", "would overwrite"),
        ("check A.4 --data d.npz --report link.html", "would overwrite"),
        ("check A.4 --report d.npz", "would overwrite"),
        ("check A.4 --report notes", "would overwrite"),
        ("check A.4 --report t.tex", "another format"),
        ("falsify A.4 --report new.npz", "another format"),
        ("mnist --data d.npz --plot link.png", "would overwrite"),
        ("sweep draft.py::Below --over level=1,2 --table d.npz", ".csv or .tex"),
        ("sweep draft.py::Below --over level=1,2 --plot t.tex", ".pdf"),
    ],
)
def test_an_output_that_would_destroy_or_mislabel_a_file_is_refused(draft, run, line, message):
    np.savez("d.npz", x=np.eye(2), y=[1, -1])
    Path("notes").write_text("a year of work")
    for name in ("link.html", "link.png"):
        os.link("d.npz", name)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    done = run(line)
    assert (done.exit_code, done.stdout) == (2, "")
    assert message in done.stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
