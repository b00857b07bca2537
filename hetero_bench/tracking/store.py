"""The MLflow store is a server, or a SQLite file that concurrent and killed jobs cannot spoil."""

import os
import re
import secrets
import ssl
import textwrap
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, unquote_plus

from hetero_bench.base.errors import MachineError
from hetero_bench.base.files import write_text
from hetero_bench.base.interrupts import deferring_interrupts
from hetero_bench.base.leases import file_lock
from hetero_bench.records.folders import ARTIFACTS
from hetero_bench.tracking import database, view
from hetero_bench.tracking.quiet import SQLITE_ENVIRONMENT, quiet_mlflow
from hetero_bench.training.scoring.scores import SCORES

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Experiment, Run

DEFAULT_FILE = "mlflow.db"
OWNER_FILE = ".mlflow-owner"
HOST = "127.0.0.1"
LOCK_SECONDS = 300
SQL_SERVERS = ("postgresql", "mysql", "mssql")
WORD = re.compile(r"\w+")
JOBS_VIEW = view.TAG_PREFIX + view.JOBS


class DeletedExperimentError(Exception):
    """`sync` leaves such an experiment's results out, and goes on."""


class Store:
    """Use its client only within `exclusive`."""

    def __init__(self, uri: str, output: Path) -> None:
        self.uri, self.output = uri, output
        path = unquote(uri.removeprefix(database.SQLITE).partition("?")[0])
        self.file = Path(path).absolute() if uri.startswith(database.SQLITE) else None
        # Only the output folder's file is ours to upgrade and to move. Any other store is the user's.
        self.is_default = self.file == output / DEFAULT_FILE
        self.root = self.file.parent if self.file else output
        self.is_http = uri.startswith(("http://", "https://"))

    @classmethod
    def of(cls, output: Path) -> "Store":
        return cls(os.environ.get("MLFLOW_TRACKING_URI") or database.sqlite_uri(output / DEFAULT_FILE), output)

    @property
    def location(self) -> str:
        """Return where the store is, without the URI's user, password and options."""
        if re.search(r"\?.*@", self.uri) and not self.file:  # a password with a `?`, or an option with an `@`
            return f"{self.uri.partition(':')[0]}://***"
        return str(self.file or re.sub(r"(?<=://).*@|\?.*", "", self.uri))

    @cached_property
    def owner(self) -> str:
        """It tells this output folder from all others that log to the store, its own copies among them."""
        if self.is_default:
            return "this folder"
        path = self.output / OWNER_FILE
        with file_lock(path.with_suffix(".lease")):
            if not path.exists():
                write_text(path, secrets.token_hex(8))
        return f"{path.read_text(errors='replace')} {self.output.resolve()}"

    @cached_property
    def client(self) -> "MlflowClient":
        with self.exclusive(), ExitStack() as opening:
            from mlflow import MlflowClient

            if self.uri.startswith(SQL_SERVERS):
                opening.enter_context(database.first_contact(self.uri))
            elif self.file and not self.file.exists():
                database.create(self.file)
            elif self.file and self.is_default:
                database.upgrade(self.file)
                database.relocate(self.file)
            return MlflowClient(self.uri)

    def experiment_id(self, name: str) -> str:
        from mlflow.exceptions import MlflowException

        client = self.client
        experiment = client.get_experiment_by_name(name)
        if experiment is None:
            # Without a location, a database store puts artifacts in the working directory.
            location = None if self.is_http or self.uri.startswith("databricks") else (self.root / ARTIFACTS).as_uri()
            try:
                return client.create_experiment(name, location, {JOBS_VIEW: view.of_jobs([])})
            except MlflowException:
                if (experiment := client.get_experiment_by_name(name)) is None:  # else another job won the race
                    raise
        if experiment.lifecycle_stage == "deleted":
            raise DeletedExperimentError(f"the experiment '{name}' is deleted; restore it or set mlflow.experiment")
        return experiment.experiment_id

    def experiments(self) -> "list[Experiment]":
        """Return all that are not deleted, from the newest."""
        return _all_pages(partial(self.client.search_experiments, order_by=["creation_time DESC"]))

    def runs(self, experiment_ids: list[str], query: str, include_deleted: bool = False) -> "list[Run]":
        """Return all that match, from the newest."""
        from mlflow.entities import ViewType

        kind = ViewType.ALL if include_deleted else ViewType.ACTIVE_ONLY
        return _all_pages(partial(self.client.search_runs, experiment_ids, query, kind))

    def table_page(self, name: str) -> str:
        """Prepare the jobs' table of that experiment, or else of our newest, and return the end of its link."""
        with self.exclusive():
            found = self.experiments()
            ours = [one for one in found if one.name == name] or [one for one in found if JOBS_VIEW in one.tags]
            if not ours:
                return f"#/experiments?{view.WORKFLOW}"
            search = partial(self.client.search_runs, [ours[0].experiment_id], max_results=1)
            jobs = view.of_jobs([score for score in SCORES if search(f"metrics.val_{score}_mean >= 0")])
            if ours[0].tags.get(JOBS_VIEW) != jobs:
                self.client.set_experiment_tag(ours[0].experiment_id, JOBS_VIEW, jobs)
            return view.page(ours[0].experiment_id, view.JOBS)

    def address(self, port: int) -> str:
        """`port` is that of `hetero-bench ui`, which serves a store that has no server."""
        return self.location.rstrip("/") if self.is_http else f"http://{HOST}:{port}"

    def link(self, port: int, experiment_id: str, run_id: str) -> str:
        return f"{self.address(port)}/#/experiments/{experiment_id}/runs/{run_id}?{view.WORKFLOW}"

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            raise MachineError(
                f"MLflow at {self.location} failed: {self.explain(error)}.",
                "The results are safe in their folders: correct the store or MLFLOW_TRACKING_URI, "
                "then run `hetero-bench sync`.",
            ) from None  # a traceback would show the password

    def explain(self, error: Exception) -> str:
        """Put a failure of MLflow in one line. Its own messages run to pages, and may hold the password."""
        import requests

        causes: list[BaseException] = [error]
        while earlier := causes[-1].__cause__ or causes[-1].__context__:
            causes.append(earlier)
        if untrusted := [cause.verify_message for cause in causes if isinstance(cause, ssl.SSLCertVerificationError)]:
            return (
                f"its certificate is not trusted ({untrusted[0].rstrip('.')}); "
                "name the issuer's file in MLFLOW_TRACKING_SERVER_CERT_PATH"
            )
        if any(isinstance(cause, requests.ConnectionError | requests.Timeout) for cause in causes):
            return "the server does not answer"
        # A library may quote any piece of the URI, so every word is hidden that is not in the location or a key.
        values = re.sub(r"[?&]\w+=", " ", self.uri)
        hidden = set(WORD.findall(f"{values} {unquote_plus(values)}")) - set(WORD.findall(self.location))
        text = WORD.sub(lambda word: "***" if word[0] in hidden else word[0], str(error)).strip()
        return textwrap.shorten(text.partition("\n")[0], 400, placeholder=" …").rstrip(".") or type(error).__name__

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """Admit one writer at a time in a SQLite file. A server looks after itself.

        A query that is interrupted halfway keeps the file locked, so Ctrl-C waits for the end of the block.
        """
        with quiet_mlflow(SQLITE_ENVIRONMENT if self.file else {}), ExitStack() as held:
            if self.file:
                held.enter_context(file_lock(Path(f"{self.file}.lease"), timeout=LOCK_SECONDS))
                held.enter_context(deferring_interrupts())
            yield


def _all_pages(search: Callable[..., Any]) -> list[Any]:
    """One call of an MLflow search gives only the first thousand that match."""
    page = search()
    found = list(page)
    while page.token:
        page = search(page_token=page.token)
        found += page
    return found
