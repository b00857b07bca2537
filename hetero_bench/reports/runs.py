import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from statistics import fmean

import numpy as np
import pandas as pd

from hetero_bench.base.errors import UserError
from hetero_bench.base.grouping import grouped
from hetero_bench.base.terminal import warn
from hetero_bench.config.builtin import READ_NO_EDGES
from hetero_bench.records.caveats import published_beside, searched_keys
from hetero_bench.records.folders import CELLS, read_results
from hetero_bench.records.formats import read_arrays
from hetero_bench.records.migrations.files import is_of_multirun
from hetero_bench.records.result import GraphResult, ReplicateScores, Result
from hetero_bench.reports.pages.summary import METRIC_NAMES
from hetero_bench.reports.significance import Answers, reading_matrix
from hetero_bench.training.task import Replicate

PREDICTED = "predictions.npz"
UNPACKED = ".reference"  # the reference runs in an output folder, hidden so that nothing takes them for the user's
ROUNDING = 1e-3  # by which a score from the stored probabilities may differ from the one from the logits
METRICS = tuple(name for name in METRIC_NAMES if not name.startswith("h_neighbor_"))  # without its other forms
FRAME_COLUMNS = (
    *("model", "dataset", "score", "test", "test_std", "val", "val_std", "backtest", "state", "split", "splits"),
    *("seeds", "trials", "recipe", "published", "parameters", "seconds", "started", "folder"),
)


@dataclass(frozen=True, eq=False)
class Portion:
    """These replicates of one folder count towards a run, which numbers their seeds on from `first_seed`."""

    result: Result
    splits: tuple[int, ...]
    first_seed: int = 0

    @property
    def rows(self) -> list[ReplicateScores]:
        return [row for row in self.result.replicates if row.split in self.splits]


@dataclass(frozen=True, eq=False)
class Run:
    """Tables derive their numbers from it. A missing number is NaN here, so that it can be computed with.

    A run may be joined from several. Its result is then the most typical one's, with the replicates that count.
    """

    result: Result
    joined_portions: tuple[Portion, ...] = ()
    joined_runs: tuple["Run", ...] = ()
    grid_keys: tuple[str, ...] = ()  # in which the points of a multirun differ
    grid_trials: int = 0
    winner: "Run | None" = None  # the tuning that a study's cell starts from
    copies: tuple[Result, ...] = ()  # its result in every folder that has it, as each repeat of a sweep does

    @property
    def portions(self) -> tuple[Portion, ...]:
        return self.joined_portions or (Portion(self.result, tuple(self.result.split.indices)),)

    @property
    def members(self) -> tuple["Run", ...]:
        return self.joined_runs or (self,)

    @property
    def started(self) -> float:
        return max(member.result.environment.started for member in self.members)

    @property
    def date(self) -> tuple[float, float]:
        """Order runs by their commands, since a job may wait in a queue, and its node's clock may be wrong."""
        return max(member.result.commanded or member.started for member in self.members), self.started

    @property
    def graph(self) -> str:
        """Return its fingerprint. `model=auto` may keep a direction that other models' runs on the same files drop."""
        return self.result.dataset.as_undirected or self.result.dataset.fingerprint

    @property
    def is_cell(self) -> bool:
        return is_study_cell(self.result.folder)

    @property
    def is_reference(self) -> bool:
        return self.result.folder.parent.name == UNPACKED

    @property
    def multirun(self) -> Path | None:
        folder = self.result.folder
        return folder.parent if not self.is_cell and is_of_multirun(self.result.varied, folder) else None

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
        rows = (row for row in self.result.replicates if row.state == "complete")
        return {Replicate(row.split, row.seed): row.test for row in rows if row.test is not None}

    @cached_property
    def answers(self) -> Answers:
        """Read them from predictions.npz. If that is missing, damaged or another run's, only the scores are known."""
        sizes = self.result.split.sizes
        scores_only = Answers(self.scores, fmean(size.train for size in sizes), fmean(size.test for size in sizes))
        credits: dict[Replicate, np.ndarray] = {}
        test_nodes: dict[int, np.ndarray] = {}
        try:
            results = {portion.result.folder: portion.result for portion in self.portions}
            stored = {folder: _stored_answers(result, scores_only.train_size) for folder, result in results.items()}
            for portion in self.portions:
                own = stored[portion.result.folder]
                test_nodes |= own.test_nodes
                for (split, seed), credit in own.credits.items():
                    if split in portion.splits:
                        credits[Replicate(split, portion.first_seed + seed)] = credit
            agree = all(abs(credits[replicate].mean() - score) < ROUNDING for replicate, score in self.scores.items())
        except (UserError, LookupError, TypeError, ValueError):
            return scores_only
        if not agree:
            return scores_only
        reads = [answers.reads for answers in stored.values()]
        has_edges = all(matrix is not None for matrix in reads)
        return replace(scores_only, test_nodes=test_nodes, credits=credits, reads=reads[0] if has_edges else None)

    @property
    def scored(self) -> bool:
        return bool(self.scores) and not math.isnan(self.val + self.mean)

    @property
    def splits(self) -> int:
        return len(self.result.split.indices)

    @property
    def seeds(self) -> int:
        return len({row.seed for row in self.result.replicates})

    @property
    def trials(self) -> int:
        search = self.result.search
        inherited = self.winner.trials if self.winner else self.result.winner_of  # a cell may take a plain run's folder
        return self.grid_trials or (search.trials if search else inherited or 0)

    @property
    def has_shared_trials(self) -> bool:
        return self.result.is_tuned_on_all_splits or bool(self.winner and self.splits > 1 and not self.has_own_search)

    @property
    def has_own_search(self) -> bool:
        return bool(self.grid_keys or self.result.sweep)

    @property
    def reads_edges(self) -> bool:
        return self.result.settings["model.id"] not in READ_NO_EDGES

    @property
    def tuned_keys(self) -> set[str]:
        return {*self.grid_keys, *searched_keys(self.result)}


def is_study_cell(folder: Path) -> bool:
    return any(
        path.parent.name == CELLS and re.search(r"_[0-9a-f]{16}$", path.name) for path in (folder, *folder.parents)
    )


def metrics_of(result: GraphResult) -> dict[str, float]:
    return {name: _number(value) for name, value in result.graph_metrics.numbers.items()}


def read_runs(roots: Iterable[Path], skipped: list[str]) -> list[Run]:
    """Read the trainings under `roots`, a copied one once, and no member of `auto`.

    `skipped` gains a reason for each damaged folder.
    """
    results = (result for root in roots for result in read_results(root, skipped) if not result.member_of)
    alike = grouped(results, lambda r: (r.id, r.title, r.source, r.dataset.fingerprint, r.split.hash, r.val, r.test))
    # A study and a job of the user's may share one sweep.
    return [Run(min(copies, key=lambda r: is_study_cell(r.folder)), copies=tuple(copies)) for copies in alike.values()]


def results_frame(root: Path) -> pd.DataFrame:
    """Return a row for each run, the earliest first, with its scores as fractions, its settings and its metrics."""
    skipped: list[str] = []
    runs = sorted(read_runs([root], skipped), key=lambda run: run.started)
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
        "backtest": _number(result.backtest.mean if result.backtest else None),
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
    arrays = read_arrays(result.folder / PREDICTED)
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
