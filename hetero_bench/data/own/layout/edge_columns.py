"""Give each column of the edges its role: the weight, the time, a number or categories; or none at all."""

from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow.compute as pc

from hetero_bench.base.errors import UserError, listing, suggest
from hetero_bench.data.own.cells.categories import count_categories, places_among
from hetero_bench.data.own.cells.reading import TIME_NAME, ColumnReader, Reading, read_moment
from hetero_bench.data.own.cells.times import NEVER, in_words
from hetero_bench.data.own.formats.table import Column, all_match, blank, folded, is_position_among, words_of
from hetero_bench.data.own.layout.joining import link
from hetero_bench.data.own.parts import Parts
from hetero_bench.data.own.preparation import LEFT_OUT, SELDOM_REPEATS, EdgeRules
from hetero_bench.data.own.settings import Chosen, Settings

WEIGHT_NAMES = ("weight", "weights", "edge weight")
MOST_SHARES, MOST_NAMED_SHARES = 12, 100  # of a column's commonest categories; the second if a key names the column
WINDOWS = {1 / 1440: "a minute", 10 / 1440: "10 minutes", 1 / 24: "an hour", 6 / 24: "6 hours", 1: "a day"}
WINDOWS |= {days: f"{days} days" for days in (7, 30, 90, 365)} | {1825: "5 years"}
WINDOW_COUNT = 3
STAND_IN_DISTANCE = 3650  # days from the median; a nearer 1970-01-01 is a real day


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


def fit_edges(parts: Parts, settings: Settings, until: float | None) -> tuple[Parts, EdgeValues]:
    """Link the edges, and choose their columns' roles. No role rests on the rows after `until`."""
    reader = ColumnReader("edges", parts.edge_columns, settings, parts.edge_delimiter, parts.told)
    free = [column for column in parts.edge_columns if column.is_free]
    time, weight = _named(parts, "time", settings.time), _named(parts, "weight", settings.weight)
    wanted: dict[Column | None, str] = {column: "number" if column.role == "attribute" else "" for column in free}
    wanted |= {time: "time", weight: "number"}
    readings = {column: reader.read(column, kind) for column, kind in wanted.items() if column}
    if settings.time is None:
        time = _find_time(readings)
    if settings.weight is None:
        weight = next((c for c in free if folded(c.name) in WEIGHT_NAMES and readings[c].kind == "number"), None)
    if any(folded(column.name) == "type" and all_match(column.cells, "^Undirected$") for column in free):
        parts = replace(parts, directed=False)  # as Gephi says it
    parts, rows, values = _current_rows(parts, reader, readings, time, weight, until)
    rules = replace(values.rules, time=time.name if time else None, weight=weight.name if weight else None)
    if values.times is not None and values.now is not None:
        rules = replace(rules, windows=_windows(values.times, values.now, rules.has_dates))
        parts.notes.append(Chosen(f"Ages count from {in_words(values.now, rules.has_dates)} (dataset.as_of)."))
    if values.weights is not None and (values.weights < 0).any():
        parts.notes.append(f"'{rules.weight}' has negative values, so it is summarised and weighs nothing.")
    elif values.weights is not None and len(values.weights) and np.ptp(values.weights):
        rules = replace(rules, is_weighted=True)

    for column in (column for column in free if column is not time):
        cells = column.cells if len(rows) == len(column.cells) else column.cells.take(rows)
        varies = len(cells) and pc.any(pc.not_equal(cells, cells[0])).as_py()
        if column.role == "attribute" or (varies and readings[column].kind == "number"):
            rules.numbers.append(column.name)
        elif not varies or readings[column].kind != "text":
            reader.tell(column, f"{LEFT_OUT}: {'not the time' if varies else 'all alike'}", readings[column])
        elif categories := _commonest(replace(column, cells=cells)):
            rules.categories[column.name] = categories
        else:
            reader.tell(column, SELDOM_REPEATS, readings[column])
    given = [column.name for column in free if column.role == "attribute"]
    others = [name for name in rules.numbers if name != rules.weight or not rules.is_weighted]
    formats = {column.name: reading.format for column, reading in readings.items()}
    values.rules = replace(rules, attributes=given or others, formats=formats)
    _add_columns(values, {column.name: column for column in readings}, readings, rows, reader)
    return parts, values


