import shutil
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from hetero_bench.base.bounds import limit_trainings
from hetero_bench.base.files import write_text
from hetero_bench.base.terminal import count, note
from hetero_bench.base.terminal.progress import Progress
from hetero_bench.config.trees import flatten
from hetero_bench.experiment.experiment import Experiment
from hetero_bench.experiment.identity import sweep_id
from hetero_bench.experiment.job import Job
from hetero_bench.fits.fit import Details, OnNews, Outcomes
from hetero_bench.fits.plain import PlainFit
from hetero_bench.fits.sweep.findings import SweepFindings
from hetero_bench.fits.sweep.folder import as_begun, open_sweep_folder, searched_splits
from hetero_bench.fits.sweep.ledger import Ledger
from hetero_bench.fits.sweep.page import sweep_page
from hetero_bench.fits.sweep.space import Space
from hetero_bench.fits.sweep.trial_loop import TrialLoop
from hetero_bench.fits.sweep.winners import best_trial, choose_winners
from hetero_bench.predicting.predictor import Predictor
from hetero_bench.records.formats import Record
from hetero_bench.records.migrations.settings import sweep_notes
from hetero_bench.records.rerun import write_rerun
from hetero_bench.records.result import Sweep
from hetero_bench.records.trials import SWEEP_PAGE, TRIALS, write_trials
from hetero_bench.reports.pages import html
from hetero_bench.training.plan import make_plan
from hetero_bench.training.scoring.scores import SCORES


class _Choice(NamedTuple):
    findings: SweepFindings
    fit: PlainFit  # of the winners, with all seeds


class SweepFit:
    def __init__(self, job: Job, experiment: Experiment) -> None:
        self.job = job
        # First, as a class may read other files at other points.
        space = Space.of(experiment.config, job.typed_keys, experiment.graph.directed)
        self.plan = experiment.plan(job.cores)
        self.title = f"{job.subject}, tuned"
        self.splits = experiment.splits.indices
        limit_trainings("sweep.trials", len(space.slots), len(self.splits))
        self.space = as_begun(experiment, space, job.typed_keys)
        self.config = self.space.config
        self.notes = sweep_notes(space.config, self.config)
        if self.config != experiment.config:
            experiment = replace(experiment, config=self.config)
            self.plan = experiment.plan(job.cores)
        self.untuned = experiment
        self.experiment = experiment  # and once there is a best point, that one's
        folder, ledger_id = open_sweep_folder(experiment, self.space, job.submission)
        self.ledger = Ledger(folder, self.space, searched_splits(experiment, self.space))
        self.key = sweep_id(ledger_id, self.config, len(self.space.slots))
        self.shares_result = True
        self.uses_processes = len(self.ledger.finished()) != self.ledger.planned
        self.choice: _Choice | None = None

    def run(self, folder: Path, result_id: str, on_news: OnNews) -> None:
        loop = self.search(on_news)
        self.choice = self._choose()
        self.experiment, self.plan = self.choice.fit.experiment, self.choice.fit.settings[0].plan
        self.choice.fit.train(self.ledger.folder / "winners", loop.best_rows())
        shutil.rmtree(loop.leaders.path, ignore_errors=True)

    def search(self, on_news: OnNews) -> TrialLoop:
        self._announce()
        done, total = self.ledger.progress()
        with self.ledger, Progress("Sweep", total, done) as progress:
            loop = TrialLoop(self.job, self.untuned, self.ledger, progress, on_news)
            loop.run()
        return loop

    @property
    def outcomes(self) -> Outcomes:
        return self.choice.fit.outcomes if self.choice else {}

    @property
    def measured(self) -> Record:
        return self.choice.fit.measured if self.choice else {}

    def details(self) -> Details:
        details = self.choice.fit.details() if self.choice else Details()
        details["sweep"] = self._summary()
        return details

    def write_files(self, folder: Path) -> None:
        write_trials(folder / TRIALS, self.ledger.finished(), list(self.space.distributions))
        if self.choice is None:
            return
        summary = self._summary()
        fit = self.choice.fit
        files = {"best": (fit.experiment, fit.plan), "rerun": (fit.experiment, fit.plan)}
        files |= {f"best_split_{split}": setting for split, setting in fit.by_split.items()}
        for name, (experiment, plan) in files.items():
            config = experiment.config.with_values({"sweep.winner_of": summary.trials})
            points = fit.points if name == "rerun" else None
            write_rerun(folder / f"{name}.yaml", config, plan, self.job.names_model, points)
        score = SCORES[self.experiment.score].name
        page = sweep_page(self.job.subject, score, summary, self.choice.findings)
        write_text(folder / SWEEP_PAGE, html.render(page, folder))

    def predictor(self) -> Predictor:
        assert self.choice is not None
        return self.choice.fit.predictor()

    def clean_up(self) -> None:
        """The winners' stacks stay with the trials, so that a finished sweep trains nothing."""

    def _choose(self) -> _Choice:
        trials = self.ledger.finished()
        choosing = self.splits if self.config.sweep.select == "per_split" and len(self.splits) > 1 else []
        best, by_split = choose_winners(trials, self.space, choosing)
        experiment = self.untuned.at(best)
        if self.space.data_keys:
            experiment = Experiment.load(experiment.config, self.job.graphs)
        plan = make_plan(experiment.task, self.job.cores)
        fit = PlainFit(replace(self.job, title=""), experiment, plan, by_split)
        return _Choice(SweepFindings(self.space, trials, best), fit)

    def _summary(self) -> Sweep:
        trials = self.ledger.finished()
        states = Counter(trial.state for trial in trials)
        best = best_trial([trial for trial in trials if trial.split is None])
        epochs = [trial.epochs for trial in trials if trial.epochs is not None]
        summary: Record = {
            **{state: states[state] for state in ("complete", "pruned", "failed")},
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
        if self.choice:
            findings, fit = self.choice
            summary |= {"best": findings.best, "best_by_split": fit.points, **findings.summary()}
        return Sweep.of(**summary)

    def _announce(self) -> None:
        total, searches = self.ledger.planned, len(self.ledger.searches)
        finished = len(self.ledger.finished())
        for line in self.notes:
            note(line)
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
