"""Training models with and without the edges on the same splits, and the best of them again on a rewired graph."""

import math
import shutil
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any

from scipy.special import softmax

from hetero_bench.base.errors import UserError
from hetero_bench.base.terminal import count, note
from hetero_bench.config.overrides import STEERING_SECTIONS, override_section
from hetero_bench.config.study import Caps
from hetero_bench.data.graph import SPARSE_WIDTH
from hetero_bench.diagnosis.chance import rewired
from hetero_bench.experiment.experiment import Experiment
from hetero_bench.experiment.job import Job
from hetero_bench.fits.fit import Fit, ignore_news
from hetero_bench.fits.plain import STACKS, PlainFit
from hetero_bench.reports.answers import Answers, reading_matrix
from hetero_bench.reports.selection import best_on_validation
from hetero_bench.reports.significance import compare
from hetero_bench.reports.statistics import Difference
from hetero_bench.running.scoring import score_replicates
from hetero_bench.training.decisions import Decision
from hetero_bench.training.scores import ACCURACY, ScoreKey

GNNS = ("gcn", "sage", "cagnn_gcn")
FITTED = ("logreg", "trees")
BUDGETS = {
    "smoke": Caps(epochs=20, splits=3, seeds=1),
    "quick": Caps(epochs=200, splits=10, seeds=1),
    "hour": Caps(epochs=500, splits=10, seeds=3),
    "paper": Caps(epochs=1000, splits=10, seeds=10),
}
FEWEST_OWN_SPLITS = 3  # with fewer, seeds make up the number of trainings


@dataclass(frozen=True, eq=False)
class Candidate:
    """NaN if every replicate diverged."""

    model: str
    neighbors: str | None  # None where it makes no difference
    overrides: dict[str, Any]  # that train it again
    val: float
    test: float
    std: float | None
    by_split: dict[int, float]
    answers: Answers

    @property
    def record(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "answers"}

    @property
    def name(self) -> str:
        return self.model + (f", neighbors={self.neighbors}" if self.neighbors else "")


@dataclass(frozen=True)
class Evidence:
    mlp: Candidate
    logreg: Candidate
    gnns: list[Candidate]  # and the trees
    best: Candidate  # on validation
    rewired: Candidate
    budget: str
    score: ScoreKey

    @property
    def blind(self) -> Candidate:
        """The better on validation of the two models that ignore the edges."""
        return best_on_validation([self.mlp, self.logreg], lambda candidate: candidate.val)

    def gain(self, score: Candidate, base: Candidate) -> Difference:
        return compare(score.answers, base.answers)


