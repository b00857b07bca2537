"""MLflow's web interface, on this machine's loopback address."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPConnection, HTTPException

from hetero_bench.base.errors import UserError
from hetero_bench.records.folders import ARTIFACTS
from hetero_bench.tracking.quiet import ENVIRONMENT
from hetero_bench.tracking.store import HOST, Store

START_SECONDS = 120
LOG = "mlflow-ui.log"
# Without these the server fetches a model catalogue from the internet and starts a pool of job runners.
SERVER_ENVIRONMENT = {"MLFLOW_MODEL_CATALOG_URI": "", "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
# Runs a command beside a watcher, which kills their process group when standard input closes. The system closes
# that however this process ends. It takes the group, since MLflow starts its web server as a child.
TETHER = ["sh", "-c", 'exec 3<&0; (read -r line <&3; kill -s KILL 0) & exec "$@"', "sh"]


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
    log = store.output / LOG
    with (
        log.open("wb") as output,
        subprocess.Popen(
            TETHER + command,
            env=ENVIRONMENT | SERVER_ENVIRONMENT | dict(os.environ),
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        ) as server,
    ):
        deadline = time.monotonic() + START_SECONDS
        while not _answers(port):
            if server.poll() is not None or time.monotonic() > deadline:
                raise UserError(f"The MLflow server did not start. Its reason is in {log}")
            time.sleep(0.2)
        yield server


def _answers(port: int) -> bool:
    connection = HTTPConnection(HOST, port, timeout=5)
    try:
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    except (OSError, HTTPException):
        return False
    finally:
        connection.close()
