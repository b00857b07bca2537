"""Read a column by the one format that fits all of its cells. If none does, or two that disagree, it is refused."""

import re
import shlex
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from babel import Locale, UnknownLocaleError
from babel.numbers import get_decimal_symbol

from hetero_bench.base.errors import UserError, listing
from hetero_bench.data.own.cells.categories import FEW_VALUES
from hetero_bench.data.own.cells.numbers import AMOUNT, COMMA, LARGEST, MARKS, POINT, read_amounts, read_vectors
from hetero_bench.data.own.cells.times import DAY, MONTH, ORDERS, Readings, counted_times, in_words, written_times
from hetero_bench.data.own.formats.table import Column, all_match, matches, sample_of, words_of
from hetero_bench.data.own.parts import Told
from hetero_bench.data.own.preparation import LEFT_OUT, ReadColumn
from hetero_bench.data.own.settings import Settings, format_key

GAP_WORDS = ("", "na", "n/a", "#n/a", "<na>", "NaN", "null", "none", "nil", "\\n", "?", "-", "–", "—", ".", "NaT")
GAPS = pa.array([case(word) for word in GAP_WORDS for case in (str, str.lower, str.upper, str.title)])
NO_DATE = r"^[0\W]+$|^0001-01-01"  # MySQL's and .NET's
TIME_NAME = re.compile(r"(edge |unix )?(time|time ?stamp|ts|t|date|date ?time|year|step|time ?step|period)")
ID_NAME = re.compile(r"(.* )?(id|no)|invoice|index|unnamed: \d+")
# The first surely is a time, however it is written. The second may be one.
YEAR = r"(19|20)\d\d"
FULL_DATE = rf"^{YEAR}(\D{{1,2}}\d\d?\D{{1,2}}\d\d?(\D|$)|\d{{4}}[T ]\d)|^\d\d?(\W\d\d?\W|\W+\pL.{{2,14}}){YEAR}\b"
SOME_DATE = rf"(?i){FULL_DATE}|(\b|\d){MONTH}.*\d\d|^\d\d?[-/.]\d\d?[-/.]\d\d\b|^{YEAR}[-/q]+\d\d?$|^\d\d?[-/]{YEAR}$"
VERSION, LATE_DAY, PAIR = r"^(\d\.\d+|\d+\.\d)\.\d\d$", r"^(1[3-9]|[23]\d)\.", r"^\(\d+,\d\)$"
EITHER_WAY = r"^[+-]?[1-9]\d{0,2}\.\d{3}$"  # 1.234 may be a thousand or one
FOR_ALL_COLUMNS = {order[:2]: f"dataset.dates={name}" for name, order in ORDERS.items()}
FOR_ALL_COLUMNS |= {POINT[:2]: "dataset.decimal=point", COMMA[:2]: "dataset.decimal=comma"}
DAYS_AS_YEARS = 25 * 365  # the span that a month's days get when they are read as years


class Reading(NamedTuple):
    kind: str  # "number", "date", "vector", "text" or "empty"
    format: str = ""
    values: np.ndarray = np.zeros(0)  # NaN in the gaps; dates are days since 1970


