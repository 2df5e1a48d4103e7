"""Peak memory and whole-job time, each job in a fresh process: `python -m ... JOB SIZES`."""

import json
import resource
import subprocess
import sys
import time
from pathlib import Path

import jax
import numpy as np

import ntk_consistency as ntk

from . import peers
from .timing import Figure


class GaussianTail(ntk.Claim):
    def bound(self):
        return ntk.Bound(4.0, failure_probability=0.01)

    def draw(self, key, bound):
        values = jax.random.normal(key, (64,))
        return ntk.Inequality(values.max(), bound, witness=values)


def _train(n, m, d, steps):
    return ntk.train(*peers.problem(n, m, d, np.float32), steps=steps).finite


def _train_limit(n, d, steps):
    return ntk.train_limit(*peers.problem(n, 1, d, np.float32)[1:], steps=steps).finite


def _verify(draws):
    return ntk.verify(GaussianTail(), draws=draws).draws == draws


JOBS = {"train": _train, "train_limit": _train_limit, "verify": _verify}


def _peak_gib():
    statistics = jax.local_devices()[0].memory_stats()
    if statistics:
        return statistics["peak_bytes_in_use"] / 2**30
    status = Path("/proc/self/status")
    if status.exists():  # on Linux, ru_maxrss starts from the parent's peak
        return int(status.read_text().split("VmHWM:")[1].split()[0]) / 2**20
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**30


def in_fresh_process(job, *sizes):
    command = [sys.executable, "-m", "benchmarks.footprint", job, *map(str, sizes)]
    output = subprocess.run(
        command, cwd=Path(__file__).parents[1], stdout=subprocess.PIPE, check=True
    )
    return json.loads(output.stdout.splitlines()[-1])


def figures(size):
    n, m = size(4096), size(2**20)
    yield Figure(
        f"sweep {n}, {m}, 2", "peak GiB", in_fresh_process("train", n, m, 2, 10)["gib"], at_most=1
    )
    if size.quick:  # one process shows that this works
        return
    yield Figure(
        f"train {n}, {m}, 16", "peak GiB", in_fresh_process("train", n, m, 16, 1)["gib"], at_most=2
    )
    planar = in_fresh_process("train_limit", 10**5, 2, 1000)
    yield Figure(
        "train_limit 100000, 2",
        "seconds for 1000 steps, compiling included",
        planar["seconds"],
        at_most=30,
    )
    tiled = in_fresh_process("train_limit", 50_000, 784, 1)
    yield Figure("train_limit 50000, 784", "peak GiB", tiled["gib"], at_most=4)
    yield Figure("train_limit 50000, 784", "seconds for a step", tiled["seconds"])
    for work, job, sizes in [("train 64, 256, 8", "train", (64, 256, 8)), ("verify", "verify", ())]:
        few, many = (in_fresh_process(job, *sizes, count)["gib"] for count in (10**4, 10**5))
        counted = "steps" if sizes else "draws"
        yield Figure(work, f"MiB more for 100000 {counted} than for 10000", 1024 * (many - few))


if __name__ == "__main__":
    began = time.perf_counter()
    if not JOBS[sys.argv[1]](*map(int, sys.argv[2:])):
        sys.exit("The job did not finish with finite results.")
    print(json.dumps({"seconds": time.perf_counter() - began, "gib": _peak_gib()}))
