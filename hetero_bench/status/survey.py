import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from hetero_bench.base.errors import MachineError, UserError
from hetero_bench.base.leases import is_locked
from hetero_bench.records.folders import ARTIFACTS, JOB_LOCK, MARKER
from hetero_bench.records.result import RESULT, Result, read_result
from hetero_bench.records.submission import COMMAND, LOCK, SUBMISSIONS, Item, JobEntry, Submission, TypedCommand
from hetero_bench.status import slurm
from hetero_bench.status.slurm import SlurmJob

STATES = ("running", "queued", "finished", "failed", "dead", "stopped")
SECONDS_FOR_SLURM = 5
NO_LAST_WORD = "Its process is gone and left no error, as after a kill or the loss of its machine."
NOT_SHARED = "It wrote no log. Unless it was cancelled, check that paths.output is on shared storage."

Queue = dict[str, SlurmJob] | None  # None if Slurm did not answer


@dataclass(frozen=True)
class JobStatus:
    """A `dead` job or cell was killed, and a `stopped` one was interrupted or never began."""

    item: Item
    state: str
    folder: Path | None = None
    result: Result | None = None  # if it is finished
    note: str = ""  # why it waits, or its last error
    log: Path | None = None
    entry: JobEntry | None = None

    @property
    def is_live(self) -> bool:
        return self.state in ("running", "queued")

    @property
    def val(self) -> float | None:
        return self.result.val.mean if self.result else self.item.best


@dataclass(frozen=True)
class CommandStatus:
    """It holds the work of one command; or, without a `command`, the jobs that lie in one folder."""

    title: str
    rows: list[JobStatus]
    started: float
    command: TypedCommand | None = None

    @property
    def is_live(self) -> bool:
        return any(row.is_live for row in self.rows)

    @property
    def is_lone(self) -> bool:
        return self.command.is_lone if self.command else not self.title


def survey(output: Path, problems: list[str]) -> list[CommandStatus]:
    """Return all work in an output folder, the earliest first. `problems` gains what could not be read."""
    commands = {}
    for path in sorted(output.glob(f"{SUBMISSIONS}/*/{COMMAND}")):
        submission = Submission(path.parent)
        try:
            commands[submission] = submission.command(), submission.slurm_ids()
        except UserError:
            if path.exists():  # a lone job removes its record when it finishes
                problems.append(f"Skipped {submission.folder}, which is damaged or from a newer hetero-bench.")
    queues = {}
    for user, clusters in {(command.user, command.slurm_clusters) for command, ids in commands.values() if ids}:
        try:
            queues[user, clusters] = slurm.queue(user, clusters, SECONDS_FOR_SLURM)  # now it knows all the ids
        except MachineError as error:
            problems.append(str(error))
    groups = [
        follow(each, command, ids, queues.get((command.user, command.slurm_clusters)), problems)
        for each, (command, ids) in commands.items()
    ]
    groups = _without_repeated(sorted(groups, key=lambda group: group.started))
    known = {row.folder for group in groups for row in group.rows}
    return sorted([*groups, *_unrecorded(output, known)], key=lambda group: group.started)


def follow(
    submission: Submission, command: TypedCommand, ids: list[str], queue: Queue, problems: list[str]
) -> CommandStatus:
    items = []
    for entry in submission.entries():
        try:
            items.append((entry, entry.read()))
        except UserError:
            if entry.path.exists():
                problems.append(f"Skipped {entry.path}, which is damaged.")
    command_lives = is_locked(submission.folder / LOCK)
    rows: list[JobStatus] = []
    for entry, item in sorted(items, key=lambda pair: (pair[1].is_cell, pair[1].order)):
        if item.is_cell:
            row = _reported(entry, item, will_start=command_lives and not ids)
            has_a_job = any(job.is_live for job in rows if not job.item.is_cell)
            if has_a_job and row.state in ("dead", "stopped"):
                row = replace(row, state="queued", note="")  # one of the study's jobs takes it up
            elif not has_a_job and row.state == "running":  # Slurm knows of a dead node before its leases show it
                row = replace(row, state="dead", note=NO_LAST_WORD)
        elif item.order < len(ids) and command.slurm_logs:
            id = ids[item.order]
            row = _in_slurm(_reported(entry, item, will_start=True), id, queue, slurm.log_of(command.slurm_logs, id))
        else:
            row = _reported(entry, item, will_start=command_lives)
        row = _with_result(row)
        is_deleted = row.state == "finished" and row.folder is not None and not row.folder.exists()
        if not is_deleted:
            rows.append(row)
    return CommandStatus(command.title, rows, command.started, command)


