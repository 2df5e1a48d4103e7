"""Plant faults one at a time in a copy of the package, and see whether `check` notices each.

    python -m benchmarks.planted_faults                  # all of them
    python -m benchmarks.planted_faults 3 11             # some of them, by number
    python -m benchmarks.planted_faults --source OLD     # on another checkout

Each run checks only the statements that the fault touches. A fault is noticed if the command gives
an unexpected verdict, a cross-check that disagrees, or draws that contradict an exact probability.
A crash does not count.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

PACKAGE = "ntk_consistency"


class Fault(NamedTuple):
    statements: str
    description: str
    # From the right text to the wrong one. Where there are several, the source has been written in
    # several ways, and each one that is found is replaced.
    edits: dict[str, str]


FAULTS = (
    Fault(
        "A.7(3)",
        "the bound has m^(−1/2) for m^(−1/6)",
        {"25 * rho * power(m, -1 / 6)": "25 * rho * power(m, -1 / 2)"},
    ),
    Fault(
        "A.8",
        "the bound has n^(−2) for n^(−1/2)",
        {"3 / 2) * power(n, -1 / 2)": "3 / 2) * power(n, -2)"},
    ),
    Fault(
        "A.7(3)",
        "the gaps are added, not subtracted",
        {"jnp.sqrt(counts) - jnp.cumsum(": "jnp.sqrt(counts) + jnp.cumsum("},
    ),
    Fault(
        "A.6(1)",
        "the supremum is |f| − R‖∇f‖",
        {"jnp.abs(output) + radius * length": "jnp.abs(output) - radius * length"},
    ),
    Fault(
        "Lemma22 TheoremA13",
        "train's default step is 40/ρ²",
        {"(1 / curvature / net.rho**2)": "(10 / curvature / net.rho**2)"},
    ),
    Fault(
        "Equation21",
        "Ū∞ is sampled with its sign reversed",
        {"moves = net.signs[:, None] * self.weights": "moves = -net.signs[:, None] * self.weights"},
    ),
    Fault(
        "Corollary23",
        "100 times the steps",
        {
            "return math.ceil(self.n ** (1": "return 100 * math.ceil(self.n ** (1",
            "return math.ceil(self.step_factor": "return 100 * math.ceil(self.step_factor",
        },
    ),
    Fault(
        "A.5 A.7(1)",
        "every bracketed supremum is 0",
        {
            "Inequality(supremum.lower, bound, lhs_upper=supremum.upper,": (
                "Inequality(0 * supremum.lower, bound, lhs_upper=0 * supremum.upper,"
            )
        },
    ),
    Fault(
        "A.11",
        "the left side is divided by 1,000",
        {"Inequality(jnp.log(ratio), bound": "Inequality(jnp.log(ratio) / 1000, bound"},
    ),
    Fault(
        "A.6(2)",
        "one point at radius 0 stands for the supremum",
        {
            "linearized_output(net, radius=self.R_V), bound": (
                "linearized_output(net, radius=0.0, x=first_axis(self.d)), bound"
            )
        },
    ),
    Fault(
        "A.5",
        "gates that flip add nothing",
        {"only_x, only_z = at_x - at_both, at_z - at_both": "only_x = only_z = 0"},
    ),
    Fault(
        "A.7(1)",
        "the attained value leaves out the move of B",
        {" + weights_radius * jnp.sqrt(count)": ""},
    ),
    Fault("A.8", "the sign is ignored", {" * jnp.asarray(sign, x.dtype)": ""}),
    Fault(
        "A.11",
        "the bound has m^(−1/2) for m^(−1/4)",
        {"+ L)) * power(m, -1 / 4)": "+ L)) * power(m, -1 / 2)"},
    ),
    Fault(
        "A.6",
        "initial weights have variance 1/d",
        {"gaussians[:, :d]": "gaussians[:, :d] / d**0.5"},
    ),
    Fault(
        "A.2(2)",
        "the second singular value stands for the first",
        {"smaller_gram(weights))[-1]": "smaller_gram(weights))[-2]"},
    ),
    Fault(
        "Proposition13 B.1",
        "a rule must also follow neighbours that disagree",
        {"jnp.where(before == after, before, 0)": "before"},
    ),
    Fault(
        "A.7(4)",
        "the ratio of the risks is upside down",
        {"actual, linear = inputs.logits(": "linear, actual = inputs.logits("},
    ),
    Fault(
        "TheoremA13",
        "τₙ has the constant 8 for 80",
        {"tau_n = 80 * logs ** (3 / 2) * np.exp": "tau_n = 8 * logs ** (3 / 2) * np.exp"},
    ),
    Fault(
        "A.10",
        "every risk uses the features of W₀",
        {"at = self.net.with_displacement(gates)": "at = self.net"},
    ),
    Fault(
        "A.5",
        "it is measured at ε = 1/m",
        {"return 1 / (self.d * self.m) if self.epsilon": "return 1 / self.m if self.epsilon"},
    ),
    Fault("A.8", "the upper value has no curvature", {"trace**0.5) ** 2 / 8": "trace) * 0"}),
    Fault(
        "Lemma22",
        "training selects the last iterate within the radius",
        {" & (risk < carry.best.risk)": ""},
    ),
)


def plant(fault: Fault, package: Path) -> None:
    planted = False
    for path in package.rglob("*.py"):
        text = original = path.read_text(encoding="utf-8")
        for right, wrong in fault.edits.items():
            text = text.replace(right, wrong)
        if text != original:
            path.write_text(text, encoding="utf-8")
            planted = True
    if not planted:
        raise LookupError(f"The source no longer has the text for: {fault.description}.")


def outcome(fault: Fault, source: Path) -> str:
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(source / PACKAGE, Path(folder, PACKAGE))
        plant(fault, Path(folder, PACKAGE))
        command = f"from {PACKAGE}._cli import app; app()"
        done = subprocess.run(
            [sys.executable, "-c", command, "check", *fault.statements.split(), "--json"],
            cwd=folder,
            env=os.environ | {"PYTHONPATH": folder},
            capture_output=True,
            text=True,
        )
    if done.returncode == 0:
        return "missed"
    if "contradicts" in done.stdout + done.stderr:
        return "noticed"
    return "noticed" if done.returncode == 1 and '"verdict"' in done.stdout else "crashed"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("numbers", nargs="*", type=int, default=range(1, len(FAULTS) + 1))
    parser.add_argument("--source", type=Path, default=Path(__file__).parents[1])
    arguments = parser.parse_args()
    noticed = 0
    for number in arguments.numbers:
        fault = FAULTS[number - 1]
        found = outcome(fault, arguments.source)
        noticed += found == "noticed"
        print(f"{number:2}  {found:8} {fault.statements}: {fault.description}", flush=True)
    print(f"{noticed} of {len(arguments.numbers)} noticed")
    sys.exit(noticed != len(arguments.numbers))


if __name__ == "__main__":
    main()
