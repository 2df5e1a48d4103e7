import gzip

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ntk_consistency.data import load_task

IMAGES = np.arange(24, dtype=np.uint8).reshape(6, 2, 2) * 10
LABELS = np.array([3, 5, 7, 5, 3, 3], np.uint8)
ARRAYS = {"x_train": IMAGES, "y_train": LABELS, "x_test": IMAGES[:3], "y_test": LABELS[:3]}
NAMES = ["train-images-idx3", "train-labels-idx1", "t10k-images-idx3", "t10k-labels-idx1"]


def idx(array):
    return bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes() + array.tobytes()


def write_folder(folder, *, suffix="", pack=bytes, separator="-"):
    folder.mkdir(parents=True, exist_ok=True)
    for name, array in zip(NAMES, ARRAYS.values(), strict=True):
        (folder / f"{name.replace('-idx', separator + 'idx')}-ubyte{suffix}").write_bytes(
            pack(idx(array))
        )


def assert_is_the_task(task, test_rows=2):
    rows = IMAGES.reshape(6, 4)[[0, 1, 3, 4, 5]].astype(float)
    assert task.x_train.dtype == task.y_train.dtype == np.float64
    assert_allclose(task.x_train, rows / np.linalg.norm(rows, axis=1, keepdims=True))
    assert task.y_train.tolist() == [1, -1, -1, 1, 1]
    assert task.x_test.shape == (test_rows, 4)
    assert task.y_test.tolist() == [1, -1][:test_rows]


@pytest.mark.parametrize("subfolder", [".", "raw", "MNIST/raw"])
@pytest.mark.parametrize(
    "style", [{}, {"suffix": ".gz", "pack": gzip.compress}, {"separator": "."}, {"suffix": ".gz"}]
)
def test_idx_folders(tmp_path, subfolder, style):
    write_folder(tmp_path / subfolder, **style)
    assert_is_the_task(load_task(tmp_path, classes=(3, 5)))


def test_npz_archives(tmp_path):
    np.savez(tmp_path / "keras.npz", **ARRAYS)
    np.savez_compressed(tmp_path / "plain.npz", X=IMAGES, Y=LABELS[:, None].astype(float))
    assert_is_the_task(load_task(str(tmp_path / "keras.npz")))
    assert_is_the_task(load_task(tmp_path / "plain.npz", classes=[3, 5]), test_rows=0)
    assert load_task(tmp_path / "keras.npz", classes=(5, 3)).y_train.tolist() == [-1, 1, 1, -1, -1]


