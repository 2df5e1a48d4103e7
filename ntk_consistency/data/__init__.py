"""Distributions with a known Bayes risk, and readers for real data."""

from ._continuous import Interval, Sphere
from ._distribution import Distribution
from ._finite import Empirical, Finite
from ._rows import unit_rows, with_bias
from ._task import Task, load_task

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
