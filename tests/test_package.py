"""The public names, the layering, and what importing may not do."""

import ast
import graphlib
import importlib.metadata
import inspect
import re
import subprocess
import sys
from pathlib import Path

import pytest

import ntk_consistency as ntk

PACKAGE = Path(ntk.__file__).parent
STATEMENTS = """A1Part1 A1Part2 A2Part1 A2Part2 A2Part3 A2Part4 A3 A4 A5 A6Part1 A6Part2 A7Part1
A7Part2 A7Part3 A7Part4 A8 A9 A10 A11 A12 B1 21Part1 21Part2 22"""
CLASSES = [f"Lemma{number}" for number in STATEMENTS.split()]
CLASSES += ["Theorem11", "TheoremA13", "Corollary23", "Proposition13", "Equation21"]
FORMULAS = [
    re.sub(r"^([A-Z][a-z]+)", r"\1_", name).replace("Part", "_part").lower() for name in CLASSES
]
PUBLIC = {
    "": """Bound Claim Inequality Network Range Result Run Verdict certify chain empirical_kernel
        falsify every features for_all init_network limit_kernel linearized replay scaling tighten
        train train_limit verify fit_constant sweep
        bounds checks data experiments io metrics reference report sets suprema testing""",
    ".bounds": " ".join([*FORMULAS, "Requirement", "least_width"]),
    ".checks": " ".join([*CLASSES, "ALL", "expected"]),
    ".data": "Distribution Empirical Finite Interval Sphere Task load_task unit_rows with_bias",
    ".metrics": """calibration_error excess_risk excess_zero_one_risk logistic_risk population_risk
        zero_one_risk""",
    ".reference": "Constant FromWeights Model approximate",
    ".suprema": """Supremum feature_change feature_norm gate_change gate_risk_ratio
        generalization_gap linearization_error linearization_risk_ratio linearized_output""",
    ".sets": "Ball Box Choice Function Functions Law Laws PSD Simplex UnitSphere Vectors",
    ".testing": "assert_holds assert_not_refuted assert_proved assert_refuted",
    ".io": "load save",
    ".report": "plot write",
    ".sklearn": "EarlyStoppedClassifier",
    ".experiments": """Certificate Consistency Interpolation MnistRun Risks certify consistency
        download_mnist interpolation mnist plot""",
}
LAYERS = [
    "_support _pytest_plugin",
    "_interpreter",
    "_tape _symbolic",
    "_precise _signs",
    "_claims _estimation sets _model data",
    "bounds metrics _engines",
    "_train suprema reference",
    "checks testing",
    "experiments sklearn io report",
    "_cli",
]
LAYER_OF = {name: layer for layer, names in enumerate(LAYERS) for name in names.split()}


@pytest.mark.parametrize("suffix", PUBLIC)
def test_public_names(suffix):
    module = importlib.import_module(f"ntk_consistency{suffix}")
    assert sorted(module.__all__) == sorted(PUBLIC[suffix].split())
    for name in module.__all__:
        value = getattr(module, name)
        if inspect.isfunction(value):
            assert value.__doc__, name
            options = [
                p.name
                for p in inspect.signature(value).parameters.values()
                if p.default is not p.empty and p.kind != p.KEYWORD_ONLY
            ]
            assert options in ([], ["z"], ["path"]), f"the options of {name} must be keyword-only"


def test_type_checkers_see_the_lazy_names():
    imports = [
        node
        for node in ast.walk(ast.parse((PACKAGE / "__init__.pyi").read_text()))
        if isinstance(node, ast.ImportFrom)
    ]
    seen = {alias.asname for node in imports if node.level for alias in node.names}
    assert seen == {*ntk.__all__, "sklearn"}  # an extra, which `import *` must not need
    assert (PACKAGE / "py.typed").exists()
    assert ntk.__version__ == importlib.metadata.version("ntk-consistency")


def imports_of(path):
    """The dotted name, below the package, of all that a file imports, also inside functions."""
    parents = path.relative_to(PACKAGE.parent).parent.parts
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = [*parents[: len(parents) + 1 - node.level]] if node.level else []
            names = [
                ".".join([*base, *filter(None, [node.module]), alias.name]) for alias in node.names
            ]
        else:
            continue
        yield from (name.split(".")[1:] for name in names if name.startswith("ntk_consistency."))


def place_of(path):
    return path.relative_to(PACKAGE).with_suffix("").parts


SOURCES = [path for path in PACKAGE.rglob("*.py") if place_of(path) != ("__init__",)]


def test_a_part_imports_only_from_its_layer_and_below_without_cycles():
    graph = {}
    for path in SOURCES:
        part = place_of(path)[0]
        imported = {name[0] for name in imports_of(path)} - {part, "__version__"}
        graph.setdefault(part, set()).update(imported)
    assert set(graph) <= set(LAYER_OF)
    for part, imported in graph.items():
        assert all(LAYER_OF[name] <= LAYER_OF[part] for name in imported), (part, imported)
    graphlib.TopologicalSorter(graph).prepare()  # raises on a cycle

    # The two wings meet only above them.
    checker = {"_interpreter", "_tape", "_precise", "_claims", "sets"}
    checker |= {"_symbolic", "_signs", "_estimation"}
    assert set().union(*map(graph.get, checker)) <= checker | {"_support"}
    assert graph["_model"] | graph["data"] <= {"_support", "_interpreter", "_model", "data"}


def test_no_modules_import_each_other():
    modules = {place_of(path): path for path in SOURCES}
    graph = {
        place: {tuple(name[:k]) for name in imports_of(path) for k in range(1, len(name) + 1)}
        & set(modules)
        for place, path in modules.items()
    }
    assert any(graph.values())
    graphlib.TopologicalSorter(graph).prepare()


def test_another_folder_is_reached_only_through_its_init():
    for path in SOURCES:
        for name in imports_of(path):
            for depth in range(1, len(name)):
                is_inside = tuple(name[:depth]) == place_of(path)[:depth]
                target = PACKAGE.joinpath(*name[: depth + 1])
                is_module = target.is_dir() or target.with_suffix(".py").exists()
                assert is_inside or not is_module, f"{path} reaches into {'.'.join(name)}"


def test_help_loads_no_jax_and_no_import_touches_a_device():
    script = """
import importlib, importlib.util, pkgutil, sys
readline = importlib.util.find_spec("readline") and importlib.import_module("readline")
import ntk_consistency, ntk_consistency._pytest_plugin
from ntk_consistency._cli import app
app(["--help"], standalone_mode=False)
assert "jax" not in sys.modules
import optax
from absl import flags
flags_before = set(flags.FLAGS)
for module in pkgutil.walk_packages(ntk_consistency.__path__, "ntk_consistency."):
    importlib.import_module(module.name)
assert set(flags.FLAGS) == flags_before
readline and readline.set_completer(print)
ntk_consistency._support.chex.assert_equal(1, 1)
assert not readline or readline.get_completer() is print
import jax
assert not jax.config.jax_enable_x64
jax.config.update("jax_num_cpu_devices", 3)  # an error once any array has been made
assert jax.device_count("cpu") == 3
"""
    done = subprocess.run(
        [sys.executable, "-W", "error", "-c", script], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
