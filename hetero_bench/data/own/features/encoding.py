from collections import defaultdict
from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from hetero_bench.base import memory
from hetero_bench.base.errors import UserError, listing
from hetero_bench.data import edges
from hetero_bench.data.graph import Graph
from hetero_bench.data.own.cells.categories import places_among
from hetero_bench.data.own.cells.reading import ColumnReader, Reading
from hetero_bench.data.own.formats.table import Column, blank, folded, rewritten
from hetero_bench.data.own.parts import Parts
from hetero_bench.data.own.preparation import Rule
from hetero_bench.data.own.settings import Alarming, Settings

CELL_BYTES = 40  # at the peak of joining the columns
FAR_OUTSIDE = Alarming("Far outside the range that the model was trained on")
AS_DIGITS = {"(?i)^(true|yes)$": "1", "(?i)^(false|no)$": "0"}


class Encoder:
    def __init__(self, parts: Parts, order: np.ndarray, graph: Graph, settings: Settings, today: float | None) -> None:
        """`today` is the day that ages are counted from, if there is one."""
        self.columns = [column.take(order) for column in parts.columns]
        self.graph, self.settings, self.today, self.notes = graph, settings, today, parts.notes
        delimiter = parts.nodes.delimiter if parts.nodes else ""
        self.reader = ColumnReader("nodes", self.columns, settings, delimiter, parts.told)
        self._remarks: dict[str, list[str]] = defaultdict(list)

    def encode(self, rules: list[Rule], columns: list[Column]) -> sp.csr_array | None:
        if not rules:
            return None
        if rules[0].kind == "degree":
            return sp.csr_array(np.hstack([self._degree(rule) for rule in rules]))
        blocks, stored = [], 0
        for rule, column in zip(rules, columns, strict=True):
            blocks.append(self._block(rule, column))
            stored += blocks[-1].nnz
            if len(blocks) % 256 == 1:
                memory.require(CELL_BYTES * stored, memory.available_bytes(), "Encoding", "Use dataset.ignore.")
        self.notes += [type(words)(f"{words}: {listing(subjects)}.") for words, subjects in self._remarks.items()]
        return sp.hstack(blocks, format="csc").tocsr()

    def columns_named_in(self, rules: list[Rule]) -> list[Column]:
        """An exact name goes first, so that `Age` and `age` may change places."""
        rules = [rule for rule in rules if rule.kind != "degree"]
        unused = defaultdict(list)
        for column in self.columns:
            unused[folded(column.name)].append(column)
        found = []
        for rule in rules:
            alike = unused[folded(rule.column)]
            alike.sort(key=lambda column: column.name != rule.column)
            found.append(alike.pop(0) if alike else None)
        if missing := [rule.column for rule, column in zip(rules, found, strict=True) if column is None]:
            raise UserError(f"The nodes lack the column(s) {listing(missing)}, which the model needs. Add them.")
        return list(filter(None, found))

    def _block(self, rule: Rule, column: Column) -> sp.csc_array:
        if rule.kind in ("text", "category"):
            self.reader.tell(column, rule.kind, Reading("text"))
            return _words(rule, column) if rule.kind == "text" else self._one_hot(rule, column)
        values = self._values(rule, column)
        if rule.kind == "age":
            if self.today is None:
                raise UserError(f"The model takes '{column.name}' as an age. Say at which date, with dataset.as_of.")
            values = self.today - values
        if gaps := int(np.isnan(values).any(axis=1).sum()):
            self._remarks["Gaps filled with the column's mean"].append(f"{column.name} ({gaps:,})")
        span = rule.high - rule.low
        if outside := int(((values < rule.low - span) | (values > rule.high + span)).any(axis=1).sum()):
            self._remarks[FAR_OUTSIDE].append(f"{column.name} ({outside:,} nodes)")
        filled = np.where(np.isnan(values), rule.fill, values)
        scaled = (filled - rule.mean) / rule.scale if rule.scale else np.zeros_like(values)
        block = sp.csc_array(scaled.astype(np.float32))
        if not rule.categories:
            return block
        return sp.hstack([block, sp.csc_array(values == list(map(float, rule.categories)))], format="csc")

    def _values(self, rule: Rule, column: Column) -> np.ndarray:
        has_words = rule.kind == "number" and (rule.low, rule.high) == (0, 1)
        written = replace(column, cells=rewritten(column.cells, AS_DIGITS)) if has_words else column
        reading = self.reader.read(written, "date" if rule.kind == "age" else rule.kind, rule.format)
        values = np.where(np.isin(np.floor(reading.values), rule.stand_ins), np.nan, reading.values)
        role = "number and category" if rule.categories else rule.kind
        self.reader.tell(column, role, reading._replace(values=values))
        values, width = values.reshape(len(values), -1), len(rule.fill)
        if values.shape[1] != width and not np.isnan(values).all():
            raise UserError(f"{column.path}: '{column.name}' held {width:,} number(s) in training. Give as many.")
        return np.broadcast_to(values, (len(values), width))

    def _one_hot(self, rule: Rule, column: Column) -> sp.csc_array:
        places = places_among(column, rule.categories)
        if unseen := column.cells.filter((places < 0) & ~blank(column.cells)).unique().to_pylist():
            self._remarks["Categories not seen, which set none"].append(f"{column.name} ({listing(unseen, 3)})")
        rows = np.flatnonzero(places >= 0)
        return sp.csc_array((np.ones(len(rows), np.float32), (rows, places[rows])), shape=(len(places), rule.width))

    def _degree(self, rule: Rule) -> np.ndarray:
        logarithms = np.log2(1 + degrees(self.graph, rule.column))[:, None]
        powers = logarithms.astype(int) == list(map(int, rule.categories))
        return np.hstack([(logarithms - rule.mean) / rule.scale, powers])


def degrees(graph: Graph, name: str) -> np.ndarray:
    sources, targets = edges.without_loops(graph.edge_index)
    return np.bincount(targets if name == "in-degree" else sources, minlength=graph.num_nodes)


def _words(rule: Rule, column: Column) -> sp.csc_array:
    from sklearn.feature_extraction.text import HashingVectorizer

    hashing = HashingVectorizer(n_features=rule.width, binary=True, norm=None, token_pattern=r"\w+")
    return sp.csc_array(hashing.transform(column.cells.to_pylist()), dtype=np.float32)
