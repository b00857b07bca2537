"""The submitting command while Slurm has its jobs: it shows how they stand, and logs that to MLflow."""

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from rich.live import Live

from hetero_bench.base.errors import UserError
from hetero_bench.base.terminal import console, note, warn
from hetero_bench.config.schema import Config
from hetero_bench.records.formats import read_json
from hetero_bench.records.result import Result
from hetero_bench.records.submission import Submission
from hetero_bench.status import slurm
from hetero_bench.status.survey import Group, Queue, follow
from hetero_bench.status.view import standing
from hetero_bench.tracking.tracker import Tracker

SHORTEST_PAUSE, LONGEST_PAUSE = 2, 30  # seconds between two questions to Slurm
LINE_SECONDS = 60  # after which a log gets the table again, though no job has changed its state
SECONDS_FOR_SLURM = 30


class Waiting:
    """It stands in for submitit's watcher, which needs Slurm's accounting to hear that a job was killed."""

    def __init__(self, submission: Submission, config: Config, live: Live | None) -> None:
        self.submission = submission
        self.command = submission.command()
        self.config = config
        self.live = live
        self.ids: list[str] = []
        self.queue: Queue = None
        self.next_poll = 0.0
        self.next_line = 0.0
        self.states: list[str] = []
        self.has_warned = False
        self.trackers: dict[Path, Tracker] = {}

    def register_job(self, id: str) -> None:
        if self.ids and id == f"{self.ids[-1]}_0":  # that was the array's own id
            self.ids.pop()
        self.ids.append(id)
        self.queue, self.next_poll = None, 0

    def is_done(self, id: str, mode: str = "") -> bool:
        if time.monotonic() >= self.next_poll:
            self._poll()
        return self.queue is not None and (id not in self.queue or self.queue[id].has_ended)

    def get_state(self, id: str, mode: str = "") -> str:
        return self.queue[id].state if self.queue and id in self.queue else "UNKNOWN"

    def wait_for_all(self) -> None:
        """The launcher waits no longer once a job has been killed."""
        while self.ids and self._poll().is_live:
            time.sleep(self.next_poll - time.monotonic())

    def last_look(self) -> Group:
        return follow(self.submission, self.command, self.ids, self.queue, [])

    def _poll(self) -> Group:
        if not self.next_poll:
            self.submission.write_slurm_ids(self.ids)
        try:
            self.queue = slurm.queue({self.command.user}, SECONDS_FOR_SLURM)
        except UserError as error:
            self.queue = None
            if not self.has_warned:
                self.has_warned = True
                warn(str(error))
        group = self.last_look()
        self._show(group)
        self._track(group)
        waited = time.time() - self.command.started
        self.next_poll = time.monotonic() + min(max(SHORTEST_PAUSE, waited / 20), LONGEST_PAUSE)
        return group

    def _show(self, group: Group) -> None:
        states = [row.state for row in group.rows]
        if self.live:
            self.live.update("\n".join(standing(group)), refresh=True)
        elif group.is_live and (states != self.states or time.monotonic() >= self.next_line):
            note("\n".join(standing(group)))
            self.states = states
            self.next_line = time.monotonic() + max(LINE_SECONDS, (time.time() - self.command.started) / 10)

    def _track(self, group: Group) -> None:
        """For the sweeps whose jobs may not write the store themselves."""
        for row in group.rows:
            if row.state != "running" or row.entry is None or not row.entry.running_result.exists():
                continue
            path = row.entry.running_result
            if path not in self.trackers:
                self.trackers[path] = tracker = Tracker(self.config)
                with suppress(UserError, ValueError):
                    result = Result.model_validate(read_json(path))
                    tracker.experiment = str(result.settings["mlflow.experiment"])
                    tracker.start(result)
            self.trackers[path].follow([], row.item.searched, row.item.best)


@contextmanager
def waiting_for_slurm(submission: Submission, config: Config) -> Iterator[Waiting]:
    """Around the launch. Unless it is interrupted, the block ends only when all jobs have."""
    from submitit import SlurmJob

    with ExitStack() as undo:
        live = None
        if sys.stderr.isatty():
            live = undo.enter_context(Live(console=console(stderr=True), auto_refresh=False, transient=True))
        waiting = Waiting(submission, config, live)
        undo.callback(setattr, SlurmJob, "watcher", SlurmJob.watcher)
        SlurmJob.watcher = waiting  # type: ignore[assignment]
        try:
            yield waiting
        except Exception:
            waiting.wait_for_all()
            raise
        finally:
            submission.write_slurm_ids(waiting.ids)
