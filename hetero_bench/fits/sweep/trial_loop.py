"""Handing a sweep's open trials to the workers. Only this process touches the ledger."""

import time
from contextlib import closing
from statistics import fmean

from hetero_bench.base.errors import MachineError, SettingsError
from hetero_bench.base.terminal import count, note, warn
from hetero_bench.base.terminal.progress import Progress
from hetero_bench.experiment.experiment import Experiment
from hetero_bench.experiment.job import Job
from hetero_bench.fits.fit import OnNews
from hetero_bench.fits.sweep.ledger import Ledger
from hetero_bench.fits.sweep.trial_stacks import Stacker
from hetero_bench.fits.sweep.trial_work import Checkpoint, TrialWork
from hetero_bench.fits.sweep.turns import Turn, TurnEnd
from hetero_bench.fits.sweep.unfinished import UNFINISHED, Unfinished
from hetero_bench.records.trials import describe_point
from hetero_bench.reports.selection import best_for_split, best_trial
from hetero_bench.training.failures import describe_error
from hetero_bench.training.workers.dispatch import Ending, Workload, dispatch


class TrialLoop:
    def __init__(self, job: Job, experiment: Experiment, ledger: Ledger, progress: Progress, on_news: OnNews) -> None:
        self.job = job
        self.ledger = ledger
        self.progress = progress
        self.on_news = on_news
        self.devices = job.devices
        self.splits = [split.index for split in experiment.splits.members]
        self.stacker = Stacker(experiment, self.devices, ledger.space, len(ledger.searches))
        self.unfinished = Unfinished(ledger.folder / UNFINISHED, self.splits)
        self.running: dict[TrialWork, float] = {}  # how far each is, in whole trials
        self.taken: dict[TrialWork, float] = {}  # when
        self.trials = ledger.finished()
        self.warned = {(describe_point(trial.point), trial.error) for trial in self.trials}
        self.has_news = True
        self.done = 0.0
        self.best: float | None = None

    def run(self) -> None:
        workload = Workload(self._take, self._hear, self._expects_more)
        with closing(dispatch(workload, self.devices, isolated=True)) as endings:  # a point may crash its process
            for ending in endings:
                work, ends = ending.work, _ends(ending)
                self.ledger.record(zip(work.turns, ends, strict=True), time.monotonic() - self.taken.pop(work))
                if not ending.error:  # or a later job tries them again
                    self.unfinished.discard(work.turns)
                self.running.pop(work, None)
                self.has_news = True  # reported once the worker has new work, since MLflow takes its time

    def _take(self) -> TrialWork | None:
        turns = self.ledger.claim(self._choose, self.stacker.batch, self.stacker.in_step)
        if not turns:
            return None
        cores = max(1, self.job.cores // len(self.devices))
        rows = self.stacker.rows_for(turns[0].point)
        work = TrialWork(self.ledger.space.config, self.job.graphs, turns, cores, rows, self.unfinished)
        self.taken[work] = time.monotonic()
        return work

    def _choose(self, turns: list[Turn], due: list[Turn]) -> list[Turn]:
        if saved := self.unfinished.cut_short(due):
            begun, epochs = saved
            note(f"Going on with {count(len(begun), 'trial')} after epoch {epochs:,}")
            return begun
        return self.stacker.choose(turns, due)

    def _hear(self, work: TrialWork, message: float | Checkpoint) -> list[int] | None:
        if isinstance(message, Checkpoint):
            vals = {work.turns[place]: val for place, val in message.vals.items()}
            return list(map(work.turns.index, self.ledger.to_prune(vals, message.step, self.stacker.batch)))
        self.running[work] = message * sum(turn.share for turn in work.turns)
        self._report()
        return None

    def _expects_more(self) -> bool:
        """A next round needs every job. Without one, only some stay, to take over what a dying job drops."""
        self.has_news = True
        self._report()
        stays = self.job.config.sweep.stays_to_the_end or self.ledger.space.is_steered
        return stays and len(self.trials) < self.ledger.planned

    def _report(self) -> None:
        if self.has_news:
            self.has_news = False
            self.trials = self.ledger.finished()
            self.done = self.ledger.progress()[0]
            self.best = self._best_so_far()
            self._warn_of_failures()
        done = min(self.progress.total, self.done + sum(self.running.values()))
        self.on_news(self.trials, done / self.progress.total, self.best)
        self.progress.update(done, f"{len(self.trials):,} of {self.ledger.planned:,} trials", self.best)

    def _best_so_far(self) -> float | None:
        """The validation score that the winners would have if the sweep ended now."""
        if self.ledger.space.config.sweep.select == "shared":
            best = best_trial(self.trials)
            return best.val if best else None
        winners = {split: best_for_split(self.trials, split) for split in self.splits}
        scores = [winner.val_by_split[split] for split, winner in winners.items() if winner]
        return fmean(scores) if len(scores) == len(self.splits) else None

    def _warn_of_failures(self) -> None:
        for trial in (trial for trial in self.trials if trial.error):
            point = describe_point(trial.point)
            if (point, trial.error) not in self.warned:  # each split's search may meet the same
                self.warned.add((point, trial.error))
                warn(f"Trial {trial.name} ({point}) failed: {trial.error}")


def _ends(ending: Ending[TrialWork]) -> list[TurnEnd]:
    turns = ending.work.turns
    if isinstance(ending.error, SettingsError):
        return [TurnEnd(error=describe_error(ending.error))] * len(turns)
    if isinstance(ending.error, MachineError):
        cause = f"At {describe_point(turns[0].point)}: {ending.error.cause}"
        raise MachineError(cause, ending.error.remedy, ending.error.key) from ending.error
    if ending.error:
        raise ending.error
    return ending.answer
