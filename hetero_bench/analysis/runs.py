"""Reading finished trainings from their folders."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from hetero_bench.analysis.statistics import BySplit, Sizes
from hetero_bench.base.errors import UserError
from hetero_bench.config import recipes
from hetero_bench.config.recipes import Published
from hetero_bench.config.schema import flatten
from hetero_bench.pages.summary import METRIC_NAMES, SCORE_NAMES
from hetero_bench.records.folders import job_folders
from hetero_bench.records.formats import Record, read_json
from hetero_bench.records.result import RESULT
from hetero_bench.terminal import count

METRICS = tuple(name for name in METRIC_NAMES if name != "h_neighbor_by_class")


@dataclass(frozen=True, eq=False)
class Run:
    """A result.json, with all that tables need taken out and checked. A missing number is NaN."""

    folder: Path
    record: Record
    settings: dict[str, Any]  # the config, by dotted key
    model: str
    dataset: str
    fingerprint: str
    split: str
    split_hash: str
    score: str
    metrics: dict[str, float]
    val: float
    mean: float
    std: float
    by_split: BySplit
    sizes: Sizes
    splits: int
    available: int
    seeds: int
    lost: int  # replicates that diverged or were cut off
    trials: int  # of the search that chose its settings
    study: str  # where those trials are kept
    published: Published | None
    epochs_cut: bool
    started: float

    @classmethod
    def of(cls, folder: Path, record: Record) -> "Run":
        try:
            return cls._of(folder, record)
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise UserError(f"{folder / RESULT} is not a whole result. Restore it, or run its job again.") from error

    @classmethod
    def _of(cls, folder: Path, record: Record) -> "Run":
        settings, split, sweep = flatten(record["config"]), record["split"], record.get("sweep") or record.get("tuned")
        scores = defaultdict(list)
        for row in record["replicates"]:
            if row["state"] == "complete" and row["test"] is not None:
                scores[int(row["split"])].append(float(row["test"]))
        recipe = recipes.settings(
            settings["recipe.name"], settings["model.id"], recipes.dataset_id(record["config"]["dataset"])
        )
        published = record["published"]
        _ = SCORE_NAMES[record["score"]]
        return cls(
            folder=folder,
            record=record,
            settings=settings,
            model=str(settings["model.name"]),
            dataset=str(record["dataset"]["name"]),
            fingerprint=str(record["dataset"]["fingerprint"]),
            split=str(split["name"]),
            split_hash=str(split["hash"]),
            score=record["score"],
            metrics=metrics_of(record),
            val=_number(record["val"]["mean"]),
            mean=_number(record["test"]["mean"]),
            std=_number(record["test"]["std"]),
            by_split={index: fmean(values) for index, values in scores.items()},
            sizes=Sizes(*(fmean(sizes[part] for sizes in split["sizes"]) for part in ("train", "test"))),
            splits=len(split["indices"]),
            available=int(split["available"]),
            seeds=int(settings["train.seeds"]),
            lost=len(record["replicates"]) - sum(map(len, scores.values())),
            trials=sum(int(sweep[state]) for state in ("complete", "pruned", "failed")) if sweep else 0,
            study=str(sweep["study"]) if sweep else "",
            published=Published(**published | {"mean": float(published["mean"])}) if published else None,
            epochs_cut=settings["train.epochs"] < recipe.get("train.epochs", 0),
            started=float(record["environment"]["started"]),
        )

    @property
    def scored(self) -> bool:
        return bool(self.by_split) and not math.isnan(self.val + self.mean)

    @property
    def protocol(self) -> str:
        return f"{self.splits} × {self.seeds}"

    @property
    def shortfalls(self) -> list[str]:
        """How its protocol is partial."""
        causes = {
            f"{self.splits} of {self.available} splits": self.splits < self.available,
            f"{count(self.lost, 'replicate')} diverged or cut off": self.lost,
            f"{count(self.settings['train.epochs'], 'epoch')}, fewer than its recipe": self.epochs_cut,
        }
        return [cause for cause, applies in causes.items() if applies]


def metrics_of(record: Record) -> dict[str, float]:
    return {name: _number(record["graph_metrics"][name]) for name in METRICS}


def read_runs(root: Path, skipped: list[str]) -> Iterator[Run]:
    """The trainings under `root`. `skipped` gains a reason for each damaged folder."""
    for folder in job_folders(root):
        try:
            record = read_json(folder / RESULT)
            config = record.get("config")
            if not isinstance(config, dict) or config.get("command", "train") == "train":
                yield Run.of(folder, record)
        except UserError as error:
            skipped.append(str(error))


def best_on_validation(runs: Iterable[Run]) -> Run:
    """A mean over all replicates comes before one over some. Of equal runs the earliest wins."""
    return min(runs, key=lambda run: (run.splits - len(run.by_split), -round(run.val, 12), run.started))


def _number(value: Any) -> float:
    return math.nan if value is None else float(value)
