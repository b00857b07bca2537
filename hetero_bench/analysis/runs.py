"""Finished trainings, with the numbers that tables take from them."""

import math
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePath
from statistics import fmean

import pandas as pd

from hetero_bench.analysis.statistics import BySplit, Sizes
from hetero_bench.config import recipes
from hetero_bench.pages.summary import METRIC_NAMES
from hetero_bench.records.folders import read_results
from hetero_bench.records.result import GraphResult, Result
from hetero_bench.terminal import count, warn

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
    def tests(self) -> dict[int, list[float]]:
        """The test scores of each split's complete replicates."""
        scores = defaultdict(list)
        for row in self.result.replicates:
            if row.state == "complete" and row.test is not None:
                scores[row.split].append(row.test)
        return dict(scores)

    @property
    def by_split(self) -> BySplit:
        return {split: fmean(scores) for split, scores in self.tests.items()}

    @property
    def sizes(self) -> Sizes:
        sizes = self.result.split.sizes
        return Sizes(fmean(size.train for size in sizes), fmean(size.test for size in sizes))

    @property
    def scored(self) -> bool:
        return bool(self.tests) and not math.isnan(self.val + self.mean)

    @property
    def splits(self) -> int:
        return len(self.result.split.indices)

    @property
    def seeds(self) -> int:
        return int(self.result.settings["train.seeds"])

    @property
    def protocol(self) -> str:
        return f"{self.splits} × {self.seeds}"

    @property
    def lost(self) -> int:
        """The replicates that diverged or were cut off."""
        return len(self.result.replicates) - sum(map(len, self.tests.values()))

    @property
    def trials(self) -> int:
        return self.result.search.trials if self.result.search else 0

    @property
    def sweep_name(self) -> tuple[str, ...] | None:
        """The sweep's folder and generation. The rest of its journal's path changes when the output folder moves."""
        return PurePath(self.result.search.study).parts[-3:] if self.result.search else None

    @property
    def shortfalls(self) -> list[str]:
        """How its protocol is partial."""
        result, causes = self.result, []
        if self.splits < result.split.available:
            causes.append(f"{self.splits} of {result.split.available} splits")
        if self.lost:
            causes.append(f"{count(self.lost, 'replicate')} diverged or cut off")
        dataset = recipes.dataset_id(result.config["dataset"])
        recipe = recipes.settings(result.recipe.name, result.settings["model.id"], dataset)
        if result.settings["train.epochs"] < recipe.get("train.epochs", 0):
            causes.append(f"{count(result.settings['train.epochs'], 'epoch')}, fewer than its recipe")
        return causes


def metrics_of(result: GraphResult) -> dict[str, float]:
    return {name: _number(result.graph_metrics.numbers[name]) for name in METRICS}


def read_runs(root: Path, skipped: list[str]) -> list[Run]:
    """The trainings under `root`, a copied one once. `skipped` gains a reason for each damaged folder."""
    runs: dict[tuple, Run] = {}
    for result in read_results(root, skipped):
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
        "published": result.published.mean if result.published else math.nan,
        "parameters": result.parameters,
        "seconds": result.environment.seconds,
        "started": pd.to_datetime(result.environment.started, unit="s", utc=True),
        "folder": result.folder,
        "seed": result.settings["seed"],
        **settings,
        **run.metrics,
    }


def _number(value: float | None) -> float:
    return math.nan if value is None else value
