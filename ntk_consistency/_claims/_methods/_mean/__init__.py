"""Bounds in expectation."""

from ._method import MEAN as MEAN
from ._method import screen_means as screen_means