def apply_edges(rules: EdgeRules, parts: Parts, settings: Settings) -> tuple[Parts, EdgeValues]:
    """Link the edges, and read them by `rules`. The keys `time` and `weight` find a column that was renamed."""
    reader = ColumnReader("edges", parts.edge_columns, settings, parts.edge_delimiter, parts.told)
    free = [column for column in parts.edge_columns if column.is_free]
    found = {folded(column.name): column for column in free} | {column.name: column for column in free}
    usual_weight = next((found[name] for name in (folded(rules.weight or ""), *WEIGHT_NAMES) if name in found), None)
    renamed = {rules.time: _named(parts, "time", settings.time)}
    renamed[rules.weight] = _named(parts, "weight", settings.weight) or usual_weight
    wanted = dict.fromkeys(rules.numbers, "number") | dict.fromkeys(rules.categories, "text")
    if rules.weight and (rules.is_weighted or renamed[rules.weight]):
        wanted[rules.weight] = "number"
    if rules.time:
        wanted[rules.time] = "date" if rules.has_dates else "number"
    columns, readings = {}, {}
    for name, kind in wanted.items():
        column = renamed.get(name) or found.get(name) or found.get(folded(name))
        if column is None and parts.edge_count:
            raise UserError(f"The edges lack the column '{name}', which the model needs. Add it.")
        columns[name] = column = column or parts.ids.take(np.zeros(0, dtype=int))
        readings[column] = reader.read(column, kind, rules.formats.get(name, ""))
    time, weight = columns.get(rules.time or ""), columns.get(rules.weight or "")
    parts, rows, values = _current_rows(parts, reader, readings, time, weight, None)
    if rules.is_weighted and values.weights is not None and (least := values.weights.min(initial=0)) < 0:
        raise UserError(f"An edge has the weight {least:g}, and none was negative in training. Correct it.")
    values.rules = rules
    _add_columns(values, columns, readings, rows, reader)
    return parts, values


def _named(parts: Parts, key: str, wanted: str | bool | None) -> Column | None:
    if not isinstance(wanted, str) or not parts.edge_count:
        return None
    columns = parts.edge_columns
    name = columns[int(wanted)].name if is_position_among(wanted, len(columns)) else wanted
    others = [column for column in columns if column.role not in ("source", "target")]
    if found := [c for c in others if c.name == wanted] or [c for c in others if folded(c.name) == folded(name)]:
        return found[0]
    names = [column.name for column in others]
    remedy = suggest(wanted, names, f"dataset.{key}=") if names else "They have only their ends, so remove it."
    raise UserError(f"dataset.{key}={wanted} is none of the edges' other columns.", remedy, f"dataset.{key}")


def _find_time(readings: dict[Column, Reading]) -> Column | None:
    """The time is the one column of dates, or else of numbers under its name. A mere `time` may be a duration."""
    found = [column for column, reading in readings.items() if reading.kind == "date"]
    found = found or [c for c in readings if readings[c].kind == "number" and TIME_NAME.fullmatch(words_of(c.name))]
    is_sure = len(found) < 2
    if len(found) == 1 and readings[found[0]].kind == "number" and folded(found[0].name) in ("time", "t", "period"):
        steps = np.diff(readings[found[0]].values)
        is_sure = found[0].role == "time" or not ((steps > 0).any() and (steps < 0).any())
    if not is_sure:
        keys = " or ".join(f"'dataset.time={column.name}'" for column in found)
        cause = f"Does {listing([column.name for column in found])} in {found[0].path} tell when an edge came about?"
        raise UserError(cause, f"Set dataset.time=false if not, and else {keys}.", "dataset.time")
    return found[0] if found else None


