import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any
from unittest.mock import patch

from rich.live import Live

from hetero_bench.base.errors import MachineError, UserError
from hetero_bench.base.terminal import console, count, note, warn
from hetero_bench.config.schema import Config
from hetero_bench.records.formats import read_json
from hetero_bench.records.result import Result
from hetero_bench.records.submission import Submission
from hetero_bench.status import slurm
from hetero_bench.status.survey import CommandStatus, JobStatus, Queue, follow
from hetero_bench.status.view import standing
from hetero_bench.tracking.tracker import Tracker

SHORTEST_PAUSE, LONGEST_PAUSE = 2, 30  # seconds between two questions to Slurm
LINE_SECONDS = 60  # after which a log gets the table again, though no job has changed its state
SECONDS_FOR_SLURM = 30
SECONDS_WITHOUT_SLURM = 600  # that the command waits while squeue does not answer and no job runs


class Waiting:
    """It waits in place of submitit, which needs Slurm's accounting to hear of a kill, and may read a stale result."""

    def __init__(self, submission: Submission, config: Config, live: Live | None) -> None:
        self.submission = submission
        self.command = submission.command()
        self.config = config
        self.live = live
        self.ids: list[str] = []
        self.queue: Queue = {}
        self.next_line = 0.0
        self.states: list[str] = []
        self.trackers: dict[Path, Tracker] = {}

    def wait_for(self, ids: list[str]) -> None:
        """Return once these jobs have finished. If one ends in any other way, raise when all have ended."""
        self.ids += ids
        self.submission.write_slurm_ids(self.ids)
        last_sign = time.monotonic()  # of Slurm, or of a running job
        while True:
            jobs = [row for row in self._poll().rows if not row.item.is_cell and row.item.order < len(self.ids)]
            if self._have_ended(jobs):
                break
            if self.queue is not None or any(job.state == "running" for job in jobs):
                last_sign = time.monotonic()
            if time.monotonic() - last_sign > SECONDS_WITHOUT_SLURM:
                raise MachineError(
                    "Slurm's squeue still does not answer, and no job is running, so this command stops waiting.",
                    "Queued jobs may yet run: `hetero-bench status` shows them, and `hetero-bench sync` imports them.",
                )
            time.sleep(min(max(SHORTEST_PAUSE, (time.time() - self.command.started) / 20), LONGEST_PAUSE))
        if missing := len(self.ids) - sum(job.state == "finished" for job in jobs):
            first_cause = next((job.note for job in jobs if job.note), "")
            cause = f"{missing} of {count(len(self.ids), 'job')} did not finish. {first_cause}".strip()
            raise MachineError(cause, "The same command takes up whatever is finished.")

    def last_look(self) -> CommandStatus:
        return follow(self.submission, self.command, self.ids, self.queue, [])

    def _have_ended(self, jobs: list[JobStatus]) -> bool:
        if self.queue is None:  # a job that looks dead may have been requeued
            return all(job.state in ("finished", "failed") for job in jobs)
        return all(self.queue[id].has_ended for id in self.ids if id in self.queue)

    def _poll(self) -> CommandStatus:
        try:
            self.queue = slurm.queue(self.command.user, self.command.slurm_clusters, SECONDS_FOR_SLURM)
        except MachineError as error:
            if self.queue is not None:  # once for each outage
                warn(str(error))
            self.queue = None
        group = self.last_look()
        self._show(group)
        self._track(group)
        return group

    def _show(self, group: CommandStatus) -> None:
        states = [row.state for row in group.rows]
        if self.live:
            self.live.update("\n".join(standing(group)), refresh=True)
        elif group.is_live and (states != self.states or time.monotonic() >= self.next_line):
            note("\n".join(standing(group)))
            self.states = states
            self.next_line = time.monotonic() + max(LINE_SECONDS, (time.time() - self.command.started) / 10)

    def _track(self, group: CommandStatus) -> None:
        """Log the sweeps whose jobs may not write the store themselves."""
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
    """During the block, Hydra's launcher waits here for the jobs that it submits, and is given none to read."""
    from submitit import AutoExecutor

    submit = AutoExecutor.map_array

    def submit_and_wait(*arguments: Any) -> list[Any]:
        waiting.wait_for([job.job_id for job in submit(*arguments)])
        return []

    live = Live(console=console(stderr=True), auto_refresh=False, transient=True) if sys.stderr.isatty() else None
    waiting = Waiting(submission, config, live)
    with live or nullcontext(), patch.object(AutoExecutor, "map_array", submit_and_wait):
        yield waiting
