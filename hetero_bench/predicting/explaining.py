"""Explain a node's score by how far it moves if a column has its usual value, in the node or in its neighbours."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp

from hetero_bench.base.errors import UserError, listing
from hetero_bench.base.grouping import grouped
from hetero_bench.base.terminal.progress import Progress
from hetero_bench.data import edges
from hetero_bench.data.graph import Features, Graph, Names, dense
from hetero_bench.data.own.features.encoding import degrees
from hetero_bench.predicting.origin import Origin
from hetero_bench.predicting.predictor import Predictor
from hetero_bench.records.predictions import Predictions

EXPLANATIONS = "explanations.csv"
OWN, NEIGHBOURS = "own", "neighbours"
LISTED = 5  # columns, of the node and of its neighbours
CONFIRMED = 8  # of each: those that moved one replicate's score most are measured with all replicates
GROUPS, KEPT_GROUPS = 100, 12  # more columns than that are first tried in groups
# Columns are ranked by how they change the odds, which they still do where a probability is all but 0 or 1.
LEAST_ODDS_RATIO, SUREST = 1.02, 1e-12
FEW_VALUES = 3  # among the neighbours are counted, and more are given as a range if they have an order
IN_ORDER = {"number", "date", "age", "degree", "summary"}
EMPTY = "empty"


class Reason(NamedTuple):
    """A reason is a row of explanations.csv."""

    id: str
    of_class: str
    probability: float
    whose: str = ""
    column: str = ""
    value: str = ""
    usual: str = ""
    probability_if_usual: float = 0
    odds_ratio: float = 1  # of the odds as they are to the odds if the value were usual


@dataclass(frozen=True, eq=False)
class _Factor:
    name: str
    features: np.ndarray  # none for the label
    usual: int  # a node that has the usual value


def find_nodes(names: Names, ids: Sequence[str]) -> list[int]:
    places = {str(names.ids[node]): int(node) for node in names.file_order}
    if unknown := [id for id in ids if id not in places]:
        raise UserError(
            f"predict.explain names {listing(unknown)}, which the scored nodes lack. "
            f"Write the ids as predictions.csv has them, such as {listing(list(places)[:2])}."
        )
    return [places[id] for id in dict.fromkeys(ids)]


def explain(predictor: Predictor, origin: Origin, predictions: Predictions, nodes: list[int]) -> pd.DataFrame:
    scored = origin.names.file_order
    columns = {OWN: _columns(origin, scored), NEIGHBOURS: _columns(origin, _neighbours(origin.graph, scored))}
    reasons: list[Reason] = []
    with predictor.own_source(), Progress("Explaining", len(nodes) * len(columns)) as progress:
        for number, node in enumerate(nodes):
            found: list[Reason] = []
            for side, whose in enumerate(columns):
                question = _Question(predictor, origin, predictions, node, whose)
                found += question.reasons(columns[whose])
                progress.update(number * len(columns) + side + 1)
            reasons += found or [question.no_reason]
    return pd.DataFrame(reasons, columns=Reason._fields).rename(columns={"of_class": "class"})


class _Question:
    """A question is about one node's own columns, or about those of all its neighbours at once."""

    def __init__(self, predictor: Predictor, origin: Origin, predictions: Predictions, node: int, whose: str) -> None:
        self.predictor, self.origin, self.node, self.whose = predictor, origin, node, whose
        self.graph, self.names = origin.graph, origin.names
        self.changed = np.array([node]) if whose == OWN else _neighbours(self.graph, np.array([node]))
        self.of_class = int(predictions.predicted[node])
        if predictions.mean.shape[1] == 2:  # the rarer class's probability is the usual score
            self.of_class = predictor.description.replicates[0].rare_class
        self.replicates = np.flatnonzero(predictions.counted[:, node]).tolist()
        self.scores = predictions.probabilities[:, node, self.of_class]
        self.score = float(self.scores[self.replicates].mean())
        self.known = [predictor.labels_for(origin, index, node) for index in range(len(self.scores))]
        id, of_class, score = self.names.ids[node], self.names.classes[self.of_class], round(self.score, 6)
        self.no_reason = Reason(id, of_class, score, probability_if_usual=score)  # if no single column moves the score

    def reasons(self, columns: list[_Factor]) -> list[Reason]:
        unusual = self._unusual(columns)
        while len(unusual) > GROUPS:
            groups = self._strongest([unusual[start::GROUPS] for start in range(GROUPS)], KEPT_GROUPS)
            unusual = [column for group in groups for column in group]
        if len(self.replicates) > 1 and len(unusual) > CONFIRMED:
            unusual = [column for (column,) in self._strongest([[column] for column in unusual], CONFIRMED)]
        if self.whose == NEIGHBOURS and self.predictor.reads_labels and len(self.changed):
            unusual.append(_Factor(self.names.preparation.columns.get("label", "label"), np.zeros(0, int), -1))
        reasons = sorted(map(self._reason, unusual), key=lambda reason: -abs(math.log(reason.odds_ratio)))
        return [each for each in reasons[:LISTED] if not 1 / LEAST_ODDS_RATIO < each.odds_ratio < LEAST_ODDS_RATIO]

    def _reason(self, column: _Factor) -> Reason:
        if_usual = float(np.mean([self._score([column], index) for index in self.replicates]))
        value, usual = self._values(column)
        return self.no_reason._replace(
            whose=self.whose,
            column=column.name,
            value=value,
            usual=usual,
            probability_if_usual=round(if_usual, 6),
            odds_ratio=float(f"{math.exp(_log_odds(self.score) - _log_odds(if_usual)):.4g}"),
        )

    def _unusual(self, columns: list[_Factor]) -> list[_Factor]:
        if not len(self.changed):
            return []
        usual, present = _usual_features(self.graph.x, columns), sp.csr_array(self.graph.x[self.changed])
        gaps = np.maximum(dense(present.max(axis=0)) - usual, usual - dense(present.min(axis=0))).ravel()
        by_column = {column: gaps[column.features].max() for column in columns}
        return sorted(filter(by_column.get, columns), key=lambda column: -by_column[column])

    def _strongest(self, groups: list[list[_Factor]], count: int) -> list[list[_Factor]]:
        first = self.replicates[0]
        now = _log_odds(self.scores[first])
        return sorted(groups, key=lambda group: -abs(_log_odds(self._score(group, first)) - now))[:count]

    def _score(self, columns: list[_Factor], replicate: int) -> float:
        x, known = self.graph.x, self.known[replicate]
        if len(columns[0].features):
            x = _with_usual_values(x, self.changed, columns)
        else:
            known = known.copy()
            known[self.changed] = -1
        return self.predictor.what_if(self.origin, replicate, x, known)[self.node, self.of_class]

    def _values(self, column: _Factor) -> tuple[str, str]:
        if not len(column.features):
            classes = [*self.names.classes, "unknown"]  # -1 takes the last
            labels = np.max([self.known[index][self.changed] for index in self.replicates], axis=0)
            return _commonest([classes[label] for label in labels]), "unknown"
        (usual,) = _cells(self.origin, column, [column.usual])
        in_order = self.changed[np.argsort(dense(self.graph.x[self.changed][:, column.features[:1]])[:, 0])]
        cells = _cells(self.origin, column, in_order.tolist())
        if self.whose == OWN:
            return cells[0], usual
        known = [cell for cell in cells if cell != EMPTY]
        kinds = {rule.kind for rule in self.names.preparation.rules if rule.column == column.name}
        if len(set(known)) <= FEW_VALUES or not kinds <= IN_ORDER:
            return _commonest(cells), usual
        return f"{known[0]} to {known[-1]}, median {known[len(known) // 2]}", usual


