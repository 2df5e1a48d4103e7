"""A two-class task, read from IDX files or an .npz archive."""

import contextlib
import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import equinox as eqx
import numpy as np
from jaxtyping import Float

from .._support import as_real
from ._idx import is_idx_name, read_idx
from ._npz import read_npz
from ._rows import unit_rows


class Task(eqx.Module):
    """Unit rows and ±1 labels, in NumPy float64. With no test split, those arrays have no rows."""

    x_train: Float[np.ndarray, "n d"]
    y_train: Float[np.ndarray, " n"]
    x_test: Float[np.ndarray, "k d"]
    y_test: Float[np.ndarray, " k"]


def load_task(path: str | os.PathLike[str], *, classes: Sequence[Any] | None = None) -> Task:
    """Read two classes of a data set, with each example flattened and scaled to norm 1.

    A test split that lacks one of the classes is an error if it has labels that the training split
    has not, and otherwise gets a warning.

    Args:
        path: A folder of IDX files, or one of its files if it holds several data sets. Or an .npz
            with the keys `x_train`, `y_train`, `x_test` and `y_test`, or just `x` and `y`, in
            either letter case. Nothing is ever unpickled.
        classes: The two labels to keep, numbers or text; the first becomes +1. By default (3, 5),
            or, where the data has only two labels, those two with the larger as +1.
    """
    task, gap = read_task(path, classes)
    if isinstance(gap, Warning):
        warnings.warn(gap, stacklevel=2)
    elif gap:
        raise gap
    return task


def read_task(
    path: str | os.PathLike[str], classes: Sequence[Any] | None
) -> tuple[Task, Exception | None]:
    """The task, and an error or a warning if its test split lacks a class."""
    path = Path(path).expanduser()
    if not path.exists():
        raise ValueError(f"{path} does not exist. Pass a folder of IDX files, or an .npz file.")
    try:
        arrays = read_idx(path) if path.is_dir() or is_idx_name(path) else read_npz(path)
    except OSError as error:
        raise ValueError(f"{path} cannot be read ({error}). Check its permissions.") from None

    x, y = _paired(path, arrays, "train")
    pair = _as_pair(path, classes, np.unique(y))
    x_test, y_test = _paired(path, arrays, "test") if "x_test" in arrays else (x[:0], y[:0])
    if x_test.shape[1] != x.shape[1]:
        raise ValueError(
            f"In {path}, training examples have {x.shape[1]} entries and test examples "
            f"{x_test.shape[1]}. Both must come from one data set."
        )
    task = Task(*_select(path, x, y, pair), *_select(path, x_test, y_test, pair))
    return task, _missing_class(path, np.unique(y).tolist(), np.unique(y_test).tolist(), pair)


def _missing_class(path: Path, labels: list, test_labels: list, pair: list) -> Exception | None:
    missing = [repr(label) for label in pair if label not in test_labels]
    if not (test_labels and missing):
        return None
    # Rows whose label is coded in another way would be dropped, or taken for the other class.
    return (UserWarning if set(test_labels) <= set(labels) else ValueError)(
        f"The test split of {path} has no example of class {' or '.join(missing)}: its labels are "
        f"{test_labels[:20]}. Check that both splits code their labels in the same way."
    )


def _paired(path: Path, arrays: dict[str, np.ndarray], split: str) -> tuple[np.ndarray, np.ndarray]:
    x, y = arrays[f"x_{split}"], arrays[f"y_{split}"]
    if x.ndim < 2 or y.shape not in ((len(x),), (len(x), 1)):
        raise ValueError(
            f"In {path}, the {split} examples have shape {x.shape} and their labels {y.shape}. "
            "They must have shapes (n, ...) and (n,): one row and one label, not one-hot, for each."
        )
    if y.dtype.kind == "f":
        as_real(f"The {split} labels in {path}", y)
    if y.dtype.kind == "S":
        y = np.strings.decode(y, "utf-8", "replace")
    return x.reshape(len(x), int(np.prod(x.shape[1:]))), y.ravel()


def _as_pair(path: Path, classes: Sequence[Any] | None, present: np.ndarray) -> list[Any]:
    if classes is None:
        classes = present[::-1].tolist() if len(present) == 2 else (3, 5)
    pair = list(classes) if np.iterable(classes) and not isinstance(classes, str) else [classes]
    labels = [_as_label(path, wanted, present) for wanted in pair] if len(pair) == 2 else []
    if len(set(labels)) != 2:
        raise ValueError(
            f"classes must be two different labels, such as (3, 5), but is {classes!r}."
        )
    return labels


def _as_label(path: Path, wanted: Any, present: np.ndarray) -> Any:
    """The label that equals `wanted`, or that is written so, as on a command line."""
    text = wanted.decode(errors="replace") if isinstance(wanted, bytes) else str(wanted)
    spellings = [wanted]
    with contextlib.suppress(ValueError):
        spellings.append(float(text))
    for label in present:
        if label.item() in spellings or str(label) == text:
            return label.item()
    raise ValueError(
        f"{path} has no training example of class {wanted!r}. "
        f"Choose two classes from {present[:20].tolist()}."
    )


def _select(
    path: Path, x: np.ndarray, y: np.ndarray, pair: list[Any]
) -> tuple[np.ndarray, np.ndarray]:
    kept = (y == pair[0]) | (y == pair[1])
    rows = as_real(f"The data in {path}", x[kept]).astype(np.float64)
    return unit_rows(rows) if len(rows) else rows, np.where(y[kept] == pair[0], 1.0, -1.0)
