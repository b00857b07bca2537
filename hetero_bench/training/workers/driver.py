"""`train_rows`, the one door to training: it stacks rows, hands them to workers, resumes them and saves them."""

import secrets
from collections.abc import Collection, Mapping, Sequence
from contextlib import closing
from typing import Any, Protocol

from hetero_bench.base.interrupts import deferring_interrupts
from hetero_bench.training.building import is_fitted
from hetero_bench.training.plan import Row, Rows, in_stacks
from hetero_bench.training.resuming.keeper import SavedState
from hetero_bench.training.task import Outcome
from hetero_bench.training.workers.dispatch import Ending, Workload, dispatch
from hetero_bench.training.workers.work import Checkpoint, Facts, MemoryWork, StackWork, trainers


class Shelf(Protocol):
    """It keeps rows while they train and once they have finished, so that nothing is trained twice."""

    def finished(self, rows: Sequence[Row]) -> dict[Row, Outcome]: ...

    def begun(self, rows: Sequence[Row]) -> list[Rows]: ...

    def state_of(self, stack: Rows) -> SavedState: ...

    def keep(self, outcomes: Mapping[Row, Outcome]) -> None: ...

    def discard(self, rows: Collection[Row]) -> None: ...


class Listener:
    """This one collects the outcomes. A subclass may also bring further rows, and end some early."""

    ask_every: int | None = None  # epochs, between two calls of `to_stop`
    isolates = False  # whether even a lone worker on a CPU is a process of its own
    measures_memory = False

    def __init__(self) -> None:
        self.outcomes: dict[Row, Outcome] = {}
        self.facts: Facts = {}

    def more_rows(self) -> list[Row]:
        """Return rows for an idle worker. Their stacks train one after the other."""
        return []

    def expects_more(self) -> bool:
        return False

    def begins(self, stacks: list[Rows], resumes: bool) -> None:
        """Hear the stacks that are left of the first rows."""

    def advances(self, stack: Rows, epochs: int) -> None:
        """Hear the epochs that a stack's rows have done together."""

    def to_stop(self, stack: Rows, checkpoint: Checkpoint) -> list[int]:
        return []

    def finishes(self, outcomes: dict[Row, Outcome], stopped: Collection[Row]) -> Collection[Row]:
        """Return the rows that need neither be trained nor kept from now on."""
        self.outcomes |= outcomes
        return []

    def fails(self, stack: Rows, error: Exception) -> Collection[Row]:
        """Return the same, if the other rows are to go on."""
        raise error


def train_rows(rows: Sequence[Row], devices: Sequence[str], listener: Listener, shelf: Shelf | None = None) -> None:
    """Train these rows, and those that the listener brings, with one worker for each of `devices`."""
    queue = _Queue(listener, shelf)
    stacks, resumes = queue.stacks_left(rows)
    queue.waiting = [[stack] for stack in stacks]
    if rows:
        if not stacks:
            return
        devices = devices[: len(stacks)]
        listener.begins(stacks, resumes)
        if listener.measures_memory and not is_fitted(rows[0].task.model):
            queue.last = MemoryWork(tuple({row.task: row for row in rows}.values()))
    workload = Workload(queue.take, queue.hear, listener.expects_more)
    try:
        with closing(dispatch(workload, devices, listener.isolates)) as endings:
            for ending in endings:
                with deferring_interrupts():
                    queue.end(ending)
    finally:
        trainers.clear()


class _Queue:
    """It holds lines of stacks. A line's next stack waits until the one before has ended."""

    def __init__(self, listener: Listener, shelf: Shelf | None) -> None:
        self.listener = listener
        self.shelf = shelf
        self.call = secrets.token_hex(8)
        self.waiting: list[list[Rows]] = []
        self.following: dict[StackWork, list[Rows]] = {}
        self.last: MemoryWork | None = None

    def stacks_left(self, rows: Sequence[Row]) -> tuple[list[Rows], bool]:
        """Also say whether any is resumed. A saved stack goes on as it was, however this machine would lay it out."""
        if self.shelf is None:
            return in_stacks(rows), False
        done: set[Row] = set()
        if finished := self.shelf.finished(rows):
            unwanted = self.listener.finishes(finished, stopped=[])
            self.shelf.discard(unwanted)
            done = {*finished, *unwanted}
        begun = self.shelf.begun([row for row in rows if row not in done])
        return begun + _without(in_stacks(rows), done.union(*begun)), bool(begun)

    def take(self) -> StackWork | MemoryWork | None:
        while not self.waiting and (rows := self.listener.more_rows()):
            if line := self.stacks_left(rows)[0]:
                self.waiting.append(line)
        if not self.waiting:
            last, self.last = self.last, None
            return last
        stack, *others = self.waiting.pop(0)
        state = self.shelf.state_of(stack) if self.shelf else None
        work = StackWork(stack, self.call, state, self.listener.ask_every)
        self.following[work] = others
        return work

    def hear(self, work: Any, message: int | Checkpoint) -> list[int] | None:
        if isinstance(message, Checkpoint):
            return self.listener.to_stop(work.rows, message)
        self.listener.advances(work.rows, message)
        return None

    def end(self, ending: Ending[Any]) -> None:
        work = ending.work
        if isinstance(work, MemoryWork):  # if it fails, the result only lacks that figure
            self.listener.facts |= ending.answer or {}
            return
        outcomes = {}
        if ending.error:
            unwanted = set(self.listener.fails(work.rows, ending.error))
        else:
            outcomes = dict(zip(work.rows, ending.answer.outcomes, strict=True))
            self.listener.facts |= ending.answer.facts
            self.listener.advances(work.rows, len(work.rows) * work.rows[0].task.settings.epochs)
            unwanted = set(self.listener.finishes(outcomes, [work.rows[place] for place in ending.answer.stopped]))
        if self.shelf:
            self.shelf.keep({row: outcome for row, outcome in outcomes.items() if row not in unwanted})
            self.shelf.discard(unwanted)
        if line := _without(self.following.pop(work), unwanted):
            self.waiting.append(line)


def _without(stacks: list[Rows], rows: set[Row]) -> list[Rows]:
    rests = (tuple(row for row in stack if row not in rows) for stack in stacks)
    return [rest for rest in rests if rest]
