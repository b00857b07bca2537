"""A running job's contact with MLflow may fail without harm to the job."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

from hetero_bench.config.schema import Config
from hetero_bench.records.result import Result
from hetero_bench.records.trials import Trial
from hetero_bench.tracking.mirror import Mirror
from hetero_bench.tracking.store import Store

PROGRESS_SECONDS = 10


class Tracker:
    """After a failure, `problem` says what went wrong, and nothing more is tried until the job ends."""

    def __init__(self, config: Config) -> None:
        self.store = Store.of(config.paths.output)
        self.experiment = config.mlflow.experiment
        # SQLite's locks do not hold between machines, so a cluster job leaves the file to `sync`.
        self.deferred = config.mlflow.enabled and self.store.file is not None and "SLURM_JOB_ID" in os.environ
        self.live = config.mlflow.enabled and not self.deferred
        self.mirror: Mirror | None = None
        self.problem: str | None = None
        self.next_progress = 0.0

    def start(self, result: Result) -> None:
        if self.live:
            with self._harmless():
                self.mirror = Mirror(self.store, self.experiment, result)
                self.mirror.mark_running()

    def follow(self, trials: list[Trial], share: float, best: float | None) -> None:
        """Log how a sweep stands. The trials of a search for each split wait for its winner."""
        if self.mirror and not self.problem:
            with self._harmless():
                self.mirror.log_trials(trial for trial in trials if trial.split is None)
                if time.monotonic() >= self.next_progress:
                    self.next_progress = time.monotonic() + PROGRESS_SECONDS
                    self.mirror.log_progress(share, best)

    def finish(self, result: Result) -> None:
        """A store that failed while the job ran gets a second chance; one that never answered does not."""
        try:
            self._publish(result)
        except (KeyboardInterrupt, SystemExit):
            self._publish(result)  # the result is on disk, so its run must not stay running
            raise

    def _publish(self, result: Result) -> None:
        if started := self.mirror:
            with self._harmless():
                self.mirror = Mirror(self.store, self.experiment, result)
                if started.run_id == self.mirror.run_id:
                    self.mirror.logged_trials = started.logged_trials
                self.mirror.publish()
                self.problem = None

    @contextmanager
    def _harmless(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.problem = self.store.explain(error)
