"""The benchmarks that print their own tables, each with the arguments of a full run."""

import subprocess
import sys
from pathlib import Path

_PLAIN = """brackets classifier constants draws for_all on_device optimizers pitfalls
    planted_faults rates search tails tape tight_claims"""
SCRIPTS = dict.fromkeys(_PLAIN.split(), ("",)) | {
    "every": ("--calibrate 200",),
    "inequalities": ("score", "race", "mutants"),
    "kernels": ("speed", "memory mlp", "memory recurrent"),
    "means": ("--max-draws 16000",),
    "proofs": ("--cost 3 --slips 3 --sharp 200 --repairs 1",),
}


def run_script(name, folder):
    """Each run is a process of its own. Its output goes to NAME.txt. Whether all ended well."""
    with (folder / f"{name}.txt").open("w") as file:
        statuses = [
            subprocess.call(
                [sys.executable, "-m", f"benchmarks.{name}", *arguments.split()],
                cwd=Path(__file__).parents[1],
                stdout=file,
                stderr=subprocess.STDOUT,
            )
            for arguments in SCRIPTS[name]
        ]
    print(f"{name}: {'FAILED' if any(statuses) else 'done'}, in {file.name}", flush=True)
    return not any(statuses)
