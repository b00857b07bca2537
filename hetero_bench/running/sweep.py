"""A job's search: train the open trials, and choose the winners on validation."""

from collections import Counter
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from hetero_bench.analysis.selection import best_for_split, best_trial
from hetero_bench.base.errors import UserError
from hetero_bench.base.interrupts import deferring_interrupts
from hetero_bench.config.trees import flatten
from hetero_bench.records.formats import Record
from hetero_bench.records.rerun import write_rerun
from hetero_bench.records.trials import LOST, TRIALS, Trial, describe_point, write_trials
from hetero_bench.running.dispatch import Ending, Workload, describe_error, dispatch
from hetero_bench.running.evaluation import Evaluation
from hetero_bench.running.experiment import Experiment
from hetero_bench.running.identity import sweep_id, sweep_identity
from hetero_bench.running.job import Job
from hetero_bench.running.sweep_folder import open_sweep_folder
from hetero_bench.running.trial_stacks import Stacker
from hetero_bench.running.trial_work import Checkpoint, TrialWork
from hetero_bench.search.ledger import Ledger
from hetero_bench.search.space import Space
from hetero_bench.search.turns import TurnEnd
from hetero_bench.terminal import count, note, warn
from hetero_bench.terminal.progress import Progress
from hetero_bench.training.plan import make_plan


class Sweep:
    def __init__(self, job: Job, experiment: Experiment) -> None:
        self.job = job
        self.config = job.config
        self.experiment = experiment
        self.space = Space.of(job.config, job.typed_keys)
        identity = sweep_identity(experiment.identity, job.config, self.space.identity())
        folder, ledger_id = open_sweep_folder(job.config, identity, job.submission)
        self.ledger = Ledger(folder, self.space)
        self.id = sweep_id(ledger_id, job.config, len(self.space.slots))
        self.winners: dict[str, Evaluation] = {}  # by the name of the config file that runs each again
        self.best_by_split: dict[int, Trial] = {}

    @property
    def is_searched(self) -> bool:
        return len(self.ledger.finished()) == len(self.space.slots)

    def search(self, on_trials: Callable[[list[Trial]], None] = lambda _: None) -> None:
        """Train the open trials. `on_trials` hears all finished ones, whenever there are more."""
        self._announce()
        done, total = self.ledger.progress()
        with self.ledger, Progress("Sweep", total, done) as progress:
            _Search(self, progress, on_trials).run()

    def choose(self) -> list[Evaluation]:
        """The winners, to be trained with all seeds."""
        trials = self.ledger.finished()
        best = best_trial(trials)
        if best is None:
            error = next(trial.error for trial in trials if trial.error)
            raise UserError(f"No trial finished; the first failed with: {error}. See {TRIALS}.")
        if self.config.sweep.select == "shared":
            self.winners = {"best": self._evaluation(best)}
            return list(self.winners.values())
        splits = [split.index for split in self.experiment.splits.members]
        self.best_by_split = {split: best_for_split(trials, split) or best for split in splits}
        for trial in {trial.number: trial for trial in self.best_by_split.values()}.values():
            won = [split for split in splits if self.best_by_split[split] is trial]
            self.winners[f"best_split_{won[0]}"] = self._evaluation(trial, won)
        return list(self.winners.values())

    def summary(self) -> Record:
        """The `sweep` of result.json."""
        trials = self.ledger.finished()
        states = Counter(trial.state for trial in trials)
        best = best_trial(trials)
        epochs = [trial.epochs for trial in trials if trial.epochs is not None]
        summary: Record = {
            **{state: states[state] for state in ("complete", "pruned", "failed")},
            "lost": sum(trial.error.startswith(LOST) for trial in trials),
            "best": best.point if best else None,
            "name": self.config.sweep.name,
            "select": self.config.sweep.select,
            "keys": list(self.space.distributions),
            "planned": len(self.space.slots),
            "epochs": sum(epochs) if len(epochs) == len(trials) else None,
            "steered": self.config.sweep.prunes or not self.space.is_grid,
            "study": str(self.ledger.journal.path),
        }
        if self.best_by_split:
            summary["best_by_split"] = {split: trial.point for split, trial in self.best_by_split.items()}
        return summary

    def write_files(self, folder: Path) -> None:
        write_trials(folder / TRIALS, self.ledger.finished(), list(self.space.distributions))
        for name, winner in self.winners.items():
            write_rerun(folder / f"{name}.yaml", winner.experiment.config, winner.plan, self.job.names_model)

    def _evaluation(self, trial: Trial, splits: list[int] | None = None) -> Evaluation:
        """Its stacks are kept with the trials, so that a finished sweep trains nothing again."""
        self.experiment.source.require_unchanged()
        config = self.config.with_values(trial.point | ({"split.indices": splits} if splits else {}))
        experiment = Experiment.load(config, self.job.graphs)
        return Evaluation(experiment, make_plan(experiment.task, self.job.cores), self.ledger.folder / "winners")

    def _announce(self) -> None:
        total = len(self.space.slots)
        finished = len(self.ledger.finished())
        splits = len(self.experiment.splits.members)
        if fixed := sorted(self.job.typed_keys & flatten(self.config.sweep.space).keys()):
            note(f"Fixed on the command line, and so not swept: {', '.join(fixed)}")
        if self.space.left_out:
            note(f"Not swept, since this model does not use them: {', '.join(self.space.left_out)}")
        if self.config.sweep.sampler == "tpe" and self.space.is_grid:
            note(f"The space has only {count(total, 'point')}, so each is trained once")
        if finished:
            note(f"Resuming: {finished} of {count(total, 'trial')} are finished")
        elif (done := self.ledger.progress()[0]) > 0:
            note(f"Resuming: {done / self.ledger.progress()[1]:.0%} of the halving is done")
        if missing := total - finished:
            workers = self.job.devices[:missing]
            note(
                f"{count(missing, 'trial')} × {count(splits, 'split')} = {count(missing * splits, 'training')}, "
                f"then {len(self.experiment.task.replicates):,} for the winner; {count(len(workers), 'worker')} on "
                + ", ".join(sorted(set(workers)))
            )