def _reported(entry: JobEntry, item: Item, will_start: bool) -> JobStatus:
    holds_lock = item.state == "running" and is_locked(entry.lock)
    if item.state == "running" and not holds_lock:
        with suppress(UserError):
            item = entry.read()  # it may have ended since
    state: str = item.state
    note = item.error
    if state == "running" and not holds_lock:
        state, note = "dead", NO_LAST_WORD
    if state == "interrupted" or (state == "queued" and not will_start):
        state = "stopped"
    folder, log = (None if path is None else entry.submission.output / path for path in (item.folder, item.log))
    return JobStatus(item, state, folder, note=note, log=log, entry=entry)


def _in_slurm(row: JobStatus, id: str, queue: Queue, log: Path) -> JobStatus:
    """Slurm knows better than a lock whether a job lives, and it alone knows of a requeue."""
    if row.state == "finished" or queue is None:
        return row
    job = queue.get(id)
    if job and job.state in slurm.STARTED:
        return replace(row, state="running", note="")
    if job and not job.has_ended:
        reason = job.state if job.reason == "None" else job.reason
        return replace(row, state="queued", note=f"Slurm job {id}: {reason}")
    if row.state == "failed":
        return replace(row, log=log if log.exists() else row.log)
    if job and job.reason in slurm.GIVEN_UP:
        return replace(row, state="stopped", note=f"Slurm will not start job {id}: {job.reason}.")
    ending = f"Slurm job {id} ended as {job.state}." if job else f"Slurm job {id} is gone."
    if not log.exists():
        return replace(row, state="stopped", note=f"{ending} {NOT_SHARED}")
    error = slurm.last_error(log)
    is_preempted = (job and job.state == "PREEMPTED") or "DUE TO PREEMPTION" in error  # squeue soon forgets it
    return replace(row, state="stopped" if is_preempted else "dead", note=f"{ending} {error}".strip(), log=log)


def _with_result(row: JobStatus) -> JobStatus:
    """Another command may have finished what this one left, and then it has removed the folder's marker."""
    if row.is_live or row.folder is None or (result := _result_in(row.folder)) is None:
        return row
    is_done = result.state == "complete" and not any(row.folder.glob(f"{MARKER}*"))
    return replace(row, state="finished", result=result, note="") if row.state == "finished" or is_done else row


def _result_in(folder: Path) -> Result | None:
    try:
        result = read_result(folder)
    except UserError:
        return None
    return result if isinstance(result, Result) else None


def _without_repeated(groups: list[CommandStatus]) -> list[CommandStatus]:
    """A command that has ended gives way to a later run of itself, which took up its work."""
    lines = [(group.command.cwd, group.command.line) for group in groups if group.command]
    last = {line: index for index, line in enumerate(lines)}
    kept = (group for index, group in enumerate(groups) if group.is_live or last[lines[index]] == index)
    return [group for group in kept if group.rows]


def _unrecorded(output: Path, known: set[Path | None]) -> Iterator[CommandStatus]:
    """Yield the job folders that no command's record names, such as those of finished lone jobs."""
    by_parent: dict[Path, list[JobStatus]] = {}
    for name, subfolders, files in os.walk(output):
        folder = Path(name)
        is_a_jobs = RESULT in files or any(file.startswith(MARKER) for file in files)
        subfolders[:] = [] if is_a_jobs else sorted(s for s in subfolders if s != ARTIFACTS and not s.startswith("."))
        if is_a_jobs and folder not in known and (row := _from_folder(folder, RESULT in files)):
            by_parent.setdefault(folder.parent, []).append(row)
    for parent, rows in by_parent.items():
        if parent == output:
            yield from (CommandStatus("", [row], row.item.started or 0) for row in rows)
        else:
            yield CommandStatus(f"Jobs in {parent}", rows, min(row.item.started or 0 for row in rows))


def _from_folder(folder: Path, has_result: bool) -> JobStatus | None:
    result = _result_in(folder) if has_result else None
    if result:
        title = f"{result.title}, tuned" if result.sweep else result.title
        item = Item(title=title, dataset=result.dataset.name, started=result.environment.started)
    elif has_result:  # a graph's metrics, or a damaged file, of which `report` tells
        return None
    else:
        item = Item(title=folder.name, started=folder.stat().st_mtime)
    if is_locked(folder / JOB_LOCK):
        return JobStatus(item, "running", folder)
    if result is None:
        return JobStatus(item, "dead", folder, note=NO_LAST_WORD)
    state = {"complete": "finished", "failed": "failed"}.get(result.state, "stopped")
    return JobStatus(item, state, folder, result if state == "finished" else None)
