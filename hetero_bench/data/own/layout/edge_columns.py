"""Giving each column of the edges its role: the weight, the time, a number or categories; or none at all."""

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
from hetero_bench.data.own.features.rules import FEW_CATEGORIES, ID_NAME, MOSTLY, counts_rows
from hetero_bench.data.own.formats.table import Column, blank, folded, is_position, words_of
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
    """The rows of the edges that count, in the order of `Parts.edge_index`."""

    rules: EdgeRules = field(default_factory=EdgeRules)
    numbers: dict[str, np.ndarray] = field(default_factory=dict)  # NaN in the gaps
    categories: dict[str, np.ndarray] = field(default_factory=dict)  # places among those of `rules`, or -1
    times: np.ndarray | None = None
    weights: np.ndarray | None = None
    now: float | None = None  # the moment that ages are counted from

    @property
    def today(self) -> float | None:
        """`now`, if that is a date."""
        return self.now if self.rules.has_dates else None

    @property
    def attributes(self) -> np.ndarray | None:
        columns = [np.nan_to_num(self.numbers[name]) for name in self.rules.attributes]
        return np.stack(columns, axis=1, dtype=np.float32) if columns else None


def fit_edges(parts: Parts, settings: Settings, until: float | None) -> EdgeValues:
    """This also sets `parts.edge_index`. Nothing is learned from the values of the rows after `until`."""
    reader = _Reader(parts, settings)
    free = [column for column in parts.edge_columns if column.role != "ignore"]
    time = reader.named("time") or (reader.find_time(free) if settings.time is None else None)
    weight = reader.named("weight") or (reader.find_weight(free) if settings.weight is None else None)
    times = read_times(time, reader.numbers, settings.dates) if time else None
    values = reader.current_rows(times, weight, until)
    rules = replace(values.rules, time=time.name if time else None, weight=weight.name if weight else None)
    if times and values.times is not None and values.now is not None:
        windows = choose_windows(times._replace(values=values.times), values.now)
        rules = replace(rules, date_order=times.order, windows=windows)
        parts.notes.append(
            Chosen(
                f"The edges' times are in '{rules.time}' (dataset.time), and ages count from "
                f"{in_words(values.now, times.are_dates)} (dataset.as_of)."
            )
        )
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
            found = reader.numbers_or_categories(reader.current(column), is_weight=column is weight)
            if isinstance(found, str):
                left_out[found].append(column.name)
            elif isinstance(found, list):
                categories[column.name] = found
                values.categories[column.name] = _places(reader.current(column), found)
            else:
                values.numbers[column.name] = found
    for reason, names in left_out.items():
        parts.notes.append(Chosen(f"Left out of the edges, as {reason}: {listing(names)}."))
    given = [column.name for column in free if column.role == "attribute"]
    others = [name for name in values.numbers if name != rules.weight or not rules.is_weighted]
    values.rules = replace(rules, numbers=list(values.numbers), categories=categories, attributes=given or others)
    values.weights = reader.filled(values.weights) if rules.is_weighted else None
    return values


def apply_edges(rules: EdgeRules, parts: Parts, settings: Settings) -> EdgeValues:
    """This also sets `parts.edge_index`. The keys `time` and `weight` find a column that has another name now."""
    reader = _Reader(parts, settings)
    columns = {folded(column.name): column for column in parts.edge_columns}
    columns |= {column.name: column for column in parts.edge_columns}
    if rules.weight and (weight := reader.named("weight") or reader.find_weight(parts.edge_columns, rules.weight)):
        columns[rules.weight] = weight
    if rules.time and (time := reader.named("time")):
        columns[rules.time] = time

    def needed(name: str) -> Column:
        if column := columns.get(name) or columns.get(folded(name)):
            return column
        if not parts.edge_count:
            return parts.ids.take(np.zeros(0, dtype=int))
        raise UserError(f"The edges lack the column '{name}', which the model needs. Add it.")

    times = None
    if rules.time and parts.edge_count:
        times = read_times(needed(rules.time), reader.numbers, settings.dates or rules.date_order, rules.has_dates)
        if times.are_dates != rules.has_dates:
            what = "dates" if rules.has_dates else "numbers"
            raise UserError(f"The edges' '{rules.time}' held {what} in training. Write it as it was then.")
    elif rules.time:
        times = Times(np.zeros(0), rules.has_dates)
    has_weight = rules.is_weighted or rules.weight in columns
    values = reader.current_rows(times, needed(rules.weight) if rules.weight and has_weight else None, until=None)
    values.rules = rules
    values.weights = reader.filled(values.weights) if rules.is_weighted else None
    values.numbers = {name: reader.strict(reader.current(needed(name))) for name in rules.numbers}
    values.categories = {name: _places(reader.current(needed(name)), known) for name, known in rules.categories.items()}
    return values