class _Search:
    """Stands between the ledger and the workers. Only this process touches the ledger."""

    def __init__(self, sweep: Sweep, progress: Progress, on_trials: Callable[[list[Trial]], None]) -> None:
        self.sweep = sweep
        self.ledger = sweep.ledger
        self.progress = progress
        self.on_trials = on_trials
        self.devices = sweep.job.devices
        self.stacker = Stacker(sweep.experiment, self.devices)
        self.running: dict[TrialWork, float] = {}  # how far each is, in whole trials
        self.known = {trial.number for trial in self.ledger.finished()}
        self.has_news = True
        self.done = 0.0
        self.detail = ""

    def run(self) -> None:
        source = self.sweep.experiment.source
        workload = Workload(self._take, self._hear, self._expects_more, before_start=source.require_unchanged)
        with closing(dispatch(workload, self.devices, isolated=True)) as endings:  # a point may crash its process
            for ending in endings:
                with deferring_interrupts():
                    for turn, end in zip(ending.work.turns, _ends(ending), strict=True):
                        self.ledger.record(turn, end)
                self.running.pop(ending.work, None)
                self.has_news = True  # reported once the worker has new work, since MLflow takes its time

    def _take(self) -> TrialWork | None:
        job = self.sweep.job
        if turns := self.ledger.claim(self.stacker.choose, self.stacker.tpe_batch):
            return TrialWork(job.config, job.graphs, turns, cores=max(1, job.cores // len(self.devices)))
        return None

    def _hear(self, work: TrialWork, message: float | Checkpoint) -> list[int] | None:
        if isinstance(message, Checkpoint):
            vals = message.vals.items()
            return [place for place, val in vals if self.ledger.should_prune(work.turns[place], message.step, val)]
        self.running[work] = message * sum(turn.share for turn in work.turns)
        self._report()
        return None

    def _expects_more(self) -> bool:
        """The first job stays for the others' trials, and takes over any they drop. A next rung needs every job."""
        self.has_news = True
        self._report()
        return (self.sweep.config.sweep.job == 0 or self.ledger.halves) and not self.sweep.is_searched

    def _report(self) -> None:
        if self.has_news:
            self.has_news = False
            trials = self.ledger.finished()
            for trial in trials:
                if trial.error and trial.number not in self.known:
                    warn(f"Trial {trial.number} ({describe_point(trial.point)}) failed: {trial.error}")
            self.known.update(trial.number for trial in trials)
            self.done = self.ledger.progress()[0]
            self.detail = f"{len(trials)} of {len(self.sweep.space.slots)} trials"
            if (best := best_trial(trials)) and best.val:
                self.detail += f", best {100 * best.val:.2f} at {describe_point(best.point)}"
            self.on_trials(trials)
        self.progress.update(min(self.progress.total, self.done + sum(self.running.values())), self.detail)


def _ends(ending: Ending[TrialWork]) -> list[TurnEnd]:
    if ending.error:
        return [TurnEnd(error=describe_error(ending.error))] * len(ending.work.turns)
    if ending.lost:
        return [TurnEnd(error=f"{LOST}: {ending.lost}")] * len(ending.work.turns)
    return ending.answer
