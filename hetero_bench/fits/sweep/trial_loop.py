import math
import time
from collections.abc import Collection
from dataclasses import dataclass, field, replace

from hetero_bench.base.errors import MachineError, SettingsError
from hetero_bench.base.grouping import grouped
from hetero_bench.base.terminal import warn
from hetero_bench.base.terminal.progress import Progress
from hetero_bench.experiment.experiment import Experiment
from hetero_bench.experiment.identity import key_of
from hetero_bench.experiment.job import Job
from hetero_bench.fits.fit import OnNews
from hetero_bench.fits.sweep.ledger import Ledger
from hetero_bench.fits.sweep.slots import Turn, TurnEnd
from hetero_bench.fits.sweep.space import Point
from hetero_bench.fits.sweep.trial_rows import TrialRows, folder_of
from hetero_bench.fits.sweep.winners import best_for_split, best_so_far
from hetero_bench.records.running_stacks import saved_stacks
from hetero_bench.records.shelf import FolderShelf
from hetero_bench.records.trials import DIVERGED, describe_point
from hetero_bench.training.failures import describe_error, is_the_machines
from hetero_bench.training.plan import Row, Rows
from hetero_bench.training.task import Outcome
from hetero_bench.training.workers.driver import Listener, train_rows
from hetero_bench.training.workers.work import Checkpoint

UNFINISHED = "unfinished"  # in the sweep's folder: the finished splits and running stacks of the open trials
LEADERS = "leaders"  # and the rows that trained alone and led their split, which a winner need not repeat


@dataclass(eq=False)
class _Taken:
    turn: Turn
    rows: list[Row]
    outcomes: list[Outcome] = field(default_factory=list)
    since: float = field(default_factory=time.monotonic)

    def end(self, is_pruned: bool) -> TurnEnd:
        vals = {outcome.replicate.split: outcome.val for outcome in self.outcomes if outcome.state == "complete"}
        return TurnEnd(
            val_by_split={} if is_pruned else dict(sorted(vals.items())),
            pruned=is_pruned,
            error=DIVERGED if len(vals) < len(self.outcomes) else "",
            epochs=sum(outcome.epochs for outcome in self.outcomes),
            seconds=time.monotonic() - self.since,
        )


