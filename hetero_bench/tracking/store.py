"""Opening the MLflow store: a server, or a SQLite file that concurrent and killed jobs cannot spoil."""

import logging
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote, urlsplit

from filelock import FileLock

from hetero_bench.base.errors import UserError
from hetero_bench.base.files import atomically
from hetero_bench.base.interrupts import deferring_interrupts
from hetero_bench.records.folders import ARTIFACTS
from hetero_bench.tracking import view

if TYPE_CHECKING:
    from mlflow import MlflowClient

SQLITE = "sqlite:///"
HOST = "127.0.0.1"
LOCK_SECONDS = 300

# Defaults only: the user's own settings win. MLflow's retries would block for four minutes on a dead server.
ENVIRONMENT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "0",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "8",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_LOGGING_LEVEL": "ERROR",
}


@dataclass(frozen=True)
class Store:
    uri: str
    output: Path

    @classmethod
    def of(cls, output: Path) -> "Store":
        return cls(os.environ.get("MLFLOW_TRACKING_URI") or _sqlite_uri(output / "mlflow.db"), output)

    @property
    def file(self) -> Path | None:
        """The SQLite file, if the store is one."""
        if not self.uri.startswith(SQLITE):
            return None
        return Path(unquote(self.uri.removeprefix(SQLITE).partition("?")[0])).absolute()

    @property
    def root(self) -> Path:
        """The folder that holds the artifacts of a store without a server."""
        return self.file.parent if self.file else self.output

    @property
    def is_http(self) -> bool:
        return self.uri.startswith(("http://", "https://"))

    @property
    def location(self) -> str:
        """Where the store is, without any password."""
        parts = urlsplit(self.uri)
        return str(self.file or self.uri.replace(parts.netloc, parts.netloc.rpartition("@")[2], 1))

    @cached_property
    def client(self) -> "MlflowClient":
        for name, value in ENVIRONMENT.items():
            os.environ.setdefault(name, value)
        logging.getLogger("urllib3").setLevel(logging.ERROR)
        from mlflow import MlflowClient

        with self.exclusive():
            if self.file and not self.file.exists():
                _create_database(self.file)
            return MlflowClient(self.uri)

    def experiment_id(self, name: str) -> str:
        """The experiment of that name, created if there is none."""
        from mlflow.exceptions import MlflowException

        client = self.client
        experiment = client.get_experiment_by_name(name)
        if experiment is None:
            # Without a location, a database store puts artifacts in the working directory.
            served = self.is_http or self.uri.startswith("databricks")
            try:
                return client.create_experiment(
                    name, None if served else (self.root / ARTIFACTS).as_uri(), {view.TAG: view.STATE}
                )
            except MlflowException:
                if (experiment := client.get_experiment_by_name(name)) is None:  # else another job won the race
                    raise
        if experiment.lifecycle_stage == "deleted":
            raise RuntimeError(f"the experiment '{name}' is deleted; restore it or set mlflow.experiment")
        return experiment.experiment_id

    def table_of(self, name: str) -> tuple[str, bool]:
        """The experiment of that name if there is one, else the newest; and whether it has our view."""
        experiment = self.client.get_experiment_by_name(name)
        if experiment is None or experiment.lifecycle_stage != "active":
            experiment = self.client.search_experiments(max_results=1, order_by=["creation_time DESC"])[0]
        return experiment.experiment_id, view.TAG in experiment.tags

    def link(self, port: int, experiment_id: str, run_id: str | None = None) -> str:
        """To a run or the runs table. Without `workflowType`, MLflow opens its view for language models."""
        server = self.location.rstrip("/") if self.is_http else f"http://{HOST}:{port}"
        page = f"runs/{run_id}" if run_id else "runs"
        return f"{server}/#/experiments/{experiment_id}/{page}?workflowType=machine_learning"

    @contextmanager
    def explained(self) -> Iterator[None]:
        """For commands that cannot do without the store."""
        try:
            yield
        except Exception as error:
            raise UserError(
                f"MLflow at {self.location} failed: {self.explain(error)}. The results are safe in their "
                "folders: correct the store or MLFLOW_TRACKING_URI, then run `hetero-bench sync`."
            ) from error

    def explain(self, error: Exception) -> str:
        """One line on a failure of MLflow, whose own messages run to pages and may hold the password."""
        text = str(error).replace(self.uri, self.location).strip()
        if self.is_http and "failed with" in text and "error code" not in text:
            return "the server does not answer"
        return text.splitlines()[0][:200].rstrip(".") if text else type(error).__name__

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """One writer at a time in a SQLite file. A server looks after itself.

        A query that is interrupted halfway keeps the file locked, so Ctrl-C waits for the end of the block.
        """
        if self.file is None:
            yield
            return
        with FileLock(f"{self.file}.lock", timeout=LOCK_SECONDS, is_singleton=True), deferring_interrupts():
            yield


def _sqlite_uri(path: Path) -> str:
    return SQLITE + "".join(quote(letter) if letter in "%?#" else letter for letter in path.as_posix())


def _create_database(path: Path) -> None:
    """Built elsewhere and moved into place: one that is killed halfway through its creation never opens."""
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    with tempfile.TemporaryDirectory() as folder, atomically(path) as scratch:
        draft = Path(folder, path.name)
        SqlAlchemyStore(_sqlite_uri(draft), (path.parent / ARTIFACTS).as_uri()).engine.dispose()
        shutil.copyfile(draft, scratch)
