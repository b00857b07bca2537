"""Downloads, from a server on loopback."""

import hashlib
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from hetero_bench.base.errors import UserError
from hetero_bench.data import sources
from hetero_bench.data.sources import DataFolder, matches

NAME, CONTENT = "heterophilous-graphs/data/minesweeper.npz", bytes(range(256)) * 400


class Upstream(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        self.server.times.append(time.monotonic())
        status, headers = self.server.refusals.pop(0) if self.server.refusals else (self.server.status, {})
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()
        self.wfile.write(self.server.body)

    def log_message(self, *_):
        pass


@pytest.fixture
def upstream(monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Upstream) as server:
        server.status, server.body, server.requests = 200, CONTENT, []
        server.refusals, server.times = [], []
        for source in sources.SOURCES:
            monkeypatch.setitem(sources.SOURCES, source, f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setitem(sources.checksums(), NAME, f"sha256:{hashlib.sha256(CONTENT).hexdigest()}")
        monkeypatch.delenv("HETERO_BENCH_OFFLINE")
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_a_missing_file_is_downloaded_once(upstream, tmp_path):
    assert [DataFolder(tmp_path).read(NAME) for _ in range(2)] == [CONTENT] * 2
    assert upstream.requests == ["/data/minesweeper.npz"]


@pytest.mark.parametrize(
    ("status", "body", "cause"),
    [(200, CONTENT[:5000], "cut off"), (200, CONTENT[::-1], "corrupt"), (404, CONTENT, "answered 404")],
    ids=["cut off", "corrupt", "gone"],
)
def test_a_failed_download_leaves_nothing_and_says_which_file_goes_where(upstream, tmp_path, status, body, cause):
    upstream.status, upstream.body = status, body
    with pytest.raises(UserError, match=cause) as caught:
        DataFolder(tmp_path).read(NAME)
    assert f"save {sources.url_of(NAME)} as {tmp_path / NAME}" in str(caught.value)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_a_busy_server_is_asked_again_when_it_says(upstream, tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "BACKOFF_SECONDS", 0.01)
    upstream.refusals = [(429, {"Retry-After": "1"}), (503, {}), (502, {})]
    assert DataFolder(tmp_path).read(NAME) == CONTENT
    assert len(upstream.requests) == 4
    assert upstream.times[1] - upstream.times[0] >= 1


def test_a_server_that_stays_busy_is_given_up(upstream, tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "BACKOFF_SECONDS", 0)
    upstream.status = 503
    with pytest.raises(UserError, match="answered 503"):
        DataFolder(tmp_path).read(NAME)
    assert len(upstream.requests) == 1 + sources.RETRIES


def test_no_network(upstream, tmp_path, monkeypatch):
    with socket.socket() as deaf:  # bound, but not listening
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setitem(sources.SOURCES, "heterophilous-graphs", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        with pytest.raises(UserError, match="cannot be reached"):
            DataFolder(tmp_path).read(NAME)


def test_offline_forbids_the_request(upstream, tmp_path, monkeypatch):
    monkeypatch.setenv("HETERO_BENCH_OFFLINE", "1")
    with pytest.raises(UserError, match="hetero-bench download"):
        DataFolder(tmp_path).read(NAME)
    assert not upstream.requests


def test_a_changed_file_is_refused_and_kept(upstream, tmp_path):
    DataFolder(tmp_path).read(NAME)
    (tmp_path / NAME).write_bytes(b"mine")
    with pytest.raises(UserError, match="corrupt or another version"):
        DataFolder(tmp_path).read(NAME)
    assert (tmp_path / NAME).read_bytes() == b"mine"


def test_a_git_blob_checksum_is_what_git_prints():
    checksum = "git-blob:ce013625030ba8dba906f756967f9e9ca394464a"
    assert matches(b"hello\n", checksum)
    assert not matches(b"hello", checksum)


def test_the_download_command(upstream, cli):
    one = cli("download", "dataset=minesweeper", "paths.data=data")
    assert f"Downloading {NAME}" in one.err
    assert (cli.cwd / "data" / NAME).read_bytes() == CONTENT

    everything = cli("download", "paths.data=data", code=1)  # the server has the right bytes for one file only
    assert "minesweeper: 1 file verified" in everything.out
    assert "error: Still missing: actor, amazon_ratings," in everything.err
    assert not cli.output.exists()
