"""Dates as people write them, as a number of days."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from hetero_bench.base.errors import UserError
from hetero_bench.data.own.numbers import GAP_WORDS
from hetero_bench.data.own.table import Column

MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
TIME = r"(?:(?:,? |T| at )\d\d?:\d\d.*)?"
YEAR_FIRST = rf"\d{{4}}([-/.])\d\d?\1\d\d?{TIME}"
WITH_A_MONTH = (
    rf"(?:[a-z]+,? )?(?:\d\d?(?:st|nd|rd|th|\.)?[ -]{MONTH}|{MONTH} \d\d?(?:st|nd|rd|th)?),?[ -](?:\d\d){{1,2}}{TIME}"
)
PLAIN = re.compile(f"{YEAR_FIRST}|{WITH_A_MONTH}", re.IGNORECASE)
# Not 1.2.10, which is a version.
YEAR_LAST = re.compile(rf"(?!(?:\d\.\d+|\d+\.\d)\.\d\d\b)(\d\d?)([-/.])(\d\d?)\2((?:\d\d){{1,2}})({TIME})")
MOSTLY = 0.8  # of a column's cells being dates makes the others mistakes
LAST_YEAR_OF_THIS_CENTURY = 68  # as POSIX reads two digits


class Dates(NamedTuple):
    days: np.ndarray  # since 1970, NaN in the gaps
    day_first: bool | None  # None if the year leads, or the month is a word


def read_dates(column: Column, day_first: bool | None) -> Dates | None:
    """None if the column does not hold dates. `day_first` is for cells that leave it open."""
    spellings, codes = column.encoded()
    is_gap = np.array([text.lower() in GAP_WORDS for text in spellings])
    year_last = {text: found for text in spellings if (found := YEAR_LAST.fullmatch(text))}
    is_date = np.array([text in year_last or bool(PLAIN.fullmatch(text)) for text in spellings])
    if is_date[codes].sum() < max(1, MOSTLY * (~is_gap[codes]).sum()):
        return None
    if year_last:
        day_first = _order(column, list(year_last.values()), day_first)
    written = [_year_first(year_last[text], day_first) if text in year_last else text for text in spellings]
    moments = pd.to_datetime(pd.Series(written).where(is_date), format="mixed", utc=True, errors="coerce")
    days = ((moments - pd.Timestamp(0, tz="UTC").as_unit("s")) / pd.Timedelta(days=1)).to_numpy()
    wrong = (np.isnan(days) & ~is_gap)[codes]
    if wrong.sum() > (1 - MOSTLY) * (~is_gap[codes]).sum():  # codes that only look like dates
        return None
    if wrong.any():
        index = int(wrong.argmax())
        raise UserError(
            f"{column.place(index)}: '{column.text(index)}' in '{column.name}' is not a date, as the column's other "
            "cells are. Correct or empty it, or add the column to dataset.ignore."
        )
    return Dates(days[codes], day_first)


def _order(column: Column, dates: list[re.Match[str]], day_first: bool | None) -> bool:
    leading_days = sum(int(date[1]) > 12 for date in dates)
    trailing_days = sum(int(date[3]) > 12 for date in dates)
    if leading_days or trailing_days:
        return leading_days > trailing_days
    if day_first is not None:
        return day_first
    if doubtful := [date[0] for date in dates if date[2] != "." and int(date[1]) != int(date[3])]:
        raise UserError(
            f"{column.path}: in '{column.name}', {doubtful[0]} may start with its day or with its month. "
            "Set dataset.dates=day_first or dataset.dates=month_first."
        )
    return True  # those who write dots put the day first


def _year_first(date: re.Match[str], day_first: bool | None) -> str:
    day, month = (date[1], date[3]) if day_first else (date[3], date[1])
    year = int(date[4])
    if len(date[4]) == 2:
        year += 2000 if year <= LAST_YEAR_OF_THIS_CENTURY else 1900
    return f"{year:04}-{int(month):02}-{int(day):02}{date[5]}" if int(month) <= 12 else ""
