"""Train models with and without the edges on the same splits, and the best of them again on a rewired graph."""

import math
import shutil
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from scipy.special import softmax

from hetero_bench.base.errors import UserError
from hetero_bench.base.terminal import count, note
from hetero_bench.config.overrides import STEERING_SECTIONS, override_section
from hetero_bench.config.study import Caps
from hetero_bench.data.graph import SPARSE_WIDTH, Graph
from hetero_bench.diagnosis.chance import rewired, without_summaries
from hetero_bench.experiment.experiment import Experiment
from hetero_bench.experiment.job import Job
from hetero_bench.fits.fit import Outcomes
from hetero_bench.fits.plain import STACKS, PlainFit
from hetero_bench.reports.significance import Answers, compare, reading_matrix
from hetero_bench.reports.statistics import Difference
from hetero_bench.running.backtest import in_time, wants_backtest, whole_outcomes
from hetero_bench.running.scoring import majority_scores, score_replicates
from hetero_bench.training.scoring.decisions import Decision
from hetero_bench.training.scoring.scores import ACCURACY, ScoreKey, best_on_validation

GNNS = ("gcn", "sage", "cagnn_gcn")
BLIND = ("mlp", "logreg")
BY_NEIGHBORS = ("link", "svd", "vote")
FITTED = ("logreg", "trees", *BY_NEIGHBORS)
BUDGETS = {
    "smoke": Caps(epochs=20, splits=3, seeds=1),
    "quick": Caps(epochs=200, splits=10, seeds=1),
    "hour": Caps(epochs=500, splits=10, seeds=3),
    "one_seed": Caps(epochs=1000, splits=10, seeds=1),
    "paper": Caps(epochs=1000, splits=10, seeds=10),
}
FEWEST_OWN_SPLITS = 3  # with fewer, seeds make up the number of trainings
BACKTEST_SEEDS = 3


class Entrant(NamedTuple):
    values: dict[str, Any]  # the overrides that make it
    experiment: Experiment
    needs_summaries: bool = False  # which are all that it knows of the edges

    def on(self, change: Callable[[Graph], Graph]) -> "Entrant":
        return self._replace(experiment=self.experiment.on(change))

    @property
    def copy(self) -> Experiment:
        """A copy of the experiment takes the arrays that it builds away with it."""
        return self.experiment.on(lambda graph: graph)


@dataclass(frozen=True, eq=False)
class Candidate:
    """The scores are NaN if every replicate diverged."""

    model: str
    neighbors: str | None  # None where it makes no difference
    overrides: dict[str, Any]  # that train it again
    val: float
    test: float
    std: float | None
    by_split: dict[int, float]
    majority: dict[str, float]  # the scores of always answering the largest class, for "val" and "test"
    answers: Answers

    @property
    def record(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "answers"}

    @property
    def name(self) -> str:
        return self.model + (f", neighbors={self.neighbors}" if self.neighbors else "")

    def gain_over(self, base: "Candidate") -> Difference:
        return compare(self.answers, base.answers)


@dataclass(frozen=True)
class Rematch:
    """The same models compete again under `split=time`."""

    scores: list[Candidate]
    blind: Candidate
    best: Candidate
    cut_off: str
    until: str
    nodes: int


@dataclass(frozen=True)
class Evidence:
    scores: list[Candidate]  # the BLIND ones first
    blind: Candidate  # the best of those on validation
    best: Candidate  # of the others
    rewired: Candidate
    budget: str
    score: ScoreKey
    backtest: Rematch | None