def _log_odds(probability: float) -> float:
    return math.log(max(probability, SUREST) / max(1 - probability, SUREST))


def _neighbours(graph: Graph, nodes: np.ndarray) -> np.ndarray:
    sources, targets = edges.without_loops(graph.edge_index)
    return np.union1d(targets[np.isin(sources, nodes)], sources[np.isin(targets, nodes)])


def _columns(origin: Origin, among: np.ndarray) -> list[_Factor]:
    """The usual value of a number is its median `among` those nodes. Otherwise it is the nearest to the mean."""
    if not len(among):
        return []
    graph, preparation = origin.graph, origin.names.preparation
    of_rules = [(place, rule.column) for place, rule in enumerate(preparation.rules) for _ in range(rule.width)]
    of_matrix = [(-1, name) for name in graph.feature_names[: graph.x.shape[1] - len(of_rules)]]
    owners = of_matrix + of_rules
    x = graph.x[among] if isinstance(graph.x, np.ndarray) else graph.x[among].tocsc()
    columns = []
    for (place, name), features in grouped(range(len(owners)), owners.__getitem__).items():
        block = x[:, features[0] : features[-1] + 1]
        if place < 0 or preparation.rules[place].kind in IN_ORDER:
            usual = np.argpartition(dense(block[:, :1])[:, 0], len(among) // 2)[len(among) // 2]
        else:
            usual = ((block * block).sum(axis=1) - 2 * (block @ block.mean(axis=0))).argmin()
        columns.append(_Factor(name, np.array(features), int(among[usual])))
    return columns


def _usual_features(x: Features, columns: list[_Factor]) -> np.ndarray:
    features = np.concatenate([column.features for column in columns])
    nodes = np.concatenate([np.full(len(column.features), column.usual) for column in columns])
    row = np.zeros(x.shape[1], np.float32)
    row[features] = dense(x[nodes, features])
    return row


def _with_usual_values(x: Features, nodes: np.ndarray, columns: list[_Factor]) -> Features:
    features = np.concatenate([column.features for column in columns])
    usual = _usual_features(x, columns)
    if isinstance(x, np.ndarray):
        x = x.copy()
        x[np.ix_(nodes, features)] = usual[features]
        return x
    rows = np.isin(np.arange(x.shape[0]), nodes).astype(np.float32)
    places = np.isin(np.arange(x.shape[1]), features).astype(np.float32)
    present = sp.diags_array(rows) @ x @ sp.diags_array(places)
    return sp.csr_array(x - present + sp.csr_array(rows[:, None]) @ sp.csr_array(usual[None]))


def _cells(origin: Origin, column: _Factor, nodes: list[int]) -> list[str]:
    """Quote the user's file. A matrix has only its numbers, and a graph without features its degrees."""
    cells = origin.names.cells.get(column.name)
    as_read = np.argsort(origin.as_given)[nodes]
    if isinstance(cells, np.ndarray):
        numbers = cells[as_read]
    elif cells is not None:  # which the other kind of node lacks
        return [(cells[place].as_py() if place < len(cells) else "") or EMPTY for place in as_read.tolist()]
    elif origin.names.from_degrees:
        numbers = degrees(origin.graph, column.name)[nodes]
    else:
        numbers = dense(origin.graph.x[nodes][:, column.features])[:, 0]
    return [_written(float(number)) for number in numbers]


def _written(number: float) -> str:
    if math.isnan(number):
        return EMPTY
    return f"{number:.4g}" if abs(number) < 100 else f"{number:.2f}".removesuffix(".00")


def _commonest(cells: list[str]) -> str:
    counted = Counter(cells).most_common(FEW_VALUES)
    return ", ".join(f"{listing([cell])} ({times:,} of {len(cells):,})" for cell, times in counted)
