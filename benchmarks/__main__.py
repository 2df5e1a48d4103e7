"""Run every benchmark on whichever device JAX finds, and write what they measured."""

import argparse
import dataclasses
import importlib.metadata
import json
import os
import platform
import re
import subprocess
import sys
from pathlib import Path

# The footprint jobs run in other processes, which need a share of an accelerator's memory too.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import jax
import numpy as np

from ntk_consistency._support import atomic_write

from . import dual, footprint, growth, plot, races
from .scripts import SCRIPTS, run_script

RACES = {
    "wide": races.wide,
    "grid": races.grid,
    "random": races.random_shapes,
    "engines": races.engines,
    "plane": races.in_the_plane,
    "sweep": races.sweep_widths,
    "vmap": races.under_vmap,
    "kernel": races.empirical_kernel,
    "limit": dual.wide_limit,
    "frozen": dual.frozen_features,
    "turning": dual.turning_slopes,
}
JOBS = {"memory": footprint.memory, "passes": footprint.passes, "mnist": footprint.mnist}


@dataclasses.dataclass(frozen=True)
class Size:
    quick: bool
    mnist: str | None

    def __call__(self, count):
        return max(2, count // 16) if self.quick else count

    def steps(self, count):
        return min(count, 2) if self.quick else count

    @property
    def repeats(self):
        return 1 if self.quick else 5


def machine():
    device, cpuinfo = jax.devices()[0], Path("/proc/cpuinfo")
    name = device.device_kind
    if device.platform == "cpu":
        text = cpuinfo.read_text() if cpuinfo.exists() else ""
        models = re.findall(r"model name\s*: (.*)", text) or [platform.processor()]
        name = models[0] + (
            ", AVX-512" if "avx512f" in text else ", AVX2" if "avx2" in text else ""
        )
    packages = ["ntk-consistency", "jax", "jaxlib", "numpy"]
    versions = {"python": platform.python_version()} | {
        name: importlib.metadata.version(name) for name in packages
    }
    return {
        "device": name,
        "platform": device.platform,
        "devices": jax.device_count(),
        "xla_flags": os.environ.get("XLA_FLAGS", ""),
        "cores": os.cpu_count(),
        "versions": versions,
    }


def record(report, figure, dtype):
    met = None if report["quick"] else figure.met
    entry = {"value": figure.value, "dtype": dtype, "met": met}
    report["figures"].append(dataclasses.asdict(figure) | entry)
    target = f"≥ {figure.at_least}" if figure.at_least else f"≤ {figure.at_most}"
    outcome = "" if met is None else f"target {target}: {'met' if met else 'MISSED'}"
    spread = f"({min(figure.runs):.3g} to {max(figure.runs):.3g})" if len(figure.runs) > 1 else ""
    line = f"{figure.work:36}{dtype:9}{figure.measure:38}{figure.value:8.3g} {spread:20}{outcome}"
    print(line.rstrip(), flush=True)


def run_race(report, name, dtype, size):
    with jax.enable_x64(dtype is np.float64):
        results = list(RACES[name](dtype, size))
    for work, timings, figures in results:
        for contestant, timing in timings.items():
            entry = {"work": work, "dtype": dtype.__name__, "contestant": contestant}
            report["timings"].append(entry | dataclasses.asdict(timing))
        for figure in figures:
            record(report, figure, dtype.__name__)
    if len(results) > 1:
        values = [figure.value for *_, figures in results for figure in figures]
        print(f"{name}, {dtype.__name__}: medians from {min(values):.3g} to {max(values):.3g}")


def run_tests():
    """In one process, since an accelerator is not shared well, and before this one claims it."""
    command = [sys.executable, "-m", "pytest", "-n0", "-m", ""]
    return subprocess.run(command, cwd=Path(__file__).parents[1], check=False).returncode


def parse_arguments():
    parts = [*RACES, *JOBS, "growth", *SCRIPTS]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "--quick", action="store_true", help="small races in float32, only to see that they work"
    )
    parser.add_argument("--tests", action="store_true", help="first run the tests on this device")
    parser.add_argument("--mnist", type=Path, help="a folder with MNIST's IDX files")
    parser.add_argument("--dtype", choices=["float32", "float64"], help="race only in this type")
    parser.add_argument("--only", nargs="+", choices=parts, help="run only these parts")
    parser.add_argument(
        "--out", type=Path, default=Path("benchmark-results"), help="the folder to write to"
    )
    arguments = parser.parse_args()
    if arguments.mnist is not None and not arguments.mnist.is_dir():
        parser.error(f"{arguments.mnist} is not a folder. Leave out --mnist to use made-up rows.")
    arguments.only = arguments.only or [x for x in parts if not (arguments.quick and x in SCRIPTS)]
    return arguments


def main():
    arguments = parse_arguments()
    arguments.out.mkdir(parents=True, exist_ok=True)
    test_status = run_tests() if arguments.tests else None
    # Before this process claims the device.
    failed = [x for x in SCRIPTS if x in arguments.only and not run_script(x, arguments.out)]
    size = Size(arguments.quick, arguments.mnist and str(arguments.mnist.resolve()))
    report = {
        "format": 2,
        "tests_passed": None if test_status is None else test_status == 0,
        "mnist": size.mnist is not None,
        "quick": size.quick,
        "machine": machine(),
        "figures": [],
        "timings": [],
        "growth": {},
    }
    print(report["machine"], flush=True)

    float32_only = size.quick or jax.default_backend() == "tpu"
    dtypes = [np.float32] if float32_only else [np.float32, np.float64]
    for name in (name for name in RACES if name in arguments.only):
        for dtype in [np.dtype(arguments.dtype).type] if arguments.dtype else dtypes:
            run_race(report, name, dtype, size)
    for name in (name for name in JOBS if name in arguments.only):
        for figure in JOBS[name](size):
            record(report, figure, "float32")
    if "growth" in arguments.only:
        report["growth"] = growth.curves(size)

    with atomic_write(arguments.out / "benchmarks.json") as file:
        file.write(json.dumps(report, indent=1, ensure_ascii=False).encode())
    with atomic_write(arguments.out / "benchmarks.png") as file:
        plot.draw(report).savefig(file, format="png", dpi=100)
    print(f"Wrote benchmarks.json and benchmarks.png to {arguments.out}")
    if test_status:
        sys.exit("The tests failed: see the start of the output.")
    if failed:
        sys.exit(f"These failed: {', '.join(failed)}. Their output is in {arguments.out}.")


if __name__ == "__main__":
    main()
