import getpass
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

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
    try:
        listener = socket.create_server((HOST, preferred))
    except OSError:
        listener = socket.create_server((HOST, 0))
    with listener:
        return listener.getsockname()[1]


def tunnel(port: int) -> str | None:
    """Return the command that brings the port to the user's own computer, if this is a remote session."""
    if not (connection := os.environ.get("SSH_CONNECTION")):
        return None
    *_, address, ssh_port = connection.split()
    command, user = f"ssh -L {port}:{HOST}:{port} -N", getpass.getuser()
    if node := os.environ.get("SLURMD_NODENAME"):  # a job inherits the connection to its login node
        login = f"[{address}]" if ":" in address else address
        return f"{command} -J {user}@{login}:{ssh_port} {user}@{node}"
    return f"{command} -p {ssh_port} {user}@{address}"


@contextmanager
def serving(store: Store, port: int) -> Iterator[subprocess.Popen[bytes]]:
    """Yield the server's process, once it answers. It ends with the block."""
    command = [sys.executable, "-m", "mlflow", "server", "--workers", "1"]
    command += ["--host", HOST, "--port", str(port), "--artifacts-destination", (store.root / ARTIFACTS).as_uri()]
    secret = {"MLFLOW_BACKEND_STORE_URI": store.uri}  # every user of the machine can read a command line
    log = store.output / LOG
    with (
        log.open("wb") as output,
        subprocess.Popen(
            TETHER + command,
            env=ENVIRONMENT | SERVER_ENVIRONMENT | dict(os.environ) | secret,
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
    """The server listens only once its application has started."""
    with socket.socket() as client:
        return client.connect_ex((HOST, port)) == 0
