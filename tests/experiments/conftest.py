import numpy as np
import pytest


@pytest.fixture(scope="session")
def digits(tmp_path_factory):
    """A small stand-in for MNIST: three overlapping clusters, labelled 1, 3 and 5."""
    rng = np.random.default_rng(0)
    centres, arrays = rng.normal(size=(6, 8)), {}
    for split, count in ("train", 100), ("test", 50):
        y = np.tile([1, 3, 5], count)
        arrays |= {f"x_{split}": centres[y] + rng.normal(size=(len(y), 8)), f"y_{split}": y}
    path = tmp_path_factory.mktemp("digits") / "digits.npz"
    np.savez(path, **arrays)
    return path
