"""The edges' times are dates, which become days since 1970, or plain numbers such as the steps of a simulation."""

import re
from contextlib import suppress
from dataclasses import replace
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hetero_bench.base.errors import UserError
from hetero_bench.data.own.cells.dates import NEVER, PLAIN, YEAR_LAST, Dates, read_dates
from hetero_bench.data.own.cells.numbers import GAPS, Numbers
from hetero_bench.data.own.formats.table import Column, texts, words_of

DAY = 86_400  # seconds
TICKS = (1, 1e3, 1e6, 1e9)  # in a second of Unix time
# In seconds. The first is for a column that is known to hold times, and the second for one that only may.
UNIX_RANGE, LIKELY_UNIX_RANGE = (1e8, 1e10), (8e8, 2.2e9)
EXCEL_1970, EXCEL_RANGE = 25_569, (20_000, 80_000)  # in its days
TIME_NAME = re.compile(r"(edge )?(time|time ?stamp|ts|t|date|date ?time|year|step|time ?step|period)")
TIME_WORD = re.compile(r"\b(time|timestamp|ts|date|datetime|day|when|at|on|created|epoch|unix)\b")
DAY_AND_CLOCK = r"^(?P<day>.*?)(?:(?:,? |T| at )(?P<clock>\d\d?:\d\d.*))?$"
STAND_IN_DISTANCE = 3650  # days from the median; a nearer 1970-01-01 is a real day
MINUTE, HOUR = 1 / 1440, 1 / 24
WINDOWS = {MINUTE: "a minute", 10 * MINUTE: "10 minutes", HOUR: "an hour", 6 * HOUR: "6 hours", 1: "a day"}
WINDOWS |= {days: f"{days} days" for days in (7, 30, 90, 365)} | {1825: "5 years"}
WINDOW_COUNT = 3


class Times(NamedTuple):
    values: np.ndarray  # NaN in the gaps
    are_dates: bool
    order: str | None = None  # as dataset.dates has it


class Likeness(IntEnum):
    NONE = 0
    UNIX = 1  # numbers that could be Unix time
    NAMED = 2  # numbers that are named like a time
    DATES = 3


def likeness_to_time(column: Column, numbers: Numbers) -> Likeness:
    sample = column.sample()
    cells = sample.cells.filter(pc.invert(pc.is_in(pc.utf8_lower(sample.cells), GAPS))).to_pylist()
    if 2 * sum(bool(PLAIN.fullmatch(cell) or YEAR_LAST.fullmatch(cell)) for cell in cells) > len(cells):
        return Likeness.DATES
    values, wrong = numbers.of(sample)
    values, name = values[~np.isnan(values)], words_of(sample.name)
    if wrong.any() or not len(values):
        return Likeness.NONE
    if TIME_WORD.search(name) and _as_days(values, name) is not None:
        return Likeness.DATES
    if TIME_NAME.fullmatch(name):
        return Likeness.NAMED
    low, high = LIKELY_UNIX_RANGE
    is_unix = any(low * tick < values.min() < values.max() - DAY * tick < high * tick for tick in TICKS)
    return Likeness.UNIX if is_unix else Likeness.NONE


def read_times(column: Column, numbers: Numbers, order: str | None, as_dates: bool | None = None) -> Times:
    """With `as_dates=False`, numbers stay as they are even if they look like Unix time."""
    sample = column.sample()
    is_text = 2 * numbers.of(sample)[1].sum() > len(sample.cells)
    if is_text and (dates := _read_iso(column) or _read_written(column, order)):
        return Times(_without_stand_ins(dates.days), True, dates.order)
    values, wrong = numbers.of(column)
    if (wrong := wrong | np.isinf(values)).any():
        index = int(wrong.argmax())
        raise UserError(
            f"{column.place(index)}: '{column.text(index)}' in '{column.name}' is no date or number, as an edge's "
            "time must be. Correct it, or set dataset.time to another column or to false."
        )
    days = None if as_dates is False else _as_days(values, words_of(column.name))
    return Times(values, False) if days is None else Times(_without_stand_ins(days), True)


