"""Folders of IDX files, as MNIST and its relatives are shipped."""

import gzip
import math
import re
import zlib
from collections.abc import Container
from pathlib import Path

import numpy as np

_DTYPES = {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}
STEMS = {
    "x_train": "train-images-idx3-ubyte",
    "y_train": "train-labels-idx1-ubyte",
    "x_test": "t10k-images-idx3-ubyte",
    "y_test": "t10k-labels-idx1-ubyte",
}
# The prefix names the data set, as "emnist-digits-" does.
_NAME = re.compile(
    r"(?P<prefix>\w.*|)(?P<split>train|t10k|test)[-_.](?P<part>images|labels)[-_.]idx\d[-_.]ubyte"
    r"( ?\(\d+\))?(\.gz)?",  # browsers number a second download
    re.IGNORECASE,
)
_USUAL_FOLDERS = ("", "raw", "MNIST/raw", "FashionMNIST/raw")

Files = dict[str, Path]  # keyed as STEMS is


def is_idx_name(path: Path) -> bool:
    return bool(_NAME.fullmatch(path.name))


def _sets_in(folder: Path) -> dict[str, Files]:
    """The folder's data sets, by their prefix. Some archives unpack each file into a folder."""
    sets: dict[str, Files] = {}
    paths = [*folder.glob("*"), *folder.glob("*ubyte*/*")]
    for path in sorted(paths, key=lambda path: (len(str(path)), path)):  # the plainest name first
        if (match := _NAME.fullmatch(path.name)) and path.is_file():
            side = "x" if match["part"].lower() == "images" else "y"
            split = "train" if match["split"].lower() == "train" else "test"
            sets.setdefault(match["prefix"], {}).setdefault(f"{side}_{split}", path)
    return sets


def find_files(root: Path) -> Files:
    """The files that have MNIST's names, and lie where MNIST's would."""
    return max((_sets_in(root / folder).get("", {}) for folder in _USUAL_FOLDERS), key=len)


def _only_set_under(root: Path) -> Files:
    folders = [root, root / "raw", root / "gzip", *root.glob("*/raw"), *root.glob("*/raw/gzip")]
    sets = [files for folder in folders for files in _sets_in(folder).values()]
    if len(sets) > 1:
        examples = sorted(str(min(files.values())) for files in sets)
        raise ValueError(
            f"{root} holds {len(sets)} data sets. Choose one by passing any of its files: "
            f"{', '.join(examples)}."
        )
    return sets[0] if sets else {}


def wanted_keys(present: Container[str]) -> list[str]:
    """Those of the training split, and of the test split if any part of it is there."""
    has_test = "x_test" in present or "y_test" in present
    return [key for key in STEMS if has_test or key.endswith("train")]


def read_idx(path: Path) -> dict[str, np.ndarray]:
    """The data set in a folder, or the one that a file belongs to."""
    if match := _NAME.fullmatch(path.name):
        folder = path.parent.parent if is_idx_name(path.parent) else path.parent
        files = _sets_in(folder).get(match["prefix"], {})
    else:
        files = find_files(path) or _only_set_under(path)
    if missing := [STEMS[key] for key in wanted_keys(files) if key not in files]:
        raise ValueError(
            f"{path} has no {' or '.join(missing)} (gzipped or not), nor do raw/ and */raw/. "
            "Pass the folder that holds the IDX files, or an .npz file."
        )
    return {key: _read(file, images=key.startswith("x")) for key, file in files.items()}


def unpacked(path: Path, *, most: int = -1) -> bytes:
    """The content says whether a file is gzipped, as browsers unpack files but keep their names."""
    with path.open("rb") as file:
        try:
            return (gzip.open(file) if file.peek().startswith(b"\x1f\x8b") else file).read(most)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise ValueError(f"{path} is truncated or damaged ({error}). Fetch it again.") from None


def _read(path: Path, *, images: bool) -> np.ndarray:
    content = unpacked(path)
    if len(content) < 4 or content[:2] != b"\0\0" or content[2] not in _DTYPES:
        raise ValueError(
            f"{path} is not an IDX file: it starts with {content[:8]!r}. Fetch it again."
        )
    rank, dtype = content[3], np.dtype(_DTYPES[content[2]])
    if (rank < 2) if images else (rank != 1):
        raise ValueError(
            f"{path} should hold {'images' if images else 'labels'}, but its array has {rank} "
            "axes. Check that the files were not swapped or renamed."
        )
    start = 4 + 4 * rank
    shape = [int.from_bytes(content[at : at + 4]) for at in range(4, start, 4)]
    size = start + math.prod(shape) * dtype.itemsize
    if len(content) != size:
        raise ValueError(
            f"{path} is truncated or damaged: its header promises {size} bytes, and it has "
            f"{len(content)}. Fetch it again."
        )
    return np.frombuffer(content, dtype, offset=start).reshape(shape)