class Contest:
    """All models get the same settings. A key on the command line outranks them."""

    def __init__(self, job: Job) -> None:
        for key in job.typed_keys:
            if key in ("model", "model.name", "model._target_") or key.split(".")[0] == "sweep":
                raise UserError(f"diagnose chooses its own models, and does not tune. Remove {key}.")
        self.job = job
        self.typed = tuple(o for o in job.overrides if override_section(o) not in STEERING_SECTIONS)
        first = Experiment.load(job.config, job.graphs)
        self.graph, self.remarks = first.whole.graph, list[str]()
        if self.graph.names and self.graph.names.from_degrees:
            remark = "The only features are the degrees, so this asks whether the edges tell more than those."
            self.remarks.append(remark)
        self.score = first.score
        if self.score != ACCURACY.key:
            self.remarks += first.chosen
        self.shared = self._shared(first)
        directions = ["both", "out", "in"] if self.graph.directed else ["both"]
        if "graph.neighbors" in job.typed_keys:
            directions = [job.config.graph.neighbors]
        self.entrants = [self._entrant(model, "both").on(without_summaries) for model in BLIND]
        if self.graph.names and self.graph.names.preparation.summaries:
            self.entrants += [self._entrant(model, "both")._replace(needs_summaries=True) for model in BLIND]
            self.remarks.append(
                f"The summaries of a node's edges count as part of the graph, so {' and '.join(BLIND)} get them only "
                "where the table says so."
            )
        self.entrants += [self._entrant(model, direction) for direction in directions for model in GNNS]
        self.entrants.append(self._entrant("trees", "out"))  # which look both ways along an edge
        if job.config.budget.name != "smoke":
            self.entrants += [self._entrant(model, "both") for model in BY_NEIGHBORS]
        self.splits = self.entrants[0].experiment.whole.splits
        train = self.entrants[0].experiment.config.train
        self.budget = (
            f"budget={job.config.budget.name}: {len(self.entrants) + 1} models × "
            f"{count(len(self.splits.members), 'split')} × {count(train.seeds, 'seed')} × "
            f"{count(train.epochs, 'epoch')}"
        )
        for entrant in self.entrants:
            entrant.copy.plan(job.cores)  # any mistake shows now
        self.has_backtest = wants_backtest(first)
        if self.has_backtest:
            try:
                in_time(first.config, job)
            except UserError as error:
                self.has_backtest = False
                self.remarks.append(f"There is no backtest. {error.cause}")

    def run(self, folder: Path) -> Evidence:
        """The folder keeps the finished trainings until all are."""
        self.folder = folder
        note(self.budget)
        scores = [self._score(entrant) for entrant in self.entrants]
        best = _best_with_edges(scores)
        control = self._score(self.entrants[best].on(partial(rewired, seed=self.job.config.graph.seed)), ", rewired")
        backtest = self._backtest() if self.has_backtest else None
        shutil.rmtree(folder / STACKS)
        blind = best_on_validation(scores[: len(BLIND)], lambda candidate: candidate.val)
        return Evidence(scores, blind, scores[best], control, self.budget, self.score, backtest)

    def _backtest(self) -> Rematch:
        """Hold the contest again, with its own validation nodes. Its two winners get more seeds, for an interval."""

        def score(place: int, seeds: int) -> Candidate:
            entrant = self.entrants[place]
            config = entrant.experiment.config.with_values({"train.seeds": seeds})
            entrant = entrant._replace(experiment=in_time(config, self.job))
            return self._score(entrant.on(without_summaries) if place < len(BLIND) else entrant, ", backtest")

        scores = [score(place, seeds=1) for place in range(len(self.entrants))]
        blind, best = best_on_validation(range(len(BLIND)), lambda place: scores[place].val), _best_with_edges(scores)
        for place in (blind, best):
            scores[place] = score(place, BACKTEST_SEEDS)
        splits = in_time(self.entrants[0].experiment.config, self.job).whole.splits
        assert splits.earlier is not None
        assert splits.earlier.dates is not None
        return Rematch(scores, scores[blind], scores[best], *splits.earlier.dates, splits.members[0].sizes["test"])

    def _shared(self, first: Experiment) -> dict[str, Any]:
        budget, typed = self.job.config.budget, self.job.typed_keys
        caps = BUDGETS[budget.name].given | budget.given
        values = {"recipe": "none", "model.layers": 2, "train.epochs": caps["epochs"], "train.seeds": caps["seeds"]}
        values["dataset.score"] = self.score
        if self.graph.names:  # so that all models get the graph as it was read for the first
            values |= {f"dataset.{key}": first.config.tree["dataset"][key] for key in ("directed", "scale")}
        if self.graph.x.shape[1] < SPARSE_WIDTH:  # dropping one of a few features hurts the MLP most
            values["model.input_dropout"] = False
        if first.splits.name != "random" and len(first.splits.members) < FEWEST_OWN_SPLITS:
            values["train.seeds"] = budget.given.get("seeds", max(caps["seeds"], caps["splits"]))
        elif len(first.splits.members) > caps["splits"]:
            values["split.indices"] = [split.index for split in first.splits.members[: caps["splits"]]]
        return {key: value for key, value in values.items() if key not in typed}

    def _entrant(self, model: str, neighbors: str) -> Entrant:
        # SAGE and CAGNN keep a node's own state apart from its neighbours'. GCN needs the loop to see it at all.
        graph = {} if model == "mlp" else {"graph.neighbors": neighbors, "graph.self_loops": model == "gcn"}
        values = {"model": model, **{k: v for k, v in graph.items() if k not in self.job.typed_keys}, **self.shared}
        typed = self.typed
        if model in FITTED:  # which have none of the networks' keys
            values = {key: value for key, value in values.items() if not key.startswith("model.")}
            typed = tuple(override for override in typed if override_section(override) != "model")
        config = self.job.compose(typed, {"command": "train", **values})
        return Entrant(values, Experiment.load(config, self.job.graphs))

    def _score(self, entrant: Entrant, suffix: str = "") -> Candidate:
        experiment, values = entrant.copy, entrant.values
        model = f"{values['model']} with summaries" if entrant.needs_summaries else values["model"]
        neighbors = experiment.config.graph.neighbors if self.graph.directed and model in GNNS else None
        title = f"Training {model}, neighbors={neighbors}{suffix}" if neighbors else f"Training {model}{suffix}"
        job = replace(self.job, config=experiment.config, title=title)
        fit = PlainFit(job, experiment, experiment.plan(job.cores))
        fit.train(self.folder / STACKS)
        outcomes = whole_outcomes(fit)
        scores, by_split = score_replicates(experiment.whole, outcomes), defaultdict(list)
        for row in scores["replicates"]:
            if row["test"] is not None:
                by_split[row["split"]].append(row["test"])
        val, test = (math.nan if scores[part]["mean"] is None else scores[part]["mean"] for part in ("val", "test"))
        means = {split: fmean(tests) for split, tests in by_split.items()}
        answers = _answers(experiment.whole, outcomes)
        majority = majority_scores(experiment.whole)
        return Candidate(model, neighbors, values, val, test, scores["test"]["std"], means, majority, answers)


def _best_with_edges(scores: list[Candidate]) -> int:
    places = [place for place in range(len(BLIND), len(scores)) if not math.isnan(scores[place].val)]
    if math.isnan(scores[0].val) or not places:
        raise UserError("The trainings diverged. Try graph.features=standardized, or lower train.lr.")
    return best_on_validation(places, lambda place: scores[place].val)


def _answers(experiment: Experiment, outcomes: Outcomes) -> Answers:
    graph, config, splits = experiment.graph, experiment.config, experiment.splits
    complete = [outcome for outcome in outcomes.values() if outcome.state == "complete"]
    return Answers.of(
        {outcome.replicate: softmax(outcome.logits, axis=1) for outcome in complete},
        {split.index: split.test for split in splits.members},
        graph.y,
        experiment.score,
        fmean(split.sizes["train"] for split in splits.members),
        reading_matrix(graph.edge_index, graph.num_nodes, config.graph.neighbors, config.graph.self_loops),
        {outcome.replicate: Decision.of(experiment.task, outcome).predicted for outcome in complete},
        {split: part.rare_class for split, part in experiment.task.val.items()},
    )