class TrialLoop(Listener):
    isolates = True  # a point may crash its process

    def __init__(self, job: Job, experiment: Experiment, ledger: Ledger, progress: Progress, on_news: OnNews) -> None:
        super().__init__()
        self.sweep = ledger.space.config.sweep
        self.ask_every = self.sweep.prune_every if self.sweep.pruner == "median" else None
        self.ledger = ledger
        self.progress = progress
        self.on_news = on_news
        self.source = TrialRows(job, experiment, ledger.space, len(ledger.searches))
        self.shelf = FolderShelf(ledger.folder / UNFINISHED, experiment.runs_as_written)
        self.taken: dict[str, _Taken] = {}  # by their rows' folder
        self.leaders = replace(self.shelf, path=ledger.folder / LEADERS)
        self.running: dict[Row, float] = {}  # how far each is, in whole trials
        self.trials = ledger.finished()
        self.warned = {(describe_point(trial.point), trial.error) for trial in self.trials}
        self.has_news = True
        self.done = 0.0
        self.best: float | None = None

    def run(self) -> None:
        train_rows([], self.source.devices, self, self.shelf)

    def best_rows(self) -> dict[Row, Outcome]:
        """Return each split's best row, if it was kept."""
        if not self.leaders.path.exists():
            return {}
        rows = []
        for split in self.source.splits:
            if best := best_for_split(self.trials, split):
                rows += [_as_leader(best.point, row) for row in self.source.rows_of(Turn(0, best.point, split=split))]
        return self.leaders.finished(rows)

    def more_rows(self) -> list[Row]:
        rows: list[Row] = []
        while not rows and (turns := self.ledger.claim(self._choose, self.source.batch, self.source.in_step)):
            for turn in turns:
                try:
                    self.taken[folder_of(turn)] = _Taken(turn, self.source.rows_of(turn))
                    rows += self.taken[folder_of(turn)].rows
                except SettingsError as error:
                    self.ledger.record([(turn, TurnEnd(error=describe_error(error)))])
        return rows

    def expects_more(self) -> bool:
        """A next round needs every job. Without one, only some stay, to take over what a dying job drops."""
        self.has_news = True
        self._report()
        stays = self.sweep.stays_to_the_end or self.ledger.space.is_steered
        return stays and len(self.trials) < self.ledger.planned

    def advances(self, stack: Rows, epochs: int) -> None:
        share = epochs / len(stack) / stack[0].task.settings.epochs
        for row in stack:
            taken = self.taken[row.folder]
            self.running[row] = share * taken.turn.share / len(taken.rows)
        self._report()

    def to_stop(self, stack: Rows, checkpoint: Checkpoint) -> list[int]:
        epochs = stack[0].task.settings.epochs
        places_of = grouped(range(len(stack)), lambda place: self.taken[stack[place].folder])
        scores = {}
        for taken, places in places_of.items():
            vals = [outcome.val for outcome in taken.outcomes] + [checkpoint.scores[place] for place in places]
            has_ended = len(vals) == len(taken.rows) and checkpoint.epoch == epochs
            if len(taken.rows) == 1 and places[0] not in checkpoint.going_on:  # however long its stack goes on
                has_ended = True
            if math.isfinite(sum(vals)) and not has_ended and places[0] not in checkpoint.stopped:
                scores[taken.turn] = len(taken.outcomes) * epochs + checkpoint.epoch, sum(vals) / len(vals)
        pruned = self.ledger.to_prune(scores, self.source.batch)
        return [place for taken, places in places_of.items() if taken.turn in pruned for place in places]

    def finishes(self, outcomes: dict[Row, Outcome], stopped: Collection[Row]) -> Collection[Row]:
        ends = {}
        for taken, rows in grouped(outcomes, lambda row: self.taken[row.folder]).items():
            taken.outcomes += [outcomes[row] for row in rows]
            is_pruned = rows[0] in stopped
            if rows[0].plan.stack_size == 1 and taken.turn.share == 1 and not is_pruned:
                self._keep_if_leading(taken.turn.point, {row: outcomes[row] for row in rows})
            if is_pruned or len(taken.outcomes) == len(taken.rows):
                ends[taken] = taken.end(is_pruned)
        return self._record(ends)

    def fails(self, stack: Rows, error: Exception) -> Collection[Row]:
        if isinstance(error, MachineError):
            point = describe_point(self.taken[stack[0].folder].turn.point)
            raise MachineError(f"At {point}: {error.cause}", error.remedy, error.key) from error
        if is_the_machines(error):
            raise error
        return self._record({self.taken[row.folder]: TurnEnd(error=describe_error(error)) for row in stack})

    def _keep_if_leading(self, point: Point, outcomes: dict[Row, Outcome]) -> None:
        for row, outcome in outcomes.items():
            split = row.replicate.split
            rival = best_for_split(self.trials, split)
            if not self.ledger.space.data_keys and (rival is None or outcome.val >= rival.val_by_split[split]):
                self.leaders.keep({_as_leader(point, row): outcome})

    def _record(self, ends: dict[_Taken, TurnEnd]) -> list[Row]:
        self.ledger.record([(taken.turn, end) for taken, end in ends.items()])
        self.has_news = True  # reported once the worker has new work, since MLflow takes its time
        rows = [row for taken in ends for row in self.taken.pop(folder_of(taken.turn)).rows]
        for row in rows:
            self.running.pop(row, None)
        return rows

    def _choose(self, turns: list[Turn], due: list[Turn]) -> list[Turn]:
        """The turns of a saved stack can only go on together."""
        if saved := saved_stacks(self.shelf.path):
            by_folder = {folder_of(turn): turn for turn in due}
            for names in sorted(saved, key=lambda names: -saved[names]):
                folders = dict.fromkeys(name.partition("/")[0] for name in names)
                if folders.keys() <= by_folder.keys():
                    return [by_folder[folder] for folder in folders]
        return self.source.choose(turns, due)

    def _report(self) -> None:
        if self.has_news:
            self.has_news = False
            self.trials = self.ledger.finished()
            self.done = self.ledger.progress()[0]
            self.best = best_so_far(self.trials, self.source.splits if self.sweep.select == "per_split" else [])
            self._warn_of_failures()
        done = min(self.progress.total, self.done + sum(self.running.values()))
        self.on_news(self.trials, done / self.progress.total, self.best)
        self.progress.update(done, f"{len(self.trials):,} of {self.ledger.planned:,} trials", self.best)

    def _warn_of_failures(self) -> None:
        for trial in self.trials:
            failure = describe_point(trial.point), trial.error
            if trial.error and failure not in self.warned:  # each split's search may meet the same
                self.warned.add(failure)
                warn(f"Trial {trial.name} ({failure[0]}) failed: {trial.error}")


def _as_leader(point: Point, row: Row) -> Row:
    """Another job may have trained the point with other threads, which round differently."""
    return replace(row, name=f"{key_of([point, row.plan.device, row.plan.threads, row.plan.kernels])}/")
