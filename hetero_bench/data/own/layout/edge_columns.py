"""Give each column of the edges its role: the weight, the time, a number or categories; or none at all."""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow.compute as pc

from hetero_bench.base.errors import UserError, listing, suggest
from hetero_bench.data.own.cells.numbers import LARGEST, Numbers
from hetero_bench.data.own.cells.times import (
    Likeness,
    Times,
    choose_windows,
    in_words,
    likeness_to_time,
    read_moment,
    read_times,
)
from hetero_bench.data.own.features.encoding import not_a_number
from hetero_bench.data.own.features.rules import FEW_CATEGORIES, ID_NAME, are_measurements, counts_rows
from hetero_bench.data.own.formats.table import Column, blank, folded, is_position_among, words_of
from hetero_bench.data.own.layout.columns import layout_columns
from hetero_bench.data.own.layout.headers import ROW_NUMBER_NAME
from hetero_bench.data.own.layout.joining import link
from hetero_bench.data.own.layout.labels import places_among
from hetero_bench.data.own.parts import Parts
from hetero_bench.data.own.preparation import EdgeRules
from hetero_bench.data.own.settings import Chosen, Settings

WEIGHT_NAMES = ("weight", "weights", "edge weight")
CODE_NAME = re.compile(r"^(invoice|order|transaction|reference)$|code$| number$")
MOST_SHARES, MOST_NAMED_SHARES = 12, 100  # of a column's commonest categories; the second if a key names the column


@dataclass
class EdgeValues:
    """This holds the rows of the edges that count, in the order of `Parts.edge_index`."""

    rules: EdgeRules = field(default_factory=EdgeRules)
    numbers: dict[str, np.ndarray] = field(default_factory=dict)  # NaN in the gaps
    categories: dict[str, np.ndarray] = field(default_factory=dict)  # places among those of `rules`, or -1
    times: np.ndarray | None = None
    weights: np.ndarray | None = None
    now: float | None = None  # the moment that ages are counted from

    @property
    def today(self) -> float | None:
        return self.now if self.rules.has_dates else None

    @property
    def attributes(self) -> np.ndarray | None:
        columns = [np.nan_to_num(self.numbers[name]) for name in self.rules.attributes]
        return np.stack(columns, axis=1, dtype=np.float32) if columns else None


class _NoFeatureError(Exception):
    """Its text is the reason to leave a column out."""


def fit_edges(parts: Parts, settings: Settings, until: float | None) -> tuple[Parts, EdgeValues]:
    """Link the edges, and choose their columns' roles. Nothing is learned from the rows after `until`."""
    edges = _EdgeRows(parts, settings)
    free = [column for column in parts.edge_columns if column.role != "ignore"]
    time = edges.named("time") or (edges.find_time(free) if settings.time is None else None)
    weight = edges.named("weight") or (edges.find_weight(free) if settings.weight is None else None)
    times = read_times(time, edges.numbers, settings.dates) if time else None
    values = edges.current_rows(times, weight, until)
    rules = replace(values.rules, time=time.name if time else None, weight=weight.name if weight else None)
    if times and values.times is not None and values.now is not None:
        windows = choose_windows(times._replace(values=values.times), values.now)
        rules = replace(rules, date_order=times.order, windows=windows)
        now = in_words(values.now, times.are_dates)
        note = f"The edges' times are in '{rules.time}' (dataset.time), and ages count from {now} (dataset.as_of)."
        parts.notes.append(Chosen(note))
    if values.weights is not None and (values.weights < 0).any():
        parts.notes.append(f"'{rules.weight}' has negative values, so it is summarised and weighs nothing.")
    elif values.weights is not None and len(values.weights) and np.ptp(np.nan_to_num(values.weights, nan=1)):
        parts.notes.append(Chosen(f"The edges are weighted by '{rules.weight}' (dataset.weight=false turns that off)."))
        rules = replace(rules, is_weighted=True)

    drawn = layout_columns(dict(enumerate(free)), of_edges=True)
    categories, left_out = {}, defaultdict(list)
    for position, column in enumerate(free):
        if position in drawn:
            left_out["they are a drawing's layout"].append(column.name)
        elif column is not time:
            rows = edges.current(column)
            try:
                if (numbers := edges.measurements(rows, is_weight=column is weight)) is not None:
                    values.numbers[column.name] = numbers
                else:
                    categories[column.name] = _commonest(rows)
                    values.categories[column.name] = _places(rows, categories[column.name])
            except _NoFeatureError as error:
                left_out[str(error)].append(column.name)
    for reason, names in left_out.items():
        parts.notes.append(Chosen(f"Left out of the edges, as {reason}: {listing(names)}."))
    given = [column.name for column in free if column.role == "attribute"]
    others = [name for name in values.numbers if name != rules.weight or not rules.is_weighted]
    values.rules = replace(rules, numbers=list(values.numbers), categories=categories, attributes=given or others)
    values.weights = edges.filled(values.weights) if rules.is_weighted else None
    return edges.parts, values


