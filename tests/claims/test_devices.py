import os
import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    "work", ["batched_linear_algebra", "compiled_loops", "an_error_on_one_device"]
)
def test_it_neither_hangs_nor_changes_on_many_devices(work, pytestconfig):
    done = subprocess.run(
        [sys.executable, "-m", "tests.claims.on_devices", work],
        cwd=pytestconfig.rootpath,
        env=os.environ | {"JAX_NUM_CPU_DEVICES": "4", "JAX_PLATFORMS": "cpu"},
        capture_output=True,
        text=True,
        timeout=500,
    )
    assert done.stdout.strip() == "agreed", done.stderr
