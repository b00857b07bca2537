"""Stores that are moved, outdated, unreachable or shared."""

import os
import shutil
import socket
import sqlite3
import ssl
import subprocess
import tarfile
import tempfile
import threading
import time
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from hetero_bench.tracking.server import free_port
from tests.conftest import lacking
from tests.release.d734159.commands import ARCHIVE
from tests.running import TINY, UNTRACKED


def files_under(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


def artifacts(folder):
    """For each job's run in that folder's store, the files at the path that MLflow has on record."""
    with closing(sqlite3.connect(folder / "mlflow.db")) as database:
        rows = database.execute("SELECT artifact_uri FROM runs JOIN tags USING (run_uuid) WHERE key = 'folder'")
        uris = [uri for (uri,) in rows]
    assert all(uri.startswith(f"{folder.as_uri()}/") for uri in uris)
    return [{path.name for path in (folder / uri.removeprefix(f"{folder.as_uri()}/")).iterdir()} for uri in uris]


@pytest.mark.slow
def test_a_copied_then_moved_folder_keeps_its_artifacts_and_leaves_the_old_path_alone(cli):
    cli(*TINY)
    copy = shutil.copytree(cli.output, cli.cwd / "my cöpy")
    original = files_under(cli.output)
    cli(*TINY, "seed=1", f"paths.output={copy}")
    assert files_under(cli.output) == original

    moved = copy.rename(cli.cwd / "moved")
    cli(*UNTRACKED, "seed=2", "paths.output=moved")
    assert "Imported 1 result" in cli("sync", "paths.output=moved").out
    assert not copy.exists()
    assert ["result.json" in names for names in artifacts(moved)] == [True] * 3
    assert all(Path(run.data.tags["folder"]).parent == moved for run in cli.runs(f"sqlite:///{moved}/mlflow.db"))


def test_the_releases_store_shows_its_artifacts_here_and_its_dead_run_ends(cli):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(cli.cwd, filter="data")
    assert "Marked 1 run as killed" in cli("sync").err
    assert ["result.json" in names for names in artifacts(cli.output)] == [True] * len(cli.folders())
    assert "RUNNING" not in {run.info.status for run in cli.runs()}


@pytest.mark.slow
def test_an_older_schema_is_upgraded_and_the_old_file_kept(cli):
    from alembic import command
    from mlflow.store.db.utils import _get_alembic_config

    cli(*TINY, "paths.output=before")
    (cli.cwd / "before").rename(cli.output)  # a path that this process's MLflow has not opened yet
    store = cli.output / "mlflow.db"
    command.downgrade(_get_alembic_config(f"sqlite:///{store}"), "-3")
    old = store.read_bytes()
    assert "Upgraded" in cli(*TINY, "seed=1").err
    assert [run.info.status for run in cli.runs()] == ["FINISHED"] * 2
    assert [path.read_bytes() == old for path in cli.output.glob("mlflow.db.*.bak")] == [True]

    with closing(sqlite3.connect(store)) as database, database:
        database.execute("UPDATE alembic_version SET version_num = 'f00d'")
    newer = store.read_bytes()
    assert "a newer MLflow wrote it" in cli.error("sync")
    assert store.read_bytes() == newer


def test_an_untrusted_certificate_is_named(cli, monkeypatch):
    openssl = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -keyout key.pem -out certificate.pem"
    subprocess.run(openssl.split(), check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("certificate.pem", "key.pem")
    with HTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"https://127.0.0.1:{server.server_port}")
        job = cli(*TINY)
        server.shutdown()
    assert "its certificate is not trusted (self-signed certificate)" in job.out


def test_a_dead_database_server_costs_seconds(cli, monkeypatch):
    cli(*UNTRACKED)
    with socket.socket() as deaf:  # bound, but not listening
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"postgresql+psycopg://me:secret@127.0.0.1:{deaf.getsockname()[1]}/x")
        started = time.monotonic()
        message = cli.error("sync")
    assert time.monotonic() - started < 50  # MLflow alone retries for over 100 s
    assert "Connection refused" in message
    assert "secret" not in message


@pytest.fixture
def postgres(pytestconfig):
    """The address of an empty database."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
    if programs is None:
        lacking(pytestconfig, "postgres", "needs Debian's postgresql")
    user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
    port = free_port(0)
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [programs / program, "-D", folder, *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "--username=me", "--auth=trust", "--no-sync", "--encoding=UTF8")
        run("pg_ctl", "start", "-o", f"-F -h 127.0.0.1 -p {port} -k {folder}")
        yield f"postgresql+psycopg://me@127.0.0.1:{port}/postgres"
        run("pg_ctl", "stop", "-m", "immediate")


@pytest.mark.slow
def test_two_first_jobs_on_an_empty_database_both_log(cli, postgres):
    for process in [cli.start(*TINY, f"seed={seed}", MLFLOW_TRACKING_URI=postgres) for seed in range(2)]:
        assert "not logged" not in cli.finish(process)
    assert [run.info.status for run in cli.runs(postgres)] == ["FINISHED"] * 2