def apply_edges(rules: EdgeRules, parts: Parts, settings: Settings) -> tuple[Parts, EdgeValues]:
    """Link the edges, and read them by `rules`. The keys `time` and `weight` find a column that was renamed."""
    edges = _EdgeRows(parts, settings)
    columns = {folded(column.name): column for column in parts.edge_columns}
    columns |= {column.name: column for column in parts.edge_columns}
    if rules.weight and (weight := edges.named("weight") or edges.find_weight(parts.edge_columns, rules.weight)):
        columns[rules.weight] = weight
    if rules.time and (time := edges.named("time")):
        columns[rules.time] = time

    def needed(name: str) -> Column:
        if column := columns.get(name) or columns.get(folded(name)):
            return column
        if not edges.parts.edge_count:
            return parts.ids.take(np.zeros(0, dtype=int))
        raise UserError(f"The edges lack the column '{name}', which the model needs. Add it.")

    times = None
    if rules.time and parts.edge_count:
        times = read_times(needed(rules.time), edges.numbers, settings.dates or rules.date_order, rules.has_dates)
        if times.are_dates != rules.has_dates:
            what = "dates" if rules.has_dates else "numbers"
            raise UserError(f"The edges' '{rules.time}' held {what} in training. Write it as it was then.")
    elif rules.time:
        times = Times(np.zeros(0), rules.has_dates)
    has_weight = rules.is_weighted or rules.weight in columns
    values = edges.current_rows(times, needed(rules.weight) if rules.weight and has_weight else None, until=None)
    values.rules = rules
    values.weights = edges.filled(values.weights) if rules.is_weighted else None
    values.numbers = {name: edges.strict(edges.current(needed(name))) for name in rules.numbers}
    values.categories = {name: _places(edges.current(needed(name)), known) for name, known in rules.categories.items()}
    return edges.parts, values