class Contest:
    """All models get the same settings. A key on the command line outranks them."""

    def __init__(self, job: Job) -> None:
        for key in job.typed_keys:
            if key in ("model", "model.name", "model._target_") or key.split(".")[0] == "sweep":
                raise UserError(f"diagnose chooses its own models, and does not tune. Remove {key}.")
        self.job = job
        self.typed = tuple(o for o in job.overrides if override_section(o) not in STEERING_SECTIONS)
        first = Experiment.load(job.config, job.graphs)
        self.graph, self.remarks = first.graph, list[str]()
        if self.graph.names and self.graph.names.from_degrees:
            self.remarks.append(
                "The only features are the degrees, so this asks whether the edges tell more than those."
            )
        self.score = first.score
        if self.score != ACCURACY.key:
            self.remarks += first.chosen
        self.shared = self._shared(first)
        directions = [job.config.graph.neighbors] if "graph.neighbors" in job.typed_keys else ["both"]
        if self.graph.directed and "graph.neighbors" not in job.typed_keys:
            directions += ["out", "in"]
        self.candidates = [self._candidate("mlp", "both"), self._candidate("logreg", "both")]
        self.candidates += [self._candidate(model, direction) for direction in directions for model in GNNS]
        self.candidates.append(self._candidate("trees", "out"))  # which look both ways along an edge
        self.splits = self.candidates[0][1].splits
        for _, experiment in self.candidates:
            replace(experiment).plan(job.cores)  # any mistake shows now; the copy takes its arrays with it

    @property
    def budget(self) -> str:
        train = self.candidates[0][1].config.train
        return (
            f"budget={self.job.config.budget.name}: {len(self.candidates) + 1} models × "
            f"{count(len(self.splits.members), 'split')} × {count(train.seeds, 'seed')} × "
            f"{count(train.epochs, 'epoch')}"
        )

    def run(self, folder: Path) -> Evidence:
        """The folder keeps the finished trainings until all are."""
        self.folder = folder
        note(self.budget)
        mlp, logreg, *gnns = (self._score(*candidate) for candidate in self.candidates)
        if math.isnan(mlp.val) or all(math.isnan(score.val) for score in gnns):
            raise UserError("The trainings diverged. Try graph.features=standardized, or lower train.lr.")
        best = best_on_validation((gnn for gnn in gnns if not math.isnan(gnn.val)), lambda gnn: gnn.val)
        values, experiment = self.candidates[2 + gnns.index(best)]
        control = self._score(
            values, replace(experiment, graph=rewired(self.graph, self.job.config.graph.seed)), ", rewired"
        )
        shutil.rmtree(folder / STACKS)
        return Evidence(mlp, logreg, gnns, best, control, self.budget, self.score)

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

    def _candidate(self, model: str, neighbors: str) -> tuple[dict[str, Any], Experiment]:
        # SAGE and CAGNN keep a node's own state apart from its neighbours'. GCN needs the loop to see it at all.
        graph = {} if model == "mlp" else {"graph.neighbors": neighbors, "graph.self_loops": model == "gcn"}
        values = {"model": model, **{k: v for k, v in graph.items() if k not in self.job.typed_keys}, **self.shared}
        typed = self.typed
        if model in FITTED:  # which have none of the networks' keys
            values = {key: value for key, value in values.items() if not key.startswith("model.")}
            typed = tuple(override for override in typed if override_section(override) != "model")
        return values, Experiment.load(self.job.compose(typed, {"command": "train", **values}), self.job.graphs)

    def _score(self, values: dict[str, Any], experiment: Experiment, suffix: str = "") -> Candidate:
        experiment, model = replace(experiment), values["model"]
        neighbors = experiment.config.graph.neighbors if self.graph.directed and model in GNNS else None
        title = f"Training {model}, neighbors={neighbors}{suffix}" if neighbors else f"Training {model}{suffix}"
        fit = PlainFit(replace(self.job, config=experiment.config, title=title), experiment)
        fit.run(self.folder, result_id="", on_news=ignore_news)
        scores, by_split = score_replicates(experiment, fit.outcomes), defaultdict(list)
        for row in scores["replicates"]:
            if row["test"] is not None:
                by_split[row["split"]].append(row["test"])
        val, test = (math.nan if scores[part]["mean"] is None else scores[part]["mean"] for part in ("val", "test"))
        means = {split: fmean(tests) for split, tests in by_split.items()}
        return Candidate(model, neighbors, values, val, test, scores["test"]["std"], means, _answers(fit))


def _answers(fit: Fit) -> Answers:
    graph, config, splits = fit.experiment.graph, fit.experiment.config, fit.experiment.splits
    complete = [outcome for outcome in fit.outcomes.values() if outcome.state == "complete"]
    return Answers.of(
        {outcome.replicate: softmax(outcome.logits, axis=1) for outcome in complete},
        {split.index: split.test for split in splits.members},
        graph.y,
        fit.experiment.score,
        fmean(split.sizes["train"] for split in splits.members),
        reading_matrix(graph.edge_index, graph.num_nodes, config.graph.neighbors, config.graph.self_loops),
        {outcome.replicate: Decision.of(fit.experiment.task, outcome).predicted for outcome in complete},
        {split: part.rare_class for split, part in fit.experiment.task.val.items()},
    )
