"""NumPy's .npz archives."""

import zipfile
from pathlib import Path

import numpy as np

from ._idx import wanted_keys


def read_npz(path: Path) -> dict[str, np.ndarray]:
    if not zipfile.is_zipfile(path):
        raise ValueError(
            f"{path} is not an .npz archive, or is truncated. Pass a folder of IDX files, or save "
            "your data with numpy.savez(path, x=x, y=y); pandas can read a CSV file for that."
        )
    _require_intact(path)
    with np.load(path, allow_pickle=False) as archive:
        names = {name.lower(): name for name in archive.files}
        if "x_train" not in names:
            names = {
                f"{key}_train" if key in ("x", "y") else key: name for key, name in names.items()
            }
        wanted = wanted_keys(names)
        if any(key not in names for key in wanted):
            raise ValueError(
                f"{path} has the keys {archive.files}. It needs x_train, y_train, x_test and "
                "y_test, or just x and y."
            )
        try:
            return {key: np.asarray(archive[names[key]]) for key in wanted}
        except (ValueError, EOFError) as error:
            raise ValueError(
                f"{path} is damaged, or holds Python objects, which are never unpickled ({error}). "
                "Save it again from plain arrays; text labels need y.astype(str)."
            ) from None


def _require_intact(path: Path) -> None:
    """NumPy stops where an array's header says, so it may never reach a checksum."""
    try:
        with zipfile.ZipFile(path) as archive:
            if member := archive.testzip():
                raise zipfile.BadZipFile(f"the checksum or header of {member} is wrong")
            # NumPy writes no comments, but a wrong length turns the later entries into one.
            if any(entry.comment for entry in archive.infolist()):
                raise zipfile.BadZipFile("its list of arrays is broken")
    except Exception as error:  # zipfile and each decompressor have many kinds of their own
        raise ValueError(f"{path} is damaged ({error}). Copy or save it again.") from None
