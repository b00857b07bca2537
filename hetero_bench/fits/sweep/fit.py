"""A job's sweep: train the open trials, choose the winners on validation, and write what was learned."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from hetero_bench.base.bounds import limit_trainings
from hetero_bench.base.files import write_text
from hetero_bench.base.terminal import count, note
from hetero_bench.base.terminal.progress import Progress
from hetero_bench.config.trees import flatten
from hetero_bench.experiment.experiment import Experiment
from hetero_bench.experiment.identity import sweep_id
from hetero_bench.experiment.job import Job
from hetero_bench.fits.sweep.findings import Findings
from hetero_bench.fits.sweep.folder import as_begun, open_sweep_folder, searched_splits
from hetero_bench.fits.sweep.ledger import Ledger
from hetero_bench.fits.sweep.page import sweep_page
from hetero_bench.fits.sweep.space import Space
from hetero_bench.fits.sweep.trial_loop import OnNews, TrialLoop
from hetero_bench.fits.sweep.winners import Winners
from hetero_bench.fits.trainings import Evaluation
from hetero_bench.records import result
from hetero_bench.records.formats import Record
from hetero_bench.records.rerun import write_rerun
from hetero_bench.records.trials import LOST, SWEEP_PAGE, TRIALS, write_trials
from hetero_bench.reports.pages import html
from hetero_bench.reports.selection import best_trial
from hetero_bench.training.plan import make_plan
from hetero_bench.training.scores import SCORES


class Sweep:
    def __init__(self, job: Job, experiment: Experiment) -> None:
        self.job = job
        self.experiment = experiment
        self.splits = [split.index for split in experiment.splits.members]
        self.space = Space.of(job.config, job.typed_keys)
        limit_trainings("sweep.trials", len(self.space.slots), len(self.splits))
        self.config = as_begun(experiment, self.space, job.typed_keys)
        self.space = replace(self.space, config=self.config)
        folder, ledger_id = open_sweep_folder(experiment, self.space, job.submission)
        self.ledger = Ledger(folder, self.space, searched_splits(experiment, self.space))
        self.id = sweep_id(ledger_id, self.config, len(self.space.slots))
        # These are set by `choose`.
        self.winners: Winners | None = None
        self.findings: Findings | None = None
        self.at_best: Evaluation | None = None  # of the best point on all splits; it trains only if they share it
        self.evaluations: dict[str, Evaluation] = {}

    def search(self, on_news: OnNews) -> None:
        """Train the open trials."""
        self._announce()
        done, total = self.ledger.progress()
        with self.ledger, Progress("Sweep", total, done) as progress:
            TrialLoop(self.job, self.experiment, self.ledger, progress, on_news).run()

    def choose(self, threads: int) -> list[Evaluation]:
        """The winners, to be trained with all seeds. Their stacks are kept with the trials, and never trained again."""
        trials = self.ledger.finished()
        choosing = self.splits if self.config.sweep.select == "per_split" and len(self.splits) > 1 else []
        self.winners = Winners.among(trials, self.space, choosing)
        self.findings = Findings(self.space, trials, self.winners.best)
        experiment = Experiment.load(self.config.with_values(self.winners.best), self.job.graphs)
        plan = make_plan(experiment.task, self.job.cores)
        self.at_best = Evaluation(experiment, plan, self.ledger.folder / "winners")
        self.evaluations = self.winners.evaluations(self.at_best, self.job.graphs, threads)
        return list(self.evaluations.values())

    def summary(self) -> Record:
        """The `sweep` of result.json."""
        trials = self.ledger.finished()
        states = Counter(trial.state for trial in trials)
        best = best_trial([trial for trial in trials if trial.split is None])
        epochs = [trial.epochs for trial in trials if trial.epochs is not None]
        summary: Record = {
            **{state: states[state] for state in ("complete", "pruned", "failed")},
            "lost": sum(trial.error.startswith(LOST) for trial in trials),
            "best": best.point if best else None,
            "name": self.config.sweep.name,
            "select": self.config.sweep.select,
            "keys": list(self.space.distributions),
            "planned": self.ledger.planned,
            "searches": len(self.ledger.searches),
            "epochs": sum(epochs) if len(epochs) == len(trials) else None,
            "steered": self.space.is_steered and len(self.ledger.searches) == 1,
            "study": str(self.ledger.journal.path),
        }
        if self.winners and self.findings:
            summary |= {"best": self.winners.best, "best_by_split": self.winners.by_split, **self.findings.summary()}
        return summary

    def write_files(self, folder: Path) -> None:
        write_trials(folder / TRIALS, self.ledger.finished(), list(self.space.distributions))
        if self.at_best and self.findings:
            for name, winner in ({"best": self.at_best} | self.evaluations).items():
                write_rerun(folder / f"{name}.yaml", winner.experiment.config, winner.plan, self.job.names_model)
            title = f"{self.config.model.name} on {self.config.dataset.name}"
            score = SCORES[self.config.dataset.score].name
            page = sweep_page(title, score, result.Sweep.of(**self.summary()), self.findings)
            write_text(folder / SWEEP_PAGE, html.render(page, folder))

    def _announce(self) -> None:
        total, searches = self.ledger.planned, len(self.ledger.searches)
        finished = len(self.ledger.finished())
        if self.config.sweep.select != self.job.config.sweep.select:
            note(
                "An earlier release began this sweep with one search for all splits, so it goes on under "
                "sweep.select=shared. Add sweep.select=per_split to start a search for each split."
            )
        if fixed := sorted(self.job.typed_keys & flatten(self.config.sweep.space).keys()):
            note(f"Fixed on the command line, and so not swept: {', '.join(fixed)}")
        if self.space.left_out:
            note(f"Not swept, since this model does not use them: {', '.join(self.space.left_out)}")
        if self.config.sweep.sampler == "tpe" and self.space.is_grid:
            note(f"The space has only {count(len(self.space.slots), 'point')}, so each is trained once")
        if finished:
            note(f"Resuming: {finished:,} of {count(total, 'trial')} are finished")
        elif (done := self.ledger.progress()[0]) > 0:
            note(f"Resuming: {done / self.ledger.progress()[1]:.0%} of the halving is done")
        if missing := total - finished:
            workers, splits = self.job.devices[:missing], len(self.splits)
            work = f"{count(missing, 'trial')} × {count(splits, 'split')} = {count(missing * splits, 'training')}"
            if searches > 1:
                work = f"{count(missing, 'trial')} in a search for each of {searches} splits"
            note(
                f"{work}, then {len(self.experiment.task.replicates):,} for the winner; "
                f"{count(len(workers), 'worker')} on {', '.join(sorted(set(workers)))}"
            )
