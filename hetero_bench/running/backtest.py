"""A fit under `split=time` is scored on the later graph. If a job's edges have times, a backtest adds such a fit."""

import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from hetero_bench.base.errors import SettingsError, UserError
from hetero_bench.base.terminal import count, note
from hetero_bench.config.schema import Config
from hetero_bench.data.splits import SplitSettings
from hetero_bench.experiment.experiment import Experiment
from hetero_bench.experiment.job import Job
from hetero_bench.fits.fit import Fit, Outcomes, ignore_news
from hetero_bench.fits.kinds import fit_for
from hetero_bench.predicting.origin import Origin
from hetero_bench.records.formats import Record
from hetero_bench.records.result import Result
from hetero_bench.running.scoring import score_replicates
from hetero_bench.training.failures import blaming_settings
from hetero_bench.training.scoring.blending import as_logits
from hetero_bench.training.scoring.scores import SCORES
from hetero_bench.training.task import Replicate

FEWEST_NEW_NODES = 20
TIME_SPLIT = {"name": "time", "indices": None, "train": SplitSettings.train, "val": SplitSettings.val}


def wants_backtest(experiment: Experiment) -> bool:
    names = experiment.graph.names
    return names is not None and names.births is not None and not experiment.learns_from_the_past


def in_time(config: Config, job: Job) -> Experiment:
    """If a backtest would say nothing, the error's cause says why."""
    experiment = Experiment.load(config.with_values({"split": TIME_SPLIT}), job.graphs)
    (split,), y = experiment.whole.splits.members, experiment.whole.graph.y
    if (new := split.sizes["test"]) < FEWEST_NEW_NODES:
        raise UserError(f"The newest fifth has only {count(new, 'labelled node')}, and {FEWEST_NEW_NODES} are needed.")
    if SCORES[experiment.score].needs_both_classes and min(len(set(y[part])) for part in (split.val, split.test)) < 2:
        raise UserError(f"The newer nodes are all of one class, so they have no {SCORES[experiment.score].name}.")
    return experiment


def describe_backtest(whole: Experiment, scores: Record) -> Record:
    earlier = whole.splits.earlier
    if earlier is None or earlier.dates is None:
        return {}
    cut_off, until = earlier.dates
    nodes = whole.splits.members[0].sizes["test"]
    majority = scores.get("classes", {}).get("majority_test")
    return {"backtest": scores["test"] | {"cut_off": cut_off, "until": until, "nodes": nodes, "majority": majority}}


class Backtester:
    """A sweep searches again, since the job's own winner was chosen on later nodes too."""

    def __init__(self, job: Job, fit: Fit, train_member: Callable[[Job], Result]) -> None:
        self.job = job
        self.experiment = fit.experiment
        self.train_member = train_member
        self.folder_name = f".backtest_{fit.key}"
        self.record: Record = {}  # for result.json

    def run(self, folder: Path, result_id: str) -> None:
        if self.job.member_of or not wants_backtest(self.experiment):
            return
        try:
            with blaming_settings():
                self.record = self._scores(folder / self.folder_name, result_id)
        except SettingsError as error:
            self.record = {"no_backtest": error.cause}
            note(f"note: There is no backtest. {error.cause}")

    def clean_up(self, folder: Path) -> None:
        shutil.rmtree(folder / self.folder_name, ignore_errors=True)

    def _scores(self, folder: Path, result_id: str) -> Record:
        alone = {"mlflow.enabled": False, "sweep.jobs": 1}
        config = in_time(self.experiment.config.with_values(alone), self.job).config
        job = replace(self.job, config=config, folder=folder, member_of=result_id, title="Backtest", entry=None)
        fit = fit_for(job, self.train_member)
        fit.run(folder, result_id, ignore_news)
        scores = score_replicates(fit.experiment.whole, whole_outcomes(fit))
        if scores["test"]["mean"] is None:
            raise SettingsError("Its training diverged.")
        return describe_backtest(fit.experiment.whole, scores)


def whole_outcomes(fit: Fit) -> Outcomes:
    """Carry a fit's answers over from the earlier graph that it learned from to `fit.experiment.whole`.

    Training and validation nodes keep the logits that they had at the cut-off, so that nothing later has a say in a
    blend or a threshold.
    """
    experiment, outcomes = fit.experiment, dict(fit.outcomes)
    whole, earlier = experiment.whole.graph, experiment.whole.splits.earlier
    if earlier is None or not any(outcome.state == "complete" for outcome in outcomes.values()):
        return outcomes
    predictor, places = fit.predictor(), np.full(whole.num_nodes, -1)
    places[earlier.nodes] = np.arange(len(earlier.nodes))
    had_a_say = predictor.training.train_mask.any(axis=0) | predictor.training.val_mask.any(axis=0)
    may_be_read = had_a_say if earlier.trained_on is None else had_a_say & earlier.trained_on
    training = replace(predictor.training, labels=np.where(may_be_read, predictor.training.labels, -1))
    unlabelled = replace(whole, y=np.full_like(whole.y, -1))
    answers = predictor.predictions(Origin(training, unlabelled, places, as_given=np.arange(whole.num_nodes)))
    for saved, probabilities in zip(predictor.description.replicates, answers.probabilities, strict=True):
        outcome = outcomes[Replicate(saved.split, saved.seed)]
        classes = probabilities.shape[1]
        logits = as_logits(np.pad(probabilities, [(0, 0), (0, whole.num_classes - classes)]))  # new classes come last
        then = outcome.logits[had_a_say]
        logits[earlier.nodes[had_a_say], :classes] = then - then.max(axis=1, keepdims=True)
        outcomes[outcome.replicate] = replace(outcome, logits=logits, readings={})
    return outcomes
