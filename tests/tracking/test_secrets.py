"""No secret of a store's URI is printed or stored."""

import socket

import pytest

from hetero_bench.tracking.store import Store
from tests.running import TINY


@pytest.mark.parametrize(
    ("uri", "quoted"),
    [
        ("postgresql://me:hunter2@db/runs", "password hunter2 is wrong"),
        ("postgresql://me@db/runs?sslmode=require&password=hunter2", "bad option 'password=hunter2'"),
        ("postgresql://db/runs?sslpassword=x%20hunter2", "x hunter2"),
        ("postgresql://db/runs?password=x@hunter2", "x@hunter2"),
        ("postgresql://me:x@hunter2@db/runs", "unknown host 'hunter2@db'"),
        ("postgresql://me:hunter2/x#y@db/runs", "invalid port 'hunter2'"),
        ("postgresql://me:hunter2?x@db/runs", "hunter2?x"),
        ("mssql+pyodbc:///?odbc_connect=UID%3Dme%3BPWD%3Dhunter2%3BSERVER%3Ddb", "UID=me;PWD=hunter2;SERVER=db"),
        ("https://hunter2@db/", "403 for url: https://hunter2@db/api/2.0"),
        ("https://db/?access_token=hunter2", "GET /?access_token=hunter2"),
        ("sqlite:////runs.db?key=hunter2", "hunter2"),
    ],
)
def test_neither_a_location_nor_a_librarys_error_shows_the_secret(tmp_path, uri, quoted):
    store = Store(uri, tmp_path)
    shown = store.location, store.link(5000, "1", "a"), store.explain(OSError(f"{uri} failed: {quoted}"))
    assert "hunter2" not in " ".join(shown)
    assert "failed" in shown[2]


def test_a_job_prints_and_stores_no_password(cli, monkeypatch):
    with socket.socket() as deaf:  # bound, but not listening
        deaf.bind(("127.0.0.1", 0))
        place = f"postgresql+psycopg://127.0.0.1:{deaf.getsockname()[1]}/runs"
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"{place}?user=me&password=hunter2")
        job = cli(*TINY)
        said = job.out + job.err + cli.error("sync")
    assert place in said
    assert "hunter2" not in said
    assert [path for path in cli.cwd.rglob("*") if path.is_file() and b"hunter2" in path.read_bytes()] == []
