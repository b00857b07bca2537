"""Read dates as people write them, as a number of days."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from hetero_bench.base.errors import UserError
from hetero_bench.data.own.cells.numbers import GAP_WORDS
from hetero_bench.data.own.formats.table import Column

MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
TIME = r"(?:(?:,? |T| at )\d\d?:\d\d.*)?"
YEAR_FIRST = rf"\d{{4}}([-/.])\d\d?\1\d\d?{TIME}"
WITH_A_MONTH = (
    rf"(?:[a-z]+,? )?(?:\d\d?(?:st|nd|rd|th|\.)?[ -]{MONTH}|{MONTH} \d\d?(?:st|nd|rd|th)?),?[ -](?:\d\d){{1,2}}{TIME}"
)
WHOLE_MONTH = rf"\d{{4}}[-/]\d\d?|\d\d?[-/]\d{{4}}|{MONTH}[ -]\d{{4}}|\d{{4}}-?Q[1-4]"
PLAIN = re.compile(f"{YEAR_FIRST}|{WITH_A_MONTH}|{WHOLE_MONTH}", re.IGNORECASE)
NO_DATE = re.compile(r"000[01]-0[01]-0[01].*")  # MySQL's and .NET's
# Not 1.2.10, which is a version.
YEAR_LAST = re.compile(rf"(?!(?:\d\.\d+|\d+\.\d)\.\d\d\b)(\d\d?)([-/.])(\d\d?)\2((?:\d\d){{1,2}})({TIME})")
# What databases hold for "unknown" or "never".
LONG_AGO = ("1753-01-01", "1899-12-30", "1899-12-31", "1900-01-01", "1970-01-01")
FAR_AHEAD = ("2099-12-31", "2999-12-31", "4712-12-31", "9999-01-01", "9999-12-31")
NEVER = np.array(LONG_AGO + FAR_AHEAD, "datetime64[D]").astype(float)
MOSTLY = 0.8  # of a column's cells being dates makes the others mistakes
DAYS_SPAN = 25  # numbers up to 31 that lie this far apart are days, and no years
LAST_YEAR_OF_THIS_CENTURY = 68  # as POSIX reads two digits


class Dates(NamedTuple):
    days: np.ndarray  # since 1970, NaN in the gaps
    order: str | None  # as dataset.dates has it; None if it goes without saying


def read_dates(column: Column, order: str | None) -> Dates | None:
    """Return None if the column does not hold dates. `order` is for cells that leave it open."""
    spellings, codes = column.encoded()
    is_gap = np.array([text.lower() in GAP_WORDS or bool(NO_DATE.fullmatch(text)) for text in spellings])
    year_last = {text: found for text in spellings if (found := YEAR_LAST.fullmatch(text))}
    is_date = np.array([text in year_last or bool(PLAIN.fullmatch(text)) for text in spellings]) & ~is_gap
    if is_date[codes].sum() < max(1, MOSTLY * (~is_gap[codes]).sum()):
        return None
    order = _order(column, list(year_last.values()), order) if year_last else order
    written = [_year_first(year_last[text], order) if text in year_last else text for text in spellings]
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
    return Dates(days[codes], order)


def _order(column: Column, dates: list[re.Match[str]], given: str | None) -> str:
    first, second, third = np.array([(date[1], date[3], date[4]) for date in dates], dtype=int).T
    fitting = [order for order, month in {"day_first": second, "month_first": first}.items() if month.max() <= 12]
    has_dots = all(date[2] == "." for date in dates)  # those who write dots never put the month first
    has_short_years = all(len(date[1] + date[4]) == 4 for date in dates)
    may_lead = has_short_years and second.max() <= 12 and 0 < min(third) <= max(third) <= 31
    if given in fitting or (given == "year_first" and may_lead):
        return str(given)
    if not fitting:  # some are mistakes
        return "day_first" if (first > 12).sum() > (second > 12).sum() else "month_first"
    if has_dots or (first == second).all():
        fitting = fitting[:1]
    if may_lead and not (np.ptp(first) >= np.ptp(third) and (has_dots or np.ptp(first) >= DAYS_SPAN)):
        fitting.append("year_first")
    if len(fitting) > 1:
        raise UserError(
            f"{column.path}: in '{column.name}', a date such as {dates[int(np.argmax(first != second))][0]} is "
            f"ambiguous. Set {' or '.join(f'dataset.dates={order}' for order in fitting)}."
        )
    return fitting[0]


def _year_first(date: re.Match[str], order: str | None) -> str:
    groups = {"day_first": (4, 3, 1), "month_first": (4, 1, 3), "year_first": (1, 3, 4)}[str(order)]
    year, month, day = (int(date[group]) for group in groups)
    if len(date[4]) == 2:
        year += 2000 if year <= LAST_YEAR_OF_THIS_CENTURY else 1900
    return f"{year:04}-{month:02}-{day:02}{date[5]}" if month <= 12 else ""
