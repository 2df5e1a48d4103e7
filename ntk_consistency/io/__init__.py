"""Saving results, networks and runs, in one versioned format with no pickle."""

from ._archive import load, save

__all__ = ["load", "save"]
