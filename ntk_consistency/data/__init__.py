"""Distributions with a known Bayes risk, and readers for real data."""

from ._conditional import Sigmoid as Sigmoid
from ._conditional import Step as Step
from ._continuous import Interval, Sphere
from ._curve import Curve as Curve
from ._distribution import Distribution
from ._distribution import Nodes as Nodes
from ._distribution import Predictor as Predictor
from ._distribution import dimension as dimension
from ._distribution import require_distribution as require_distribution
from ._finite import Empirical, Finite
from ._idx import STEMS as STEMS
from ._idx import find_files as find_files
from ._idx import unpacked as unpacked
from ._quadrature import gauss_rule as gauss_rule
from ._rows import unit_rows, with_bias
from ._task import Task, load_task
from ._task import read_task as read_task

__all__ = [
    "Distribution",
    "Empirical",
    "Finite",
    "Interval",
    "Sphere",
    "Task",
    "load_task",
    "unit_rows",
    "with_bias",
]