class ColumnReader:
    """It reads the columns of one table, and keeps what it is told of each for the user to see."""

    def __init__(self, table: str, columns: list[Column], settings: Settings, delimiter: str, told: Told) -> None:
        self.table, self.columns, self.settings, self.delimiter, self.told = table, columns, settings, delimiter, told
        self.typed = {format_key(name): format for name, format in (settings.formats or {}).items()}
        for column in columns:
            self.tell(column, LEFT_OUT if column.is_free else column.role, Reading("text"))

    def tell(self, column: Column, role: str, reading: Reading) -> None:
        ends: list[float | str] = []
        if not np.isnan(reading.values).all():
            ends = [float(np.nanmin(reading.values)), float(np.nanmax(reading.values))]
        if reading.kind == "date":
            ends = [f"{np.datetime64(round(float(end) * DAY), 's')}Z" for end in ends]
        self.told[column] = ReadColumn(self.table, column.name, role, reading.format or reading.kind, *ends)

    def read(self, column: Column, wanted: str = "", known: str = "") -> Reading:
        """`wanted` is a kind, or "time" for dates or numbers. `known` is the format that a training found."""
        cells = _without(column.cells, pc.is_in(column.cells, GAPS).to_numpy(False))
        sample, typed = sample_of(cells), self.typed.get(format_key(column.name), "")
        if not len(sample):
            return Reading(wanted or "empty", "", np.full(len(cells), np.nan))
        if wanted == "text" or (column.role == "categories" and not wanted):
            return Reading("text")
        if column.values is not None and column.values.ndim == 2:
            return Reading("vector", "", column.values)
        pattern = typed if "%" in typed and typed != "%s" else ""
        locale = None if pattern or typed in ("", "%s", "unix", "excel") else _locale(typed)
        marks = {str(locale): "," if get_decimal_symbol(locale) == "," else "."} if locale else MARKS
        readings = None if pattern else self._plain(column, cells, sample, marks)
        if readings is None:
            if wanted != "number" and (dates := self._dates(column, cells, bool(wanted), pattern, locale, known)):
                return dates
            may_be_vectors = wanted == "vector" or not all_match(sample, AMOUNT) or matches(sample, PAIR).any()
            if may_be_vectors and read_vectors(sample) is not None and (vectors := read_vectors(cells)) is not None:
                return Reading("vector", "", vectors)
            if not (wanted or typed or _are_amounts(sample, cells)):
                return Reading("text")
            readings = read_amounts(cells, marks)
        readings = {name: np.where(np.abs(values) > LARGEST, np.nan, values) for name, values in readings.items()}
        numbers = _choose(column, cells, "number", readings, lambda: self._usual_mark(cells, known))
        return numbers if wanted == "number" or locale else _what_they_count(column, cells, numbers, wanted, typed)

    def _plain(self, column: Column, cells: pa.Array, sample: pa.Array, marks: dict[str, str]) -> Readings | None:
        """Return None unless the numbers are typed, or written as programs write them."""
        if column.values is not None and np.isnan(column.values).sum() == cells.null_count:
            return {"plain": column.values}
        with suppress(pa.ArrowInvalid):
            sample.cast(pa.float64())  # a long cast that fails is slow
            values = cells.cast(pa.float64()).to_numpy(False)
            if not pc.any(pc.match_substring(cells, ".")).as_py():
                return {"plain": values}
            is_sure = (matches(sample, r"\.") & ~matches(sample, EITHER_WAY)).any()
            if is_sure and "." in marks.values():
                return {POINT: values}
        return None

    def _usual_mark(self, cells: pa.Array, known: str) -> str:
        """A table has one decimal mark. Programs write three decimals in every cell, and semicolons with commas."""
        if self.settings.decimal != "auto":
            return POINT if self.settings.decimal == "point" else COMMA
        if len(self._evident_marks) == 1:
            return next(iter(self._evident_marks))
        if self.delimiter == ";" and matches(cells, ",").any():
            return COMMA
        return POINT if self.delimiter != ";" and known != COMMA and all_match(cells, EITHER_WAY) else known

    @cached_property
    def _evident_marks(self) -> set[str]:
        heads = [column.cells[:1000] for column in self.columns if column.values is None]
        sure = {POINT: r"(\d[\d,]*\.(\d\d?|\d{4,})|0\.\d+)", COMMA: r"(\d[\d.]*,(\d\d?|\d{4,})|0,\d+)"}
        return {name for name in sure if any(matches(head, rf"^\PL?{sure[name]}\D*$").mean() > 0.2 for head in heads)}

    def _dates(
        self, column: Column, cells: pa.Array, is_wanted: bool, pattern: str, locale: Locale | None, known: str
    ) -> Reading | None:
        sample = sample_of(cells)
        may_be_version = not (is_wanted or TIME_NAME.fullmatch(words_of(column.name)))
        is_version = may_be_version and matches(sample, VERSION).any() and not matches(sample, LATE_DAY).any()
        if not pattern and (is_version or not matches(sample, SOME_DATE).any()):
            return None
        cells = _without(cells, matches(cells, NO_DATE)) if pc.any(pc.starts_with(cells, "0")).as_py() else cells
        readings = written_times(cells, sample_of(cells), pattern, locale)
        order = ORDERS.get(self.settings.dates or "", known)
        if locale:
            order = f"%{locale.date_formats['short'].pattern[0].lower()}"
        for name, days in list(readings.items()):
            is_far_fetched = name.startswith("%y") and not np.fmax.reduce(days) - np.fmin.reduce(days) < DAYS_AS_YEARS
            if is_far_fetched and not pattern and not order.startswith("%y"):
                del readings[name]
        fitting = max((np.count_nonzero(~np.isnan(days)) for days in readings.values()), default=0)
        are_dates = matches(sample, FULL_DATE).any() and matches(sample, rf"{FULL_DATE}|^[\d.]+$").mean() > 0.5
        if not (pattern or are_dates or 2 * fitting > len(cells) - cells.null_count):
            return None
        return _choose(column, cells, "date", readings, lambda: order)


def read_moment(text: str, kind: str, known: str, settings: Settings) -> float:
    """Read dataset.as_of as the edges' times are read."""
    column = Column(Path("dataset.as_of"), "as_of", pa.array([text]), np.ones(1, dtype=int))
    with suppress(UserError):
        if not np.isnan(moment := ColumnReader("", [], settings, "", {}).read(column, kind, known).values[0]):
            return float(moment)
    wanted = "a date, as in 2024-06-30" if kind == "date" else "a number, as the edges' times are"
    raise UserError(f"dataset.as_of={text} is not valid.", f"It must be {wanted}.", "dataset.as_of")


