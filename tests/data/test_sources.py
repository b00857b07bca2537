"""Downloads, from a server on loopback."""

import hashlib
import socket
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from hetero_bench.base.errors import UserError
from hetero_bench.data import downloads, sources
from hetero_bench.data.sources import DataFolder, matches

NAME, CONTENT = "heterophilous-graphs/data/minesweeper.npz", bytes(range(256)) * 400
POKEC = "non-homophily-drive/pokec.mat"  # which has two copies
UNPINNED, LARGE = "graphland/web-fraud.zip", bytes(range(251)) * 4000


class Upstream(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        self.server.agents.append(self.headers["User-Agent"])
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


class Ranges(Upstream):
    """Sends at most the next of `server.cuts` bytes, and all of them once there is no cut left."""

    def do_GET(self):
        server, asked = self.server, self.headers.get("Range")
        server.requests.append(asked)
        tag = f'"{hash(server.body)}"'
        start = int(asked[6:-1]) if asked and self.headers.get("If-Range", tag) == tag else 0
        self.send_response(416 if start >= len(server.body) else 206 if start else 200)
        self.send_header("ETag", tag)
        self.send_header("Content-Length", str(len(server.body) - start))
        self.end_headers()
        self.wfile.write(memoryview(server.body)[start:][: server.cuts.pop(0) if server.cuts else None])


@pytest.fixture
def ranges(upstream):
    upstream.RequestHandlerClass, upstream.body, upstream.cuts = Ranges, LARGE, []
    return upstream


def files_in(folder):
    return [path.name for path in folder.rglob("*") if path.is_file()]


@pytest.fixture
def upstream(monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Upstream) as server:
        server.status, server.body, server.requests = 200, CONTENT, []
        server.refusals, server.times, server.agents = [], [], []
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
    assert f"save {sources.urls_of(NAME)[0]} as {tmp_path / NAME}" in str(caught.value)
    assert not files_in(tmp_path)


def test_a_broken_transfer_goes_on_where_it_stopped(ranges, tmp_path):
    ranges.cuts, heard = [4 * downloads.PIECE, 8 * downloads.PIECE], []
    folder = DataFolder(tmp_path, lambda _: nullcontext(lambda *numbers: heard.append(numbers)))
    assert folder.verified(UNPINNED).read_bytes() == LARGE
    assert ranges.requests == [None, f"bytes={4 * downloads.PIECE}-", f"bytes={12 * downloads.PIECE}-"]
    assert heard == sorted(heard)
    assert (heard[0], heard[-1]) == ((downloads.PIECE, len(LARGE)), (len(LARGE), len(LARGE)))
    assert files_in(tmp_path) == ["web-fraud.zip"]


@pytest.mark.parametrize("later", ["the same", "another version", "no ranges", "shorter"])
def test_the_next_command_goes_on_unless_the_server_cannot(ranges, tmp_path, later):
    ranges.cuts = [5 * downloads.PIECE, 0]
    with pytest.raises(UserError, match=r"cut off\. Try again to go on after the 0\.3 MB that arrived, or save"):
        DataFolder(tmp_path).verified(UNPINNED)
    assert not (tmp_path / UNPINNED).exists()
    if later != "the same":
        ranges.body = CONTENT[::-1]
    if later == "no ranges":
        ranges.RequestHandlerClass = Upstream
    if later == "shorter":
        (tmp_path / f"{UNPINNED}.tag").unlink()
    assert DataFolder(tmp_path).verified(UNPINNED).read_bytes() == ranges.body
    assert later != "the same" or ranges.requests[2:] == [f"bytes={5 * downloads.PIECE}-"]
    assert files_in(tmp_path) == ["web-fraud.zip"]


def test_a_large_file_is_never_held_in_memory(ranges, tmp_path, monkeypatch):
    DataFolder(tmp_path).verified(UNPINNED)  # for the imports
    ranges.body = 20 * LARGE
    monkeypatch.setitem(sources.checksums(), NAME, sources.checksum_of(ranges.body, "git-blob"))
    tracemalloc.start()
    try:
        DataFolder(tmp_path).verified(NAME)
        assert tracemalloc.get_traced_memory()[1] < len(ranges.body) / 10
    finally:
        tracemalloc.stop()


def test_jobs_that_need_one_file_at_once_download_it_once(ranges, tmp_path):
    with ThreadPoolExecutor(3) as jobs:
        assert list(jobs.map(DataFolder(tmp_path).read, [UNPINNED] * 3)) == [LARGE] * 3
    assert len(ranges.requests) == 1


def test_a_web_page_is_not_taken_for_the_file(upstream, tmp_path):
    upstream.refusals = [(200, {"Content-Type": "text/html; charset=utf-8"})]
    with pytest.raises(UserError, match="a web page in its place"):
        DataFolder(tmp_path).verified("non-homophily-drive/snap_patents.mat")
    assert upstream.requests == ["/download?confirm=t&id=1ldh23TSY1PwXia6dU0MYcpyEgX-w3Hia"]
    assert not files_in(tmp_path)


def test_a_request_names_this_program(upstream, tmp_path):
    DataFolder(tmp_path).verified(UNPINNED)
    assert upstream.agents == ["hetero-bench"]


@pytest.mark.parametrize("refusal", [(404, {}), (200, {"Content-Type": "text/html"})], ids=["gone", "a web page"])
def test_the_second_copy_stands_in_for_the_first(upstream, tmp_path, refusal):
    upstream.refusals = [refusal]
    assert DataFolder(tmp_path).read(POKEC) == CONTENT
    assert [path.partition("id=")[2][:5] for path in upstream.requests] == ["1dNs5", "1575Q"]
    assert files_in(tmp_path) == ["pokec.mat"]


def test_each_copys_failure_is_told(upstream, tmp_path):
    upstream.refusals = [(404, {}), (403, {})]
    with pytest.raises(UserError, match=r"404.*403"):
        DataFolder(tmp_path).read(POKEC)


def test_one_copy_never_goes_on_from_the_bytes_of_another(ranges, tmp_path):
    ranges.cuts = [5 * downloads.PIECE, 0, 2 * downloads.PIECE]
    assert DataFolder(tmp_path).read(POKEC) == LARGE
    assert ranges.requests == [None, f"bytes={5 * downloads.PIECE}-", None, f"bytes={2 * downloads.PIECE}-"]
    assert files_in(tmp_path) == ["pokec.mat"]


def test_a_busy_server_is_asked_again_when_it_says(upstream, tmp_path, monkeypatch):
    monkeypatch.setattr(downloads, "BACKOFF_SECONDS", 0.01)
    upstream.refusals = [(429, {"Retry-After": "1"}), (503, {}), (502, {})]
    assert DataFolder(tmp_path).read(NAME) == CONTENT
    assert len(upstream.requests) == 4
    assert upstream.times[1] - upstream.times[0] >= 1


def test_a_server_that_stays_busy_is_given_up(upstream, tmp_path, monkeypatch):
    monkeypatch.setattr(downloads, "BACKOFF_SECONDS", 0)
    upstream.status = 503
    with pytest.raises(UserError, match="answered 503"):
        DataFolder(tmp_path).read(NAME)
    assert len(upstream.requests) == 1 + downloads.RETRIES


def test_a_download_without_a_network_fails_with_a_message(upstream, tmp_path, monkeypatch):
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


def test_the_download_command_provides_a_data_sets_files(upstream, cli):
    one = cli("download", "dataset=minesweeper", "paths.data=data")
    assert f"Downloading {NAME}" in one.err
    assert (cli.cwd / "data" / NAME).read_bytes() == CONTENT

    everything = cli("download", "paths.data=data", code=1)  # the server has the right bytes for one file only
    assert "minesweeper: 1 file verified" in everything.out
    assert "error: Still missing: actor, amazon_ratings," in everything.err
    assert not [path for path in upstream.requests if path.endswith((".zip", ".mat", ".npy", ".csv")) or "?" in path]
    assert not cli.output.exists()

    unpinned = cli("download", "dataset=web_fraud", "paths.data=data", code=1)
    assert "web-fraud.zip is not the published file" in unpinned.err