def read_moment(text: str, are_dates: bool, order: str | None) -> float:
    column = Column(Path("dataset.as_of"), "as_of", texts([text]), np.ones(1, dtype=int))
    with suppress(UserError):
        moment = read_times(column, Numbers([]), order, are_dates)
        if moment.are_dates == are_dates and not np.isnan(moment.values[0]):
            return float(moment.values[0])
    wanted = "a date, as in 2024-06-30" if are_dates else "a number, as the edges' times are"
    raise UserError(f"dataset.as_of={text} is not valid. It must be {wanted}.")


def in_words(moment: float, are_dates: bool) -> str:
    if not are_dates:
        return f"{moment:.12g}"
    return str(np.datetime64(round(moment * DAY), "s")).replace("T", " ").removesuffix(" 00:00:00")


def choose_windows(times: Times, now: float) -> dict[str, float]:
    """Name the longest few spans of recent time that cover at most half of the past."""
    half = (now - float(np.nanquantile(times.values, 0.01))) / 2
    if times.are_dates:
        return dict([(name, length) for length, name in WINDOWS.items() if length <= half][-WINDOW_COUNT:])
    lengths = [float(f"{half / 4**power:.1g}") for power in reversed(range(WINDOW_COUNT))]
    return {f"the last {length:g}": length for length in lengths if length > 0}


def _as_days(values: np.ndarray, name: str) -> np.ndarray | None:
    """Convert Unix time in any of its units, days such as 20240131, or Excel's numbers for dates."""
    known = values[~np.isnan(values)]
    if not len(known):
        return None
    usual = np.median(known)
    if "date" in name.split() and EXCEL_RANGE[0] < usual < EXCEL_RANGE[1]:
        return values - EXCEL_1970
    for tick in TICKS:
        if UNIX_RANGE[0] * tick <= usual < UNIX_RANGE[1] * tick:
            return values / (DAY * tick)
    if known.min() >= 19_000_101 and known.max() <= 99_991_231 and not (known % 1).any():
        days = pd.to_datetime(pd.Series(values).astype("Int64").astype(str), format="%Y%m%d", errors="coerce")
        if days.count() == len(known):
            return (days.to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "D")
    return None


def _read_iso(column: Column) -> Dates | None:
    """Read the usual case without a step in Python for each moment."""
    cells = pc.if_else(pc.is_in(pc.utf8_lower(column.cells), GAPS), None, column.cells)
    for unit, tick in {"us": 1e6, "ns": 1e9}.items():
        for zone in (None, "UTC"):
            with suppress(pa.ArrowInvalid):
                cells[:100].cast(pa.timestamp(unit, zone))  # a cast that fails is slow
                ticks = cells.cast(pa.timestamp(unit, zone)).cast(pa.int64()).to_numpy(zero_copy_only=False)
                return Dates(ticks / (DAY * tick), None)
    return None


def _read_written(column: Column, order: str | None) -> Dates | None:
    """Millions of moments have only a few days and times of day between them, so those are read apart."""
    parts = pc.extract_regex(column.cells, DAY_AND_CLOCK)
    dates = read_dates(replace(column, cells=parts.field("day")), order)
    clocks = pc.replace_substring_regex(parts.field("clock"), r"^(.)", r"1970-01-01 \1")
    of_day = read_dates(replace(column, cells=clocks), None)
    return dates._replace(days=dates.days + np.nan_to_num(of_day.days)) if dates and of_day else dates


def _without_stand_ins(days: np.ndarray) -> np.ndarray:
    is_far = np.abs(days - np.nanmedian(days)) > STAND_IN_DISTANCE
    is_far[is_far] = np.isin(np.floor(days[is_far]), NEVER) | (days[is_far] < NEVER.min())
    return np.where(is_far, np.nan, days)
