"""Run the cells that are missing, on this job's processes. A lease keeps other jobs off a cell in hand."""

import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from hetero_bench.base.errors import MachineError
from hetero_bench.base.grouping import grouped
from hetero_bench.base.interrupts import termination_as_interrupt
from hetero_bench.base.leases import Lease
from hetero_bench.base.terminal import collecting_warnings, count, note, warn
from hetero_bench.base.terminal.progress import Progress
from hetero_bench.experiment.graphs import Graphs
from hetero_bench.experiment.job import Job
from hetero_bench.records.folders import JOB_LOCK
from hetero_bench.records.submission import JobEntry, Submission
from hetero_bench.reports.labels import varying, with_settings
from hetero_bench.reports.runs import UNPACKED
from hetero_bench.running.measure import measure
from hetero_bench.running.train import train
from hetero_bench.studies.cells import Cell
from hetero_bench.studies.estimate import Estimate
from hetero_bench.training.failures import describe_error, is_the_machines
from hetero_bench.training.workers.dispatch import Parent, Workload, dispatch

CLAIM = ".claim.lease"
STOP_SECONDS = 20


@dataclass(frozen=True, eq=False)
class CellWork:
    cell: Cell
    graphs: Graphs
    sharers: int
    one_process: bool
    entry: JobEntry

    def run(self, device: str, parent: Parent) -> None:
        cell = self.cell
        assert cell.folder is not None
        values: dict[str, object] = {"train.device": device}
        if self.one_process and cell.config.sweep.active:
            values["sweep.workers"] = 1
        if self.one_process and cell.config.train.workers == "auto":
            values["train.workers"] = 1
        config = cell.config.with_values(values)
        job = Job(
            config, cell.folder, cell.overrides, self.graphs, sharers=self.sharers, tuned=cell.tuned, entry=self.entry
        )
        heard: list[str] = []
        try:
            with self.entry.running(), collecting_warnings(heard):
                if config.command == "metrics":
                    measure(job)
                else:
                    train(job)
        finally:
            for warning in heard:
                parent.tell(warning)


def queue_cells(submission: Submission, cells: list[Cell]) -> None:
    by_title = grouped(cells, lambda cell: cell.title)
    for order, cell in enumerate(cells):
        if cell.folder is None or cell.folder.parent.name == UNPACKED:
            continue
        if not (entry := submission.entry(cell.folder.name)).path.exists():
            varied = varying([sibling.values for sibling in by_title[cell.title]], cell.values)
            entry.queue(
                title=with_settings(cell.title, cell.values, varied),
                varied=[key.lstrip("+") for key in varied],
                dataset=cell.config.dataset.name,
                is_cell=True,
                order=order,
                work=1 + cell.work,
                state="finished" if cell.result() else "queued",
                folder=cell.folder,
            )


def run_cells(job: Job, cells: list[Cell], alone: bool = False) -> dict[Path | None, str]:
    """Return why a cell failed, by its folder. Of a cluster's jobs, the first two wait for the others' cells."""
    assert job.entry is not None
    submission = job.entry.submission
    if job.config.sweep.job == 0:
        queue_cells(submission, cells)
    missing = {cell.folder: cell for cell in cells if cell.folder and cell.result() is None}
    if not missing:
        return {}
    waiting = sorted(missing.values(), key=lambda cell: -cell.work)  # the longest first, so that none ends alone
    workers = 1 if alone else len(waiting)
    devices = job.devices[:workers]
    note(f"{count(len(devices), 'worker')} on {', '.join(sorted(set(devices)))}")
    one_process = job.config.sweep.workers != "auto" and not alone
    claims: dict[Cell, Lease] = {}
    estimate, started = Estimate(len(devices)), time.monotonic()
    warned: set[str] = set()
    failed: dict[Path | None, str] = {}
    lost = 0  # of the failed cells, those that the machine stopped

    def take() -> CellWork | None:
        for cell in list(waiting):
            assert cell.folder is not None
            claim = Lease(cell.folder / CLAIM)
            if claim.take():
                (cell.folder / JOB_LOCK).unlink(missing_ok=True)  # of a worker that died with the claim's last holder
                waiting.remove(cell)
                entry = submission.entry(cell.folder.name)
                if cell.result() is None:
                    claims[cell] = claim
                    estimate.begin(cell)
                    return CellWork(cell, job.graphs.for_worker(cell.config), len(devices), one_process, entry)
                if entry.read().state == "queued":  # another command has trained it
                    entry.update(state="finished")
                claim.release()
        return None

    def hear(work: CellWork, warning: str) -> None:
        if warning not in warned:
            warned.add(warning)
            warn(f"{work.cell.title}: {warning}")

    workload = Workload(take, hear, lambda: bool(waiting) and job.config.sweep.stays_to_the_end, STOP_SECONDS)
    try:
        with (
            termination_as_interrupt(),
            Progress("Study", total=1) as progress,
            closing(dispatch(workload, devices)) as endings,
        ):
            for ending in endings:
                cell = ending.work.cell
                claims.pop(cell).release()
                if ending.error and cell.result() is None:
                    failed[cell.folder] = describe_error(ending.error)
                    lost += is_the_machines(ending.error)
                    ending.work.entry.update(state="failed", error=failed[cell.folder])
                    warn(f"{cell.title} failed: {failed[cell.folder]}")
                estimate.end(cell, is_trained=cell.folder not in failed)
                done = len(missing) - len(waiting) - len(claims)
                spent, left = time.monotonic() - started, estimate.seconds_left(waiting)
                share = done / len(missing) if left is None else spent / (spent + left)
                progress.update(share, f"{done} of {count(len(missing), 'cell')}", left=left)
    finally:
        for claim in claims.values():
            claim.release()
    if lost:
        raise MachineError(
            f"The machine stopped {count(lost, 'cell')}, as the warnings say, so the study is unfinished.",
            "Run this again: it keeps the finished cells.",
        )
    return failed