class _Reader:
    def __init__(self, parts: Parts, settings: Settings) -> None:
        self.parts, self.settings = parts, settings
        self.numbers = Numbers(parts.edge_columns, settings.decimal, parts.edge_delimiter)
        self.rows = np.arange(parts.edge_count)  # those that count

    def named(self, key: str) -> Column | None:
        wanted, columns = getattr(self.settings, key), self.parts.edge_columns
        if not wanted or not self.parts.edge_count:
            return None
        name = wanted
        if is_position(wanted) and self.parts.edge_header:
            header = self.parts.edge_header
            name = header[int(wanted)] if -len(header) <= int(wanted) < len(header) else wanted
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
        self.rows = link(self.parts, np.flatnonzero(counts), self.settings)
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
            raise UserError(
                f"An edge has the weight {np.nanmin(weights):g}, and none was negative in training. Correct it."
            )
        if gaps := int(np.isnan(weights).sum()):
            self.parts.notes.append(f"{gaps:,} edge(s) have no weight, and weigh 1.")
        return np.nan_to_num(weights, nan=1)

    def strict(self, column: Column) -> np.ndarray:
        values, wrong = self.numbers.of(column)
        if (wrong := wrong | (np.abs(values) > LARGEST)).any():
            raise not_a_number(column, int(wrong.argmax()))
        return values

    def numbers_or_categories(self, column: Column, is_weight: bool) -> np.ndarray | list[str] | str:
        """The column's values, or its commonest categories; or the reason to leave it out."""
        if column.role == "attribute":
            return self.strict(column)
        if not len(column.cells) or pc.all(pc.equal(column.cells, column.cells[0])).as_py():
            return "they are the same for all"
        if column.role == "categories":
            return self._categories(column)
        if not is_weight and likeness_to_time(column, self.numbers) == Likeness.DATES:
            return "they are dates, and not the edges' time (dataset.time)"
        may_be_code = not (is_weight or column.role)
        if (may_be_code and self._is_a_code(column)) or not (is_weight or self._holds_numbers(column)):
            return self._categories(column)
        values = self.strict(column)
        if may_be_code and len(values) > FEW_CATEGORIES and counts_rows(values):
            return "they number the rows (dataset.keep takes them)"
        return values

    def _categories(self, column: Column) -> list[str] | str:
        counted = column.cells.filter(~blank(column.cells)).value_counts()
        sizes = counted.field("counts").to_numpy()
        order = pc.sort_indices(counted, [("counts", "descending"), ("values", "ascending")]).to_numpy()
        commonest = order[: MOST_NAMED_SHARES if column.role else MOST_SHARES]
        if not column.role and (2 * sizes[commonest].sum() < sizes.sum() or 2 * len(sizes) > sizes.sum()):
            return "they seldom repeat (dataset.keep takes them)"
        return counted.field("values").take(commonest).to_pylist() or "they are empty"

    def _holds_numbers(self, column: Column) -> bool:
        """As for the nodes' columns, a few words among measurements are mistakes, and among codes they are codes."""
        values, wrong = self.numbers.of(column.sample())
        known = values[~np.isnan(values)]
        if not wrong.any():
            return len(known) > 0
        is_measure = len(np.unique(known)) > FEW_CATEGORIES or (known % 1).any()
        return bool(is_measure and len(known) >= MOSTLY * (len(known) + wrong.sum()))

    def _is_a_code(self, column: Column) -> bool:
        """By its name, unless it holds fractions."""
        name = words_of(column.name)
        is_named_so = ID_NAME.search(name) or ROW_NUMBER_NAME.fullmatch(name) or CODE_NAME.search(name)
        return bool(is_named_so) and not (self.numbers.of(column.sample())[0] % 1 > 0).any()


def _places(column: Column, categories: list[str]) -> np.ndarray:
    spellings, codes = column.encoded()
    return places_among(spellings, categories).astype(np.int16)[codes]
