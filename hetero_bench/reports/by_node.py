import math
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from hetero_bench.data import edges
from hetero_bench.records.formats import read_arrays
from hetero_bench.reports.comparison import Benchmark
from hetero_bench.reports.pages.charts import Chart, Panel, series, shorten
from hetero_bench.reports.runs import PREDICTED, Run
from hetero_bench.training.scoring.credits import Guesses
from hetero_bench.training.scoring.scores import SCORES, ScoreKey

GROUPS = 5
FEWEST_NODES = 10  # distinct test nodes in a group


class Groups(NamedTuple):
    of_node: np.ndarray  # -1 for none
    names: list[str]


def by_degree(edge_index: np.ndarray, labels: np.ndarray, is_tested: np.ndarray) -> Groups:
    """Make the groups as equal in size as whole degrees allow."""
    degrees = np.bincount(edges.simple(edge_index, len(labels))[1], minlength=len(labels))
    lowest = _merged(np.quantile(degrees, np.arange(GROUPS) / GROUPS, method="lower").tolist(), degrees[is_tested])
    spans = pairwise([*lowest, degrees.max() + 1])
    names = [f"{low}" if low == end - 1 else f"{low}–{end - 1}" for low, end in spans]
    return Groups(np.digitize(degrees, lowest) - 1, names)


def by_homophily(edge_index: np.ndarray, labels: np.ndarray, is_tested: np.ndarray) -> Groups:
    neighbors, nodes = edges.simple(edge_index, len(labels))
    labeled = np.bincount(nodes[labels[neighbors] >= 0], minlength=len(labels))
    alike = np.bincount(nodes[labels[neighbors] == labels[nodes]], minlength=len(labels))
    percents = np.where(labeled > 0, 100 * alike // np.maximum(labeled, 1), -1)
    lowest = _merged(list(range(0, 100, 100 // GROUPS)), percents[is_tested])
    return Groups(np.digitize(percents, lowest) - 1, [f"{low}–{end}" for low, end in pairwise([*lowest, 100])])


def _merged(lowest: list[int], values: np.ndarray) -> list[int]:
    """Drop each group's lower bound that leaves too few of the values on either side of it."""
    kept = lowest[:1]
    for bound in lowest[1:]:
        below, above = (kept[-1] <= values) & (values < bound), values >= bound
        if min(below.sum(), above.sum()) >= FEWEST_NODES:
            kept.append(bound)
    return kept


# By the name of its files: how it groups the nodes, the label of its axis, and its caption.
CHARTS: dict[str, tuple[Callable[..., Groups], str, str]] = {
    "by_degree": (by_degree, "Degree", "by their number of neighbours in the undirected graph"),
    "by_homophily": (
        by_homophily,
        "Neighbours of the same class (%)",
        "by their own homophily, which a node without labelled neighbours lacks",
    ),
}


def node_charts(columns: list[Benchmark]) -> list[Chart]:
    """There are none if no run's folder holds its predictions and its graph's edges."""
    rows = [row for column in columns for row in _scores(column)]
    scores = pd.DataFrame(rows, columns=["chart", "dataset", "model", "group", "nodes", "score"])
    score_names = {column.name: SCORES[column.any_run.result.score].name for column in columns}
    by_chart = scores.groupby("chart", sort=False)
    return [_chart(str(name), numbers.drop(columns="chart"), score_names) for name, numbers in by_chart]


def _scores(column: Benchmark) -> Iterator[tuple[object, ...]]:
    runs = {row: run for row, run in column.cells.items() if run.answers.reads is not None}
    if not runs:
        return
    arrays = read_arrays(next(iter(runs.values())).portions[0].result.folder / PREDICTED)
    graph = arrays["edge_index"], arrays["labels"], arrays["test_mask"].any(axis=0)
    groupings = {name: group(*graph) for name, (group, _, _) in CHARTS.items()}
    for row, run in runs.items():
        tests = list(_tests(run))
        for chart, groups in groupings.items():
            for group, name in enumerate(groups.names):
                is_member = groups.of_node == group
                if nodes := len({node for nodes, _ in tests for node in nodes[is_member[nodes]].tolist()}):
                    score = _score(run.result.score, tests, is_member)
                    yield chart, column.name, row, name, nodes, score


def _tests(run: Run) -> Iterator[tuple[np.ndarray, Guesses]]:
    for portion in run.portions:
        arrays = read_arrays(portion.result.folder / PREDICTED)
        for index in np.flatnonzero(np.isin(arrays["split"], portion.splits)):
            nodes = np.flatnonzero(arrays["test_mask"][index])
            rare_class = arrays["rare_class"][index] if "rare_class" in arrays else 1
            answers = arrays["probabilities"][index, nodes], arrays["predicted"][index, nodes]
            yield nodes, Guesses(*answers, arrays["labels"][nodes], rare_class)


def _score(score: ScoreKey, tests: list[tuple[np.ndarray, Guesses]], is_member: np.ndarray) -> float:
    """Return the mean over the replicates in which the group has a score, weighted by its size there."""
    credits = []
    for nodes, guesses in tests:
        if (inside := is_member[nodes]).any():
            answers = guesses.probabilities[inside], guesses.predicted[inside]
            credits.append(SCORES[score].credits(Guesses(*answers, guesses.labels[inside], guesses.rare_class)))
    known = [credit for credit in credits if not np.isnan(credit).any()]
    return float(np.concatenate(known).mean()) if known else math.nan


def _chart(name: str, numbers: pd.DataFrame, score_names: dict[str, str]) -> Chart:
    _, axis, how = CHARTS[name]
    panels, models = list(numbers.groupby("dataset", sort=False)), list(numbers.model.unique())

    def draw(all_axes: list[Panel]) -> None:
        for axes, (dataset, panel) in zip(all_axes, panels, strict=True):
            sizes = dict(zip(panel.group, panel.nodes, strict=True))
            for model, curve in panel.groupby("model", sort=False):  # a legend skips a label that starts with _
                places = curve.group.map(list(sizes).index)
                axes.plot(places, 100 * curve.score, label=f" {shorten(str(model))}", **series(models.index(model)))
            axes.set_xticks(range(len(sizes)), [f"{group}\n({size:,})" for group, size in sizes.items()], fontsize=8)
            axes.set(title=shorten(str(dataset)), xlabel=axis, ylabel=f"Test {score_names[str(dataset)]} (%)")

    caption = f"The score on the test nodes {how}. In brackets: the distinct test nodes in each group."
    return Chart(name, caption, numbers, draw, len(panels))
