"""MLflow's web interface, on this machine's loopback address."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.client import HTTPConnection, HTTPException

from hetero_bench.base.errors import UserError
from hetero_bench.records.folders import ARTIFACTS
from hetero_bench.tracking.store import ENVIRONMENT, HOST, Store

START_SECONDS = 120
# Without these the server fetches a model catalogue from the internet and starts a pool of job runners.
SERVER_ENVIRONMENT = {"MLFLOW_MODEL_CATALOG_URI": "", "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}


def free_port(preferred: int) -> int:
    """`preferred` if nothing listens there, else any free port."""
    try:
        listener = socket.create_server((HOST, preferred))
    except OSError:
        listener = socket.create_server((HOST, 0))
    with listener:
        return listener.getsockname()[1]


@contextmanager
def serving(store: Store, port: int) -> Iterator[subprocess.Popen[bytes]]:
    """The server's process, once it answers. It ends with the block."""
    command = [sys.executable, "-m", "mlflow", "server", "--backend-store-uri", store.uri, "--workers", "1"]
    command += ["--host", HOST, "--port", str(port), "--artifacts-destination", (store.root / ARTIFACTS).as_uri()]
    log = store.output / "mlflow-ui.log"
    with log.open("wb") as output:
        server = subprocess.Popen(
            command,
            env=ENVIRONMENT | SERVER_ENVIRONMENT | dict(os.environ),
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    try:
        deadline = time.monotonic() + START_SECONDS
        while not _answers(port):
            if server.poll() is not None or time.monotonic() > deadline:
                raise UserError(f"The MLflow server did not start. Its reason is in {log}")
            time.sleep(0.2)
        yield server
    finally:
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGTERM)  # the group: MLflow starts its web server as a child
        server.wait()


def _answers(port: int) -> bool:
    connection = HTTPConnection(HOST, port, timeout=5)
    try:
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    except (OSError, HTTPException):
        return False
    finally:
        connection.close()
