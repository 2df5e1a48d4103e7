"""Every request here goes to a server that the test starts on loopback."""

import functools
import gzip
import hashlib
import http.server
import threading
import types

import numpy as np
import pytest
from typer.testing import CliRunner

import ntk_consistency as ntk
from ntk_consistency._cli import app
from ntk_consistency.data._idx import STEMS
from ntk_consistency.experiments import _download, download_mnist

NAMES = sorted(f"{stem}.gz" for stem in STEMS.values())


def idx(array):
    shape = b"".join(size.to_bytes(4) for size in array.shape)
    return bytes([0, 0, 8, array.ndim]) + shape + array.astype(np.uint8).tobytes()


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serves a tiny data set, whose hashes stand in for MNIST's."""
    folder, requests = tmp_path / "served", []
    folder.mkdir()
    images, labels = idx(np.arange(1, 17).reshape(4, 2, 2)), idx(np.array([3, 5, 3, 5]))
    for key, stem in STEMS.items():
        content = images if key.startswith("x") else labels
        (folder / f"{stem}.gz").write_bytes(gzip.compress(content))
        monkeypatch.setitem(_download.SHA256, key, hashlib.sha256(content).hexdigest())

    class Handler(http.server.SimpleHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path[1:])
            super().do_GET()

        def log_message(self, *arguments):
            pass

    handler = functools.partial(Handler, directory=folder)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as httpd:
        monkeypatch.setattr(_download, "MIRROR", f"http://127.0.0.1:{httpd.server_port}/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        thread = threading.Thread(target=httpd.serve_forever, args=(0.01,))
        thread.start()
        yield types.SimpleNamespace(folder=folder, requests=requests)
        httpd.shutdown()
        thread.join()


def test_fetches_only_what_is_missing(server, tmp_path):
    folder = download_mnist(tmp_path / "new" / "mnist")
    assert sorted(server.requests) == sorted(path.name for path in folder.iterdir()) == NAMES
    assert ntk.data.load_task(folder, classes=(3, 5)).y_test.tolist() == [1, -1, 1, -1]

    packed = folder / NAMES[0]
    packed.with_suffix("").write_bytes(gzip.decompress(packed.read_bytes()))
    packed.unlink()
    (folder / NAMES[1]).unlink()
    download_mnist(folder)
    assert server.requests[4:] == [NAMES[1]]


@pytest.mark.parametrize("fault", ["other bytes", "truncated", "a web page", "absent"])
def test_a_bad_file_is_not_kept(server, tmp_path, fault):
    served = server.folder / "train-images-idx3-ubyte.gz"
    contents = {
        "other bytes": gzip.compress(b"other"),
        "truncated": served.read_bytes()[:-12],
        "a web page": b"<html>Sign in</html>",
    }
    served.write_bytes(contents[fault]) if fault in contents else served.unlink()
    with pytest.raises(OSError, match="SHA-256" if fault in contents else "404"):
        download_mnist(tmp_path / "mnist")
    assert not list((tmp_path / "mnist").iterdir())


def test_someone_elses_file_is_never_replaced(server, tmp_path):
    (tmp_path / NAMES[2]).write_bytes(b"Fashion-MNIST has the same names")
    with pytest.raises(ValueError, match="not MNIST's"):
        download_mnist(tmp_path)
    assert (tmp_path / NAMES[2]).read_bytes().startswith(b"Fashion")
    assert not server.requests


def test_the_command_fetches_only_with_the_flag(server, tmp_path):
    command = ["mnist", "--data", str(tmp_path / "mnist"), "--classes", "3", "7"]
    refused = CliRunner().invoke(app, command)
    assert (refused.exit_code, server.requests) == (2, [])
    assert "--download" in refused.stderr
    fetched = CliRunner().invoke(app, [*command, "--download"])
    assert sorted(server.requests) == NAMES
    assert "no training example of class 7" in fetched.stderr  # so it read what it fetched


def test_the_hashes_are_mnists(mnist):
    for key, stem in STEMS.items():
        unpacked = gzip.decompress((mnist / f"{stem}.gz").read_bytes())
        assert hashlib.sha256(unpacked).hexdigest() == _download.SHA256[key]
