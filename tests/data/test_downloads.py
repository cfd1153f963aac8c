"""Downloads, against a mock on the loopback address."""

import hashlib
import os
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from sortweave import data
from sortweave.data import _cifar, _downloads, _mnist
from sortweave.data._downloads import Download

BAD = ["forbidden", "page", "cut", "dropped"]


@pytest.fixture
def mirrors(monkeypatch, mnist_files, cifar100_archive):
    """Points the data sets at the named mirrors, and returns the list of requested paths."""
    files = {**mnist_files, "cifar-100-binary.tar.gz": cifar100_archive}
    requested = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requested.append(self.path)
            _, mirror, name = self.path.split("/")
            whole = files[name]
            body = {"page": b"<html></html>", "cut": whole[:9], "dropped": whole[:9]}.get(
                mirror, whole
            )
            busy = 503 if requested.count(self.path) == 1 else 200
            self.send_response({"forbidden": 403, "moved": 301, "busy": busy}.get(mirror, 200))
            self.send_header("Location", f"/good/{name}")
            self.send_header("Content-Length", len(whole if mirror == "dropped" else body))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    def use(*names):
        addresses = [f"http://127.0.0.1:{server.server_port}/{name}/" for name in names]
        for sources, key in [(_mnist.SOURCES, "mnist"), (_cifar.SOURCES, "cifar100")]:
            sums = {name: hashlib.sha256(files[name]).hexdigest() for name in sources[key].sha256}
            monkeypatch.setitem(sources, key, Download(addresses, sums))
        return requested

    monkeypatch.setattr(_downloads, "_PAUSES_SECONDS", (0,))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield use
        server.shutdown()


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_bad_mirrors_are_passed_over_and_the_good_files_are_kept(mirrors, data_root, mnist_files):
    requested = mirrors(*BAD, "good")
    assert len(data.load("mnist").train.y) == 6
    assert [path.split("/")[1] for path in requested] == [*BAD, "dropped", "good"] * 4
    assert files_in(data_root) == mnist_files
    data.load("mnist")
    assert len(requested) == 24


def test_nothing_bad_is_cached_and_the_message_says_what_to_put_where(mirrors, data_root):
    mirrors(*BAD)
    with pytest.raises(ValueError, match=r"answered 403.*wrong checksum") as caught:
        data.load("mnist")
    for words in ("t10k-labels-idx1-ubyte.gz", str(data_root / "mnist"), "SORTWEAVE_DATA"):
        assert words in str(caught.value)
    assert not files_in(data_root)


def test_an_archive_is_followed_through_a_redirect_and_unpacked(mirrors):
    mirrors("moved")
    assert data.load("cifar100").test.y.tolist() == [77]


def test_a_passing_fault_is_retried_and_others_may_read_the_file(mirrors, data_root, capsys):
    requested, umask = mirrors("busy"), os.umask(0o002)
    try:
        data.load("mnist")
    finally:
        os.umask(umask)
    assert len(requested) == 8
    assert {path.stat().st_mode & 0o777 for path in data_root.rglob("*.gz")} == {0o664}
    assert re.search(r"(\d+)/\1 bytes", capsys.readouterr().err)


def test_downloads_can_be_turned_off(mirrors):
    requested = mirrors("good")
    with pytest.raises(ValueError, match=r"cifar-100-binary\.tar\.gz.*turned off"):
        data.load("cifar100", download=False)
    assert not requested


def test_with_no_connection_the_message_names_the_files():
    with pytest.raises(ValueError, match=r"Expected cifar-10-binary\.tar\.gz in .* Copy the files"):
        data.load("cifar10")