def _what_they_count(column: Column, cells: pa.Array, numbers: Reading, wanted: str, typed: str) -> Reading:
    """Numbers may stand for times. Those that count the rows, or are whole and called an id, are text."""
    name, values = words_of(column.name), numbers.values
    is_time = bool(wanted or typed or TIME_NAME.fullmatch(name))
    if not (is_time or column.role) and np.nanmax(values) > 1 and not (values % 1 > 0).any():
        spans_rows = values.min() in (0, 1) and np.ptp(values) == len(values) - 1 >= FEW_VALUES
        if ID_NAME.fullmatch(name) or ((spans_rows or column.is_unnamed) and len(np.unique(values)) == len(values)):
            return Reading("text")
    readings = counted_times(
        values, is_time, may_be_excel=wanted == "date" or typed == "excel" or "date" in name.split()
    )
    if readings or typed or wanted == "date":
        return _choose(column, _without(cells, values == 0), "date", readings, str)
    return numbers


def _choose(column: Column, cells: pa.Array, kind: str, readings: Readings, usual: Callable[[], str]) -> Reading:
    """`usual` returns a format like the one that settles a doubt, or an empty text."""
    is_filled = cells.is_valid().to_numpy(False)
    misfits = {name: np.isnan(values) & is_filled for name, values in readings.items()}
    fitting = [Reading(kind, name, readings[name]) for name in readings if not misfits[name].any()]
    if not fitting:
        raise _misfit(column, kind, misfits or {"": is_filled})
    differs = np.any([is_filled & (other.values != fitting[0].values) for other in fitting], axis=0)
    if not differs.any():
        return fitting[0]
    if chosen := [each for each in fitting if _gist(each.format) == _gist(usual())]:
        return chosen[0]
    index = int(differs.argmax())
    if kind == "number":  # thousands are the likelier
        fitting.sort(key=lambda each: -abs(each.values[index]))
    keys = [f"{_key(column, each.format)} for {in_words(each.values[index], kind == 'date')}" for each in fitting]
    for_all = " or ".join(FOR_ALL_COLUMNS[_gist(each.format)] for each in fitting)
    raise UserError(
        f"{column.place(index)}: {column.text(index)} in '{column.name}' can be read in {len(keys)} ways.",
        f"Set {', or '.join(keys)}. For all columns, that is {for_all}.",
        "dataset.formats",
    )


def _gist(format: str) -> str:
    """Return a locale's language, or the field with which a date begins."""
    return (re.findall("%[dmy]", format.lower()) or [format[:2]])[0]


def _misfit(column: Column, kind: str, misfits: dict[str, np.ndarray]) -> UserError:
    best = min(misfits, key=lambda name: misfits[name].sum())
    index = int(misfits[best].argmax())
    text, what, remedy = listing([column.text(index)]), f"a date in the format {best}", "Write all cells alike"
    if kind == "number":
        what = "a finite number with the mark and the unit of the other cells"
    elif re.fullmatch(r"\d{5}([.,]\d+)?", text) and best:
        remedy = "Excel has made a number of it, and may have swapped day and month. Export the dates as text"
    elif "%z" in best:
        remedy = "Write all cells alike, each zone as an offset such as +0530"
    elif not best:
        what = "in a known format of dates"
        remedy = f"Set {_key(column, '')} to its strftime pattern, or to the locale of its months, such as de_DE"
    return UserError(
        f"{column.place(index)}: '{text}' in '{column.name}' is not {what}.",
        f"{remedy}; or add the column to dataset.categories or dataset.ignore.",
        "dataset.formats",
    )


def _key(column: Column, format: str) -> str:
    """A pattern of the day alone takes any clock after it."""
    name, day = re.sub(r"\W+", "_", column.name).strip("_"), re.sub(" %[HI]:.*", "", format)
    return shlex.quote(f"dataset.formats.{name}={day}".removesuffix("="))


def _are_amounts(sample: pa.Array, cells: pa.Array) -> bool:
    """A few words among measurements are mistakes. Among few whole numbers, or among postcodes, they are codes."""
    fits = [~np.isnan(values) for values in read_amounts(sample, MARKS).values()]
    if np.any([*fits, matches(sample, AMOUNT)], axis=0).mean() <= 0.5:
        return False
    distinct = cells.drop_null().unique()
    numbers, others = (distinct.filter(matches(distinct, AMOUNT) == wanted) for wanted in (True, False))
    are_postcodes = all_match(numbers, r"^\d{3,}$") and matches(others, r"\d").any()
    return not (are_postcodes or (len(numbers) <= FEW_VALUES and all_match(numbers, r"^[-<>]?\d+\+?$")))


def _locale(name: str) -> Locale:
    try:
        return Locale.parse(name.replace("-", "_"))
    except (ValueError, UnknownLocaleError) as error:
        remedy = "Give a strftime pattern such as %d.%m.%Y, a locale such as de_DE, unix or excel."
        raise UserError(f"'{name}' in dataset.formats is no format.", remedy, "dataset.formats") from error


def _without(cells: pa.Array, gaps: np.ndarray) -> pa.Array:
    return pc.if_else(gaps, None, cells) if gaps.any() else cells
