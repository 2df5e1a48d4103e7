"""The file: a ZIP archive of one JSON manifest and `.npy` arrays."""

import contextlib
import io
import json
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from .. import __version__
from .._support import FilePath, atomic_write, require_writable
from ._decode import decode
from ._encode import Encoder
from ._records import RECORDS
from ._restore import MismatchError, Restorer

FORMAT, VERSION, MANIFEST = "ntk-consistency", 3, "manifest.json"


def save(path: FilePath, obj: Any) -> None:
    """Write a `Result`, a study, a model, a `Run`, or a list or dict of them.

    The file appears whole or not at all. A result is saved with its witness but not its claim.
    """
    require_writable(path)
    encoder = Encoder()
    value = encoder.encode(obj)
    manifest = {"format": FORMAT, "version": VERSION, "written_by": __version__, "value": value}
    with atomic_write(path) as file, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        with archive.open(MANIFEST, "w") as member:
            member.write(json.dumps(manifest, allow_nan=False).encode())
        for name, array in encoder.arrays.items():
            with archive.open(name, "w", force_zip64=array.nbytes > 2**30) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)
    if encoder.described:
        warnings.warn(
            f"{path} holds only a description of each {', '.join(sorted(set(encoder.described)))} "
            "in a witness or a monitor's output, as a file holds no code. Keep arrays there.",
            stacklevel=2,
        )


def load(path: FilePath, *, like: Any = None) -> Any:
    """Read what `save` wrote. It needs none of the user's classes, and runs no code of the file's.

    Args:
        path: The file.
        like: A model of your own, built as the saved one was, with any parameters. Saved models of
            its class come back as copies of it, with their saved arrays. Without it they are
            named tuples of those arrays.

    Raises:
        ValueError: If the file is damaged, of another kind, or from a later version, or if `like`
            does not fit it.
    """
    restore = None if like is None or type(like) in RECORDS.values() else Restorer(like)
    with Path(path).expanduser().open("rb") as file:
        with _damage_reported(path):
            archive = zipfile.ZipFile(file)
            manifest = json.loads(archive.read(MANIFEST))
            version = manifest["version"]
            if manifest["format"] != FORMAT or type(version) is not int or version < 1:
                raise ValueError("its manifest is of another format")
        if version > VERSION:
            raise ValueError(
                f"{path} is in format version {version}, but ntk-consistency {__version__} reads "
                f"only up to version {VERSION}. Upgrade ntk-consistency."
            )

        def read_array(name: str) -> np.ndarray:
            # Read whole, so that the checksum is tested before the header is believed.
            return np.lib.format.read_array(io.BytesIO(archive.read(name)), allow_pickle=False)

        with _damage_reported(path):
            value = decode(manifest["value"], read_array, restore)
    if restore is not None:
        restore.finish()
    return value


@contextlib.contextmanager
def _damage_reported(path: FilePath) -> Iterator[None]:
    try:
        yield
    except (MemoryError, MismatchError):
        raise
    except Exception as error:  # zipfile alone has half a dozen ways to say it
        raise ValueError(
            f"{path} is damaged, or was not written by ntk.io.save "
            f"({type(error).__name__}: {error}). Restore it from a copy, or save it again."
        ) from error
