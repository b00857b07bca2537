"""MLflow is set up through environment variables and loggers. A Python caller gets both back as they were."""

import logging
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

# Defaults only: the user's own settings win.
ENVIRONMENT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_DISABLE_AGENT_HINT": "true",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    # MLflow's retries would block for four minutes on a dead server.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "0",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "8",
    "PGCONNECT_TIMEOUT": "8",
}
# A pooled connection would go on writing to a SQLite file that has been moved or deleted.
SQLITE_ENVIRONMENT = {"MLFLOW_SQLALCHEMYSTORE_POOLCLASS": "NullPool"}
# A server may pass a whole file on to its own storage before it answers.
UPLOAD_ENVIRONMENT = {"MLFLOW_HTTP_REQUEST_TIMEOUT": "300"}
LOGGERS = ("mlflow", "alembic", "urllib3")

_in_use = threading.RLock()  # the environment is one for all threads


@contextmanager
def quiet_mlflow(environment: dict[str, str]) -> Iterator[None]:
    """In the block, MLflow is imported, prints nothing, sends no telemetry and gives up within seconds."""
    defaults = ENVIRONMENT | environment
    with _in_use, ExitStack() as undo:
        for name in defaults.keys() - os.environ.keys():
            os.environ[name] = defaults[name]
            undo.callback(os.environ.pop, name, None)

        import mlflow  # noqa: F401  (it sets its loggers' levels)

        if "MLFLOW_LOGGING_LEVEL" not in os.environ:
            for logger in map(logging.getLogger, LOGGERS):
                undo.callback(logger.setLevel, logger.level)
                logger.setLevel(logging.CRITICAL)  # its errors are raised too, and we explain those
        yield
