"""Folders of IDX files, as MNIST and Fashion-MNIST are shipped."""

import gzip
import math
import re
import zlib
from pathlib import Path

import numpy as np

_DTYPES = {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}
STEMS = {
    "x_train": "train-images-idx3-ubyte",
    "y_train": "train-labels-idx1-ubyte",
    "x_test": "t10k-images-idx3-ubyte",
    "y_test": "t10k-labels-idx1-ubyte",
}


def _files_in(folder: Path) -> dict[str, Path]:
    by_stem = {}
    # An unpacked copy sorts before its .gz. Some archives unpack to a folder named like the file.
    for path in sorted(folder.iterdir()) if folder.is_dir() else []:
        stem = re.sub(r"\.gz$", "", path.name.lower()).replace(".idx", "-idx")
        if path.is_file():
            by_stem.setdefault(stem, path)
    return {key: by_stem[stem] for key, stem in STEMS.items() if stem in by_stem}


def find_files(root: Path) -> dict[str, Path]:
    folders = [root, root / "raw", root / "MNIST" / "raw", root / "FashionMNIST" / "raw"]
    return max((_files_in(folder) for folder in folders), key=len)


def read_folder(root: Path) -> dict[str, np.ndarray]:
    files = find_files(root)
    has_test = "x_test" in files or "y_test" in files
    wanted = [key for key in STEMS if has_test or key.endswith("train")]
    if missing := [STEMS[key] for key in wanted if key not in files]:
        raise ValueError(
            f"{root} has no {' or '.join(missing)} (gzipped or not), nor do raw/ and MNIST/raw/. "
            "Pass the folder that holds the IDX files, or an .npz file."
        )
    return {key: _read(path, images=key.startswith("x")) for key, path in files.items()}


def _read(path: Path, *, images: bool) -> np.ndarray:
    content = path.read_bytes()
    if content.startswith(b"\x1f\x8b"):  # browsers unpack files without renaming them
        try:
            content = gzip.decompress(content)
        except (EOFError, OSError, zlib.error) as error:
            raise ValueError(f"{path} is truncated or damaged ({error}). Fetch it again.") from None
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