def _current_rows(
    parts: Parts,
    reader: ColumnReader,
    readings: dict[Column, Reading],
    time: Column | None,
    weight: Column | None,
    until: float | None,
) -> tuple[Parts, np.ndarray, EdgeValues]:
    """Rows of weight 0 and those after the cut-off are set aside first, so they may name unlisted nodes."""
    as_of, when = reader.settings.as_of, readings[time] if time else Reading("date")
    has_dates, counts = when.kind == "date" and bool(time or as_of), np.ones(parts.edge_count, dtype=bool)
    times = _without_stand_ins(when.values) if has_dates and len(when.values) else when.values
    if until is None and as_of is not None:
        until = read_moment(as_of, when.kind, when.format, reader.settings)
    if undated := int(np.isnan(times).sum()):
        parts.notes.append(f"{undated:,} edge(s) have no time, so any cut-off leaves them out.")
    if len(times) and until is not None and not (counts := times <= until).any():
        first = in_words(np.nanmin(times), has_dates)
        raise UserError(f"dataset.as_of={as_of} lies before the first edge, of {first}. Choose a later moment.")
    if weight:
        counts &= readings[weight].values != 0
    if not counts.all():
        parts.notes.append(f"Left out {(~counts).sum():,} edge(s) that weigh 0 or lie after dataset.as_of.")
    parts, rows = link(parts, np.flatnonzero(counts), reader.settings)
    values = EdgeValues(EdgeRules(has_dates=has_dates), now=until)
    if weight:
        values.weights = np.nan_to_num(readings[weight].values[rows], nan=1)
    if time:
        values.times = times[rows]
        reader.tell(time, "time", when._replace(values=values.times))
        if until is None and not np.isnan(values.times).all():
            values.now = float(np.nanmax(values.times))
    return parts, rows, values


def _add_columns(
    values: EdgeValues,
    columns: dict[str, Column],
    readings: dict[Column, Reading],
    rows: np.ndarray,
    reader: ColumnReader,
) -> None:
    rules = values.rules
    for name in rules.numbers:
        reading = readings[columns[name]]
        values.numbers[name] = reading.values[rows]
        role = "weight" if rules.is_weighted and name == rules.weight else "number"
        reader.tell(columns[name], role, reading._replace(values=values.numbers[name]))
    for name, categories in rules.categories.items():
        values.categories[name] = places_among(columns[name], categories)[rows].astype(np.int16)
        reader.tell(columns[name], "category", Reading("text"))
    if not rules.is_weighted:
        values.weights = None


def _commonest(column: Column) -> list[str]:
    """Return none if they seldom repeat."""
    sizes, filled = count_categories(column), np.count_nonzero(~blank(column.cells))
    commonest = list(sizes)[: MOST_NAMED_SHARES if column.role else MOST_SHARES]
    return commonest if column.role or 2 * sum(map(sizes.__getitem__, commonest)) >= filled >= 2 * len(sizes) else []


def _without_stand_ins(days: np.ndarray) -> np.ndarray:
    is_never = np.abs(days - np.nanmedian(days)) > STAND_IN_DISTANCE
    is_never[is_never] = np.isin(np.floor(days[is_never]), NEVER) | (days[is_never] < NEVER.min())
    return np.where(is_never, np.nan, days)


def _windows(times: np.ndarray, now: float, are_dates: bool) -> dict[str, float]:
    """Name the longest few spans of recent time that cover at most half of the past."""
    half = (now - float(np.nanquantile(times, 0.01))) / 2
    if are_dates:
        return dict([(name, length) for length, name in WINDOWS.items() if length <= half][-WINDOW_COUNT:])
    lengths = [float(f"{half / 4**power:.1g}") for power in reversed(range(WINDOW_COUNT))]
    return {f"the last {length:g}": length for length in lengths if length > 0}