def test_binary_data_needs_no_classes(tmp_path):
    np.savez(tmp_path / "binary.npz", x=IMAGES, y=LABELS == 3)
    assert load_task(tmp_path / "binary.npz").y_train.tolist() == [1, -1, -1, -1, 1, 1]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (idx(IMAGES)[:-1], "truncated.*Fetch it again"),
        (idx(IMAGES)[:6], "truncated"),
        (idx(IMAGES) + b"x", "damaged"),
        (gzip.compress(idx(IMAGES))[:-9], "truncated"),
        (b"<html>Not found</html>", "not an IDX file"),
        (b"", "not an IDX file"),
        (idx(LABELS), "swapped"),
        (idx(IMAGES[:5]), "one label"),
        (idx(IMAGES[:, :1]), "one data set"),
        (None, "has no train-images-idx3-ubyte"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_idx_files(tmp_path, content, message):
    write_folder(tmp_path)
    images = tmp_path / "train-images-idx3-ubyte"
    images.unlink() if content is None else images.write_bytes(content)
    with pytest.raises(ValueError, match=message):
        load_task(tmp_path)


@pytest.mark.parametrize(
    ("arrays", "classes", "message"),
    [
        ({"images": IMAGES}, None, "just x and y"),
        ({"x": IMAGES, "y": LABELS.astype(object)}, None, "never unpickled"),
        ({"x": IMAGES, "y": np.eye(6)}, None, "not one-hot"),
        ({"x": IMAGES * np.nan, "y": LABELS}, None, "NaN"),
        (ARRAYS, (3, 4), r"no training example of class 4.*\[3, 5, 7\]"),
        (ARRAYS, (3, 3), "two different labels"),
        (ARRAYS, 3, "two different labels"),
    ],
)
def test_bad_archives(tmp_path, arrays, classes, message):
    np.savez(tmp_path / "data.npz", **arrays)
    with pytest.raises(ValueError, match=message):
        load_task(tmp_path / "data.npz", classes=classes)


def test_files_that_are_not_archives(tmp_path):
    path = tmp_path / "data.npz"
    with pytest.raises(ValueError, match="does not exist"):
        load_task(path)
    np.savez(path, **ARRAYS)
    for content in (path.read_bytes()[:300], b"x,y\n1,2\n"):
        path.write_bytes(content)
        with pytest.raises(ValueError, match=r"not an .npz archive, or is truncated.*pandas"):
            load_task(path)


def test_real_mnist(mnist):
    task = load_task(mnist, classes=(3, 5))
    assert (task.x_train.shape, len(task.x_test), int((task.y_train > 0).sum())) == (
        (11552, 784),
        1902,
        6131,
    )


def write_named(folder, names, *, wrap=False):
    for name, array in zip(names, ARRAYS.values(), strict=True):
        path = folder / name / name if wrap else folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(idx(array))


def spelled(pattern, test="t10k"):
    return [pattern.format(name.replace("t10k", test)) for name in NAMES]


@pytest.mark.parametrize(
    ("subfolder", "names", "wrap"),
    [
        ("gzip", spelled("emnist-digits-{}-ubyte.gz", "test"), False),
        ("EMNIST/raw", spelled("emnist-digits-{}-ubyte", "test"), False),
        ("KMNIST/raw", spelled("{}-ubyte"), False),
        (".", spelled("{}-ubyte"), True),
        (".", spelled("{}-ubyte", "test"), False),
        ("EMNIST/raw/gzip", spelled("emnist-digits-{}-ubyte.gz", "test"), False),
        # Were the test files passed over, the task would have no test split, and no error.
        (".", spelled("{}-ubyte")[:2] + spelled("{}-ubyte (1).gz")[2:], False),
        (".", spelled("{}-ubyte")[:2] + spelled("{}_ubyte")[2:], False),
        (".", spelled("{}-ubyte", "T10K"), False),
    ],
)
def test_the_names_and_folders_of_mnists_relatives(tmp_path, subfolder, names, wrap):
    write_named(tmp_path / subfolder, names, wrap=wrap)
    (tmp_path / subfolder / f"._{names[0]}").write_bytes(b"what macOS adds to archives")
    assert_is_the_task(load_task(tmp_path))


def test_one_of_several_data_sets_is_chosen_by_a_file(tmp_path):
    write_named(tmp_path, spelled("emnist-digits-{}-ubyte", "test"))
    (tmp_path / "emnist-letters-train-images-idx3-ubyte").write_bytes(b"")
    with pytest.raises(ValueError, match=r"2 data sets.*emnist-digits-test-images.*emnist-letters"):
        load_task(tmp_path)
    assert_is_the_task(load_task(tmp_path / "emnist-digits-test-images-idx3-ubyte"))


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_a_flipped_bit_is_named_or_changes_nothing(tmp_path, save):
    path = tmp_path / "data.npz"
    save(path, **ARRAYS)
    intact, refused = path.read_bytes(), 0
    for place, byte in enumerate(intact):
        path.write_bytes(intact[:place] + bytes([byte ^ 1 << place % 8]) + intact[place + 1 :])
        try:
            task = load_task(path)
        except ValueError as error:
            refused += "damaged" in str(error) or "truncated" in str(error)
        else:
            assert_is_the_task(task)
    assert refused > len(intact) / 2


def test_damage_that_numpy_would_read_without_an_error(tmp_path):
    path = tmp_path / "data.npz"
    np.savez(path, x=np.ones((6, 900)), y=LABELS)
    path.write_bytes(path.read_bytes().replace(b"(6, 900)", b"(6, 100)"))
    with pytest.raises(ValueError, match="checksum"):
        load_task(path)

    np.savez(path, **ARRAYS)
    content = bytearray(path.read_bytes())
    content[content.rindex(b"y_train.npy") - 13] = 1  # its comment now holds the test split
    path.write_bytes(content)
    with pytest.raises(ValueError, match="list of arrays"):
        load_task(path)


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (np.array(["cat", "dog"]), ("cat", "dog")),
        (np.array([b"cat", b"dog"]), ("cat", b"dog")),
        (np.array(["1", "01"]), (1, "01")),
        (np.array([1, -1]), ("+1", "-1.0")),
        (np.array([0.1, 0.7], np.float32), (0.1, "0.7")),
        (np.array([False, True]), ("False", 1)),
    ],
)
def test_a_class_may_be_written_as_text(tmp_path, labels, classes):
    np.savez(tmp_path / "data.npz", x=np.eye(2), y=labels)
    assert load_task(tmp_path / "data.npz", classes=classes).y_train.tolist() == [1, -1]


@pytest.mark.parametrize("test_labels", [[1, 0], ["1", "-1"]])
def test_labels_coded_twice_are_refused(tmp_path, test_labels):
    arrays = {"x_train": np.eye(2), "y_train": [1, -1], "x_test": np.eye(2), "y_test": test_labels}
    np.savez(tmp_path / "data.npz", **arrays)
    with pytest.raises(ValueError, match=r"test split .* no example of class .*-1"):
        load_task(tmp_path / "data.npz", classes=(1, -1))


def test_a_test_split_of_one_class_gets_a_warning(tmp_path):
    np.savez(tmp_path / "data.npz", **ARRAYS | {"y_test": [3, 7, 3]})
    with pytest.warns(UserWarning, match="no example of class 5"):
        assert load_task(tmp_path / "data.npz").y_test.tolist() == [1, 1]