class _EdgeRows:
    def __init__(self, parts: Parts, settings: Settings) -> None:
        self.parts, self.settings = parts, settings
        self.numbers = Numbers(parts.edge_columns, settings.decimal, parts.edge_delimiter)
        self.rows = np.arange(parts.edge_count)  # those that count

    def named(self, key: str) -> Column | None:
        wanted, columns = getattr(self.settings, key), self.parts.edge_columns
        if not wanted or not self.parts.edge_count:
            return None
        header = self.parts.edge_header
        name = header[int(wanted)] if is_position_among(wanted, len(header)) else wanted
        exact = [column for column in columns if column.name == wanted]
        if found := exact or [column for column in columns if folded(column.name) == folded(name)]:
            return found[0]
        names = [column.name for column in columns]
        remedy = suggest(wanted, names, f"dataset.{key}=") if names else "They have only their ends, so remove it."
        raise UserError(f"dataset.{key}={wanted} is none of the edges' other columns. {remedy}")

    def find_time(self, columns: list[Column]) -> Column | None:
        likeness = {column: likeness_to_time(column, self.numbers) for column in columns if column.role in ("", "keep")}
        best = [column for column, value in likeness.items() if value and value == max(likeness.values())]
        best = [column for column in best if likeness[column] > Likeness.UNIX or not self._is_a_code(column)]
        if len(best) > 1:
            keys = " or ".join(f"'dataset.time={column.name}'" for column in best)
            raise UserError(f"Which column of {best[0].path} says when an edge came about? Set {keys}, or false.")
        return best[0] if best else None

    def find_weight(self, columns: list[Column], name: str = "") -> Column | None:
        for wanted in (folded(name), *WEIGHT_NAMES):
            for column in columns:
                if folded(column.name) == wanted and column.role != "categories" and self._holds_numbers(column):
                    return column
        return None

    def current_rows(self, times: Times | None, weight: Column | None, until: float | None) -> EdgeValues:
        """Rows of weight 0 and those after the cut-off are set aside first, so they may name unlisted nodes."""
        notes, as_of = self.parts.notes, self.settings.as_of
        has_dates = times.are_dates if times else as_of is not None
        if until is None and as_of is not None:
            until = read_moment(as_of, has_dates, self.settings.dates or (times.order if times else None))
        counts = np.ones(self.parts.edge_count, dtype=bool)
        if times and (undated := int(np.isnan(times.values).sum())):
            notes.append(f"{undated:,} edge(s) have no time, so any cut-off leaves them out.")
        if times and until is not None:
            counts = times.values <= until
            if len(counts) and not counts.any():
                first = in_words(np.nanmin(times.values), has_dates)
                raise UserError(f"dataset.as_of={as_of} lies before the first edge, of {first}. Choose a later moment.")
            if later := int((times.values > until).sum()):
                notes.append(f"Left out {later:,} edge(s) from after {in_words(until, has_dates)}.")
        weights = self.strict(weight) if weight else None
        if weight and (weightless := int(np.count_nonzero(counts & (weights == 0)))):
            notes.append(f"Left out {weightless:,} row(s) whose '{weight.name}' is 0, which means no edge.")
            counts &= weights != 0
        self.parts, self.rows = link(self.parts, np.flatnonzero(counts), self.settings)
        values = EdgeValues(EdgeRules(has_dates=has_dates), now=until)
        values.weights = None if weights is None else weights[self.rows]
        if times:
            values.times = times.values[self.rows]
            if until is None and not np.isnan(values.times).all():
                values.now = float(np.nanmax(values.times))
        return values

    def current(self, column: Column) -> Column:
        return column if len(self.rows) == len(column.cells) else column.take(self.rows)

    def filled(self, weights: np.ndarray | None) -> np.ndarray:
        assert weights is not None
        if (weights < 0).any():
            least = np.nanmin(weights)
            raise UserError(f"An edge has the weight {least:g}, and none was negative in training. Correct it.")
        if gaps := int(np.isnan(weights).sum()):
            self.parts.notes.append(f"{gaps:,} edge(s) have no weight, and weigh 1.")
        return np.nan_to_num(weights, nan=1)

    def strict(self, column: Column) -> np.ndarray:
        values, wrong = self.numbers.of(column)
        if (wrong := wrong | (np.abs(values) > LARGEST)).any():
            raise not_a_number(column, int(wrong.argmax()))
        return values

    def measurements(self, column: Column, is_weight: bool) -> np.ndarray | None:
        """Return None if the column may hold categories instead."""
        if column.role == "attribute":
            return self.strict(column)
        if not len(column.cells) or pc.all(pc.equal(column.cells, column.cells[0])).as_py():
            raise _NoFeatureError("they are the same for all")
        if column.role == "categories":
            return None
        if is_weight:
            return self.strict(column)
        if likeness_to_time(column, self.numbers) == Likeness.DATES:
            raise _NoFeatureError("they are dates, and not the edges' time (dataset.time)")
        if (not column.role and self._is_a_code(column)) or not self._holds_numbers(column):
            return None
        values = self.strict(column)
        if not column.role and len(values) > FEW_CATEGORIES and counts_rows(values):
            raise _NoFeatureError("they number the rows (dataset.keep takes them)")
        return values

    def _holds_numbers(self, column: Column) -> bool:
        values, wrong = self.numbers.of(column.sample())
        known = values[~np.isnan(values)]
        return are_measurements(known, wrong) if wrong.any() else len(known) > 0

    def _is_a_code(self, column: Column) -> bool:
        name = words_of(column.name)
        is_named_so = ID_NAME.search(name) or ROW_NUMBER_NAME.fullmatch(name) or CODE_NAME.search(name)
        return bool(is_named_so) and not (self.numbers.of(column.sample())[0] % 1 > 0).any()


def _commonest(column: Column) -> list[str]:
    counted = column.cells.filter(~blank(column.cells)).value_counts()
    sizes = counted.field("counts").to_numpy()
    if not len(sizes):
        raise _NoFeatureError("they are empty")
    order = pc.sort_indices(counted, [("counts", "descending"), ("values", "ascending")]).to_numpy()
    commonest = order[: MOST_NAMED_SHARES if column.role else MOST_SHARES]
    if not column.role and (2 * sizes[commonest].sum() < sizes.sum() or 2 * len(sizes) > sizes.sum()):
        raise _NoFeatureError("they seldom repeat (dataset.keep takes them)")
    return counted.field("values").take(commonest).to_pylist()


def _places(column: Column, categories: list[str]) -> np.ndarray:
    spellings, codes = column.encoded()
    return places_among(spellings, categories).astype(np.int16)[codes]
