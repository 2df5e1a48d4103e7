"""Fetching MNIST, by Yann LeCun, Corinna Cortes and Christopher Burges."""

import hashlib
import tempfile
from pathlib import Path

from .._support import FilePath, atomic_write, progress_bar, require_writable
from ..data import STEMS, find_files, unpacked

MIRROR = "https://ossci-datasets.s3.amazonaws.com/mnist/"  # the one that torchvision uses

# Of the unpacked bytes, which are the same however a copy was compressed.
SHA256 = {
    "x_train": "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
    "y_train": "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5",
    "x_test": "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
    "y_test": "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2",
}
_LONGEST_FILE = 2**26


def download_mnist(folder: FilePath, *, mirror: str | None = None, progress: bool = False) -> Path:
    """Fetch those of MNIST's four files that `folder` lacks, and return the folder.

    A file takes its place only once the SHA-256 of its unpacked bytes is right. Files that are
    already there are checked too, and never replaced. `mirror` is the address of a folder that
    serves the gzipped files, by default the one that torchvision uses.
    """
    root = Path(folder).expanduser()
    if root.exists() and not root.is_dir():
        raise ValueError(f"{root} is a file. Name a folder to download MNIST into.")
    present = find_files(root)
    for key, path in present.items():
        if not _is_genuine(path, key):
            raise ValueError(
                f"{path} is damaged, or is not MNIST's. Delete it, or download into another folder."
            )
    home = next(iter(present.values())).parent if present else root
    home.mkdir(parents=True, exist_ok=True)
    missing = {key: home / f"{stem}.gz" for key, stem in STEMS.items() if key not in present}
    for path in missing.values():
        require_writable(path)
    with progress_bar("downloading", len(missing), show=progress and bool(missing)) as advance:
        for key, path in missing.items():
            _fetch(f"{(mirror or MIRROR).rstrip('/')}/{path.name}", key, path)
            advance()
    return root


def _is_genuine(path: Path, key: str) -> bool:
    try:
        return hashlib.sha256(unpacked(path, most=_LONGEST_FILE)).hexdigest() == SHA256[key]
    except ValueError:
        return False


def _fetch(url: str, key: str, target: Path) -> None:
    import pooch

    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch, target.name)
        try:
            # Not pooch.retrieve, which can only check the packed bytes.
            pooch.HTTPDownloader(timeout=30)(url, str(draft), None)
        except OSError as error:
            raise OSError(
                f"Cannot fetch {url} ({error}). Check the connection and try again, or put the "
                f"file in {target.parent} yourself."
            ) from None
        if not _is_genuine(draft, key):
            raise OSError(
                f"{url} did not send MNIST's file: its SHA-256 is wrong, so it was not kept. "
                "Try again, or use another mirror."
            )
        with atomic_write(target) as file:
            file.write(draft.read_bytes())
