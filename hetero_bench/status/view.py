import socket
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import fmean

from hetero_bench.base.terminal import aligned, count, duration
from hetero_bench.reports.pages.summary import percent
from hetero_bench.status.survey import STATES, CommandStatus, JobStatus
from hetero_bench.training.scoring.scores import SCORES

MOST_ROWS = 10  # in one state; failures are all shown
MOST_OPEN = 3  # finished commands, the latest, whose jobs are listed
QUIET_SECONDS = 300  # without a report, after which a running job is called slow
FAILURES = ("failed", "dead")


def overview(groups: list[CommandStatus]) -> Iterator[str]:
    """Show the lone jobs together, and then each multirun and study. The latest comes last."""
    if rows := [row for group in groups if group.is_lone for row in group.rows]:
        yield f"Single runs and sweeps: {_counts(rows)}"
        yield from _table(rows, latest=True)
    others = [group for group in groups if not group.is_lone]
    finished = [group for group in others if all(row.state == "finished" for row in group.rows)]
    for group in others:
        yield ""
        yield from standing(group, with_jobs=group not in finished[:-MOST_OPEN])


def standing(group: CommandStatus, with_jobs: bool = True) -> Iterator[str]:
    started = time.strftime("%Y-%m-%d %H:%M", time.localtime(group.started))
    yield f"{group.title}, started {started}"
    if group.command:
        yield f"  {group.command.line}"
    jobs = [row for row in group.rows if not row.item.is_cell]
    cells = [row for row in group.rows if row.item.is_cell]
    if cells and len(jobs) == 1 and not (group.command and group.command.slurm_logs) and jobs[0].state not in FAILURES:
        jobs = []  # the command itself
    for noun, rows in {"job": jobs, "cell": cells}.items():
        if rows:
            left = None if cells and noun == "job" else seconds_left(rows)  # a study's cells tell it better
            estimate = "" if left is None else f"; about {duration(left)} left"
            yield f"  {count(len(rows), noun)}: {_counts(rows)}{estimate}"
    yield from _best(group.rows)
    if with_jobs:
        yield from _table([*cells, *(row for row in jobs if not cells or row.state != "finished")])
    if not group.is_live and any(row.state != "finished" for row in group.rows):
        yield "  The same command takes up what is not finished."


def scores(group: CommandStatus) -> Iterator[str]:
    rows = [row for row in group.rows if row.result or row.state != "finished"]
    if rows:
        cells = [["Job", "Score", "Validation", "Test"]]
        for row in rows:
            if result := row.result:
                cells.append([row.item.title, SCORES[result.score].name, percent(result.val), percent(result.test)])
            else:
                cells.append([row.item.title, row.state, "", ""])
        yield from _with_failures(aligned(cells), rows)


def seconds_left(rows: list[JobStatus]) -> float | None:
    """Assume that the queued ones go at the pace of the others, and that as many run at once as now."""
    running = [row.item for row in rows if row.state == "running"]
    queued = [row.item for row in rows if row.state == "queued"]
    paces = []
    for row in rows:
        left = {"finished": 0, "running": row.item.seconds_left}.get(row.state)
        if row.item.started and row.item.updated and left is not None:
            paces.append((row.item.updated - row.item.started + left) / row.item.work)
    if not running or not paces:
        return None
    pace = fmean(paces)
    lefts = [pace * item.work if item.seconds_left is None else item.seconds_left for item in running]
    return max(*lefts, (sum(lefts) + pace * sum(item.work for item in queued)) / len(running))


def _counts(rows: Sequence[JobStatus]) -> str:
    states = Counter(row.state for row in rows)
    return ", ".join(f"{states[state]:,} {state}" for state in STATES if states[state])


def _best(rows: list[JobStatus]) -> Iterator[str]:
    """Scores on different graphs do not compare, so there each job's own must do."""
    scored = [row for row in rows if row.val is not None]
    if len(scored) > 1 and len({row.item.dataset for row in scored}) == 1:
        best = max(scored, key=lambda row: row.val or 0)
        yield f"  Best validation score so far: {100 * (best.val or 0):.2f}, by {best.item.title}"


def _table(rows: list[JobStatus], latest: bool = False) -> Iterator[str]:
    shown: list[JobStatus] = []
    left_out: list[JobStatus] = []
    for state in STATES:
        alike = [row for row in (reversed(rows) if latest else rows) if row.state == state]
        most = len(alike) if state in FAILURES else MOST_ROWS
        shown += alike[:most]
        left_out += alike[most:]
    cells = [["Job", "State", "Validation", "Progress"]]
    for row in shown:
        cells.append([row.item.title, row.state, "" if row.val is None else f"{100 * row.val:.2f}", _progress(row)])
    yield from _with_failures(aligned(cells), shown)
    if left_out:
        yield f"  and {_counts(left_out)} more"


def _progress(row: JobStatus) -> str:
    item = row.item
    if row.state == "finished":
        return str(row.folder or "")
    if row.state in FAILURES:
        return item.stage
    if row.state != "running":
        return row.note or item.stage
    words = [item.stage or "starting"]
    if item.seconds_left is not None:
        words.append(f"{duration(item.seconds_left)} left")
    has_our_clock = item.host == socket.gethostname()
    if has_our_clock and item.updated and time.time() - item.updated > QUIET_SECONDS:
        words.append(f"alive, but silent for {duration(time.time() - item.updated)}")
    return ", ".join(words)


def _with_failures(lines: list[str], rows: list[JobStatus]) -> Iterator[str]:
    header, *others = lines
    yield header
    for line, row in zip(others, rows, strict=True):
        yield line
        if row.state in FAILURES and row.note:
            yield f"    {row.note}"
        if row.state in FAILURES and (row.log or row.folder):
            yield f"    Log: {row.log}" if row.log else f"    Folder: {row.folder}"
