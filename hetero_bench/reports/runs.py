"""Finished trainings, with the numbers that tables take from them."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path, PurePath
from statistics import fmean

import pandas as pd

from hetero_bench.base.errors import UserError
from hetero_bench.base.terminal import warn
from hetero_bench.records.caveats import published_beside
from hetero_bench.records.folders import read_results
from hetero_bench.records.formats import read_arrays
from hetero_bench.records.result import GraphResult, Result
from hetero_bench.reports.answers import Answers, reading_matrix
from hetero_bench.reports.pages.summary import METRIC_NAMES
from hetero_bench.training.task import Replicate

ROUNDING = 1e-3  # by which a score from the stored probabilities may differ from the one from the logits
METRICS = tuple(name for name in METRIC_NAMES if name != "h_neighbor_by_class")
FRAME_COLUMNS = (
    *("model", "dataset", "score", "test", "test_std", "val", "val_std", "state", "split", "splits", "seeds"),
    *("trials", "recipe", "published", "parameters", "seconds", "started", "folder"),
)


@dataclass(frozen=True, eq=False)
class Run:
    """What tables derive from a result. A missing number is NaN here, so that it can be computed with."""

    result: Result

    @property
    def val(self) -> float:
        return _number(self.result.val.mean)

    @property
    def mean(self) -> float:
        return _number(self.result.test.mean)

    @property
    def std(self) -> float:
        return _number(self.result.test.std)

    @property
    def metrics(self) -> dict[str, float]:
        return metrics_of(self.result)

    @cached_property
    def scores(self) -> dict[Replicate, float]:
        """The test scores of the complete replicates."""
        rows = (row for row in self.result.replicates if row.state == "complete")
        return {Replicate(row.split, row.seed): row.test for row in rows if row.test is not None}

    @cached_property
    def answers(self) -> Answers:
        """From predictions.npz; the scores alone if that is missing, damaged or another run's."""
        sizes = self.result.split.sizes
        scores_only = Answers(self.scores, fmean(size.train for size in sizes), fmean(size.test for size in sizes))
        try:
            stored = _stored_answers(self.result, scores_only.train_size)
            agree = all(abs(stored.scores[replicate] - score) < ROUNDING for replicate, score in self.scores.items())
        except (UserError, LookupError, TypeError, ValueError):
            return scores_only
        return replace(stored, scores=self.scores) if agree else scores_only

    @property
    def scored(self) -> bool:
        return bool(self.scores) and not math.isnan(self.val + self.mean)

    @property
    def splits(self) -> int:
        return len(self.result.split.indices)

    @property
    def seeds(self) -> int:
        return int(self.result.settings["train.seeds"])

    @property
    def trials(self) -> int:
        return self.result.search.trials if self.result.search else 0

    @property
    def sweep_name(self) -> tuple[str, ...] | None:
        """The sweep's folder and generation. The rest of its journal's path changes when the output folder moves."""
        return PurePath(self.result.search.study).parts[-3:] if self.result.search else None


def metrics_of(result: GraphResult) -> dict[str, float]:
    return {name: _number(result.graph_metrics.numbers[name]) for name in METRICS}


def read_runs(root: Path, skipped: list[str]) -> list[Run]:
    """The trainings under `root`, a copied one once, and no member of `auto`.

    `skipped` gains a reason for each damaged folder.
    """
    runs: dict[tuple, Run] = {}
    for result in read_results(root, skipped):
        if result.member_of:
            continue
        same = result.id, result.title, result.dataset.fingerprint, result.split.hash, result.val, result.test
        runs.setdefault(same, Run(result))
    return list(runs.values())


def results_frame(root: Path) -> pd.DataFrame:
    """One row per run, the earliest first: its scores as fractions, its settings by dotted key, the graph's metrics."""
    skipped: list[str] = []
    runs = sorted(read_runs(root, skipped), key=lambda run: run.result.environment.started)
    for reason in skipped:
        warn(f"Skipped a folder: {reason}")
    return pd.DataFrame(map(_row, runs)) if runs else pd.DataFrame(columns=FRAME_COLUMNS)


def _row(run: Run) -> dict[str, object]:
    result = run.result
    published = published_beside(result)
    settings = {key: value for key, value in result.settings.items() if key.startswith(("model.", "graph.", "train."))}
    return {
        "model": result.model,
        "dataset": result.dataset.name,
        "score": result.score,
        "test": run.mean,
        "test_std": run.std,
        "val": run.val,
        "val_std": _number(result.val.std),
        "state": result.state,
        "split": result.split.name,
        "splits": run.splits,
        "seeds": run.seeds,
        "trials": run.trials,
        "recipe": result.recipe.name,
        "published": published.mean if published else math.nan,
        "parameters": result.parameters,
        "seconds": result.environment.seconds,
        "started": pd.to_datetime(result.environment.started, unit="s", utc=True),
        "folder": result.folder,
        "seed": result.settings["seed"],
        **settings,
        **run.metrics,
    }


def _stored_answers(result: Result, train_size: float) -> Answers:
    arrays = read_arrays(result.folder / "predictions.npz")
    splits = arrays["split"].tolist()
    replicates = map(Replicate, splits, arrays["seed"].tolist())
    probabilities = dict(zip(replicates, arrays["probabilities"], strict=True))
    test_masks = dict(zip(splits, arrays["test_mask"], strict=True))
    reads = None
    if "edge_index" in arrays:
        neighbors, loops = result.settings["graph.neighbors"], result.settings["graph.self_loops"]
        reads = reading_matrix(arrays["edge_index"], result.dataset.nodes, neighbors, loops)
    predicted = dict(zip(probabilities, arrays["predicted"], strict=True))
    rare = dict(zip(splits, arrays["rare_class"], strict=True)) if "rare_class" in arrays else None
    return Answers.of(probabilities, test_masks, arrays["labels"], result.score, train_size, reads, predicted, rare)


def _number(value: float | None) -> float:
    return math.nan if value is None else value
