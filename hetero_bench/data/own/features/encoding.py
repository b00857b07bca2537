from collections import defaultdict

import numpy as np
import scipy.sparse as sp

from hetero_bench.base import memory
from hetero_bench.base.errors import UserError, listing
from hetero_bench.data import edges
from hetero_bench.data.graph import Graph
from hetero_bench.data.own.cells.dates import Dates, read_dates
from hetero_bench.data.own.cells.numbers import LARGEST, Numbers, read_vectors
from hetero_bench.data.own.formats.table import Column, folded
from hetero_bench.data.own.layout.labels import as_zeros_and_ones, places_among
from hetero_bench.data.own.parts import Parts
from hetero_bench.data.own.preparation import Rule
from hetero_bench.data.own.settings import Alarming, Chosen, Settings

CELL_BYTES = 40  # at the peak of joining the columns
FAR_OUTSIDE = Alarming("Far outside the range that the model was trained on")


class Encoder:
    def __init__(self, parts: Parts, order: np.ndarray, graph: Graph, settings: Settings, today: float | None) -> None:
        """`today` is the day that ages are counted from, if there is one."""
        self.columns = [column.take(order) for column in parts.columns]
        self.graph, self.settings, self.today = graph, settings, today
        self.free_text: list[str] = []
        self._numbers = Numbers(self.columns, settings.decimal, parts.nodes.delimiter if parts.nodes else "")
        self._remarks: dict[str, list[str]] = defaultdict(list)

    def remark(self, words: str, subject: str) -> None:
        self._remarks[words].append(subject)

    def choice(self, words: str, subject: str) -> None:
        self.remark(Chosen(words), subject)

    @property
    def notes(self) -> list[str]:
        return [type(words)(f"{words}: {listing(subjects)}.") for words, subjects in self._remarks.items()]

    def numbers(self, column: Column) -> tuple[np.ndarray, np.ndarray]:
        values, wrong = self._numbers.of(column)
        if not wrong.any() and (too_large := np.abs(values) > LARGEST).any():
            raise not_a_number(column, int(too_large.argmax()))
        return values, wrong

    def dates(self, column: Column, order: str | None = None) -> Dates | None:
        return read_dates(column, self.settings.dates or order)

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
        for columns in unused.values():
            for column in columns:
                self.remark("Not used by the model", column.name)
        return list(filter(None, found))

    def _block(self, rule: Rule, column: Column) -> sp.csc_array:
        if rule.kind == "text":
            from sklearn.feature_extraction.text import HashingVectorizer

            hashing = HashingVectorizer(n_features=rule.width, binary=True, norm=None, token_pattern=r"\w+")
            return sp.csc_array(hashing.transform(column.cells.to_pylist()), dtype=np.float32)
        if rule.kind == "category":
            return self._one_hot(rule, column)
        values = self._values(rule, column)
        if rule.stand_ins:
            values = np.where(np.isin(np.floor(values), rule.stand_ins), np.nan, values)
        if rule.kind == "age":
            if self.today is None:
                raise UserError(f"The model takes '{column.name}' as an age. Say at which date, with dataset.as_of.")
            values = self.today - values
        if gaps := int(np.isnan(values).any(axis=1).sum()):
            self.remark("Gaps filled with the column's mean", f"{column.name} ({gaps:,})")
        span = rule.high - rule.low
        if outside := int(((values < rule.low - span) | (values > rule.high + span)).any(axis=1).sum()):
            self.remark(FAR_OUTSIDE, f"{column.name} ({outside:,} nodes)")
        filled = np.where(np.isnan(values), rule.fill, values)
        scaled = (filled - rule.mean) / rule.scale if rule.scale else np.zeros_like(values)
        block = sp.csc_array(scaled.astype(np.float32))
        if not rule.categories:
            return block
        return sp.hstack([block, sp.csc_array(values == list(map(float, rule.categories)))], format="csc")

    def _values(self, rule: Rule, column: Column) -> np.ndarray:
        values, wrong = self.numbers(column)
        if rule.kind == "number" and wrong.any() and (rule.low, rule.high) == (0, 1):
            values, wrong = self.numbers(as_zeros_and_ones(column))
        if rule.kind == "number" and wrong.any():
            raise not_a_number(column, int(wrong.argmax()))
        if rule.kind == "number" or (np.isnan(values).all() and not wrong.any()):
            return values[:, None].repeat(rule.width - len(rule.categories), axis=1)
        if rule.kind != "vector" and (dates := self.dates(column, rule.date_order)):
            return dates.days[:, None]
        if rule.kind == "vector" and (vectors := read_vectors(column)) is not None and vectors.shape[1] == rule.width:
            return vectors
        what = "dates" if rule.kind != "vector" else f"vectors of {rule.width:,} numbers"
        raise UserError(f"{column.path}: '{column.name}' held {what} in training. Write it as it was then.")

    def _one_hot(self, rule: Rule, column: Column) -> sp.csc_array:
        spellings, codes = column.encoded()
        places = places_among(spellings, rule.categories)
        if unseen := [text for text, place in zip(spellings, places, strict=True) if text and place < 0]:
            self.remark("Categories not seen, which set none", f"{column.name} ({listing(unseen, 3)})")
        if "" in spellings:
            self.remark("Gaps filled with no category", f"{column.name} ({(codes == spellings.index('')).sum():,})")
        category = places[codes]
        rows = np.flatnonzero(category >= 0)
        return sp.csc_array((np.ones(len(rows), np.float32), (rows, category[rows])), shape=(len(codes), rule.width))

    def _degree(self, rule: Rule) -> np.ndarray:
        logarithms = np.log2(1 + degrees(self.graph, rule.column))[:, None]
        powers = logarithms.astype(int) == list(map(int, rule.categories))
        return np.hstack([(logarithms - rule.mean) / rule.scale, powers])


def degrees(graph: Graph, name: str) -> np.ndarray:
    sources, targets = edges.without_loops(graph.edge_index)
    return np.bincount(targets if name == "in-degree" else sources, minlength=graph.num_nodes)


def not_a_number(column: Column, index: int) -> UserError:
    return UserError(
        f"{column.place(index)}: '{listing([column.text(index)])}' in '{column.name}' is not a finite number, as the "
        f"column's other cells are. Correct or empty it, or add the column to dataset.ignore."
    )
