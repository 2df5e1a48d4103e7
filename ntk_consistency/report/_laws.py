"""The plot of a worst law."""

import jax
import numpy as np
from matplotlib.axes import Axes

from .._claims import Result
from ..sets import Law
from ._axes import PROMISED

_MOST_LAWS = 2


def worst_laws(result: Result) -> list[tuple[str, Law]]:
    leaves = jax.tree.leaves_with_path(
        dict(result.evidence.instance or {}), is_leaf=lambda value: isinstance(value, Law)
    )
    laws = [(jax.tree_util.keystr(path, simple=True, separator="."), x) for path, x in leaves]
    return [(name, law) for name, law in laws if isinstance(law, Law)][:_MOST_LAWS]


def draw_law(axes: Axes, name: str, law: Law) -> None:
    """A stem for each atom of a number, and otherwise a disc at its first two entries."""
    is_there, parts = law.weights > 0, jax.tree.leaves(law.atoms)
    entries = np.hstack([part.reshape(len(part), -1) for part in parts])[is_there]
    entries, groups = np.unique(entries, axis=0, return_inverse=True)
    weights = np.bincount(groups.ravel(), law.weights[is_there])
    if entries.shape[1] == 1:
        axes.vlines(entries[:, 0], 0, weights, color=PROMISED)
        axes.plot(entries[:, 0], weights, "o", color=PROMISED, markersize=4, clip_on=False)
        axes.set(xlabel=f"atoms of the worst {name}", ylabel="probability", ylim=(0, 1.05))
    else:
        axes.scatter(*entries.T[:2], s=4 + 150 * weights, color=PROMISED)
        axes.set(xlabel=f"worst {name}: first entry (area: probability)", ylabel="second entry")
    axes.margins(0.12)
