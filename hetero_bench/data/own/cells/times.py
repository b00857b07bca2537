"""Read times as days since 1970 in UTC. Each function gives every format's reading, with NaN where it does not fit."""

import calendar
import re
from collections import Counter
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from babel import Locale

from hetero_bench.data.own.formats.table import matches, rewritten

Readings = dict[str, np.ndarray]

DAY = 86_400  # seconds
ORDERS = {"day_first": "%d %m %y", "month_first": "%m %d %y", "year_first": "%y %m %d"}
CLOCKS = ("%H:%M:%S", "%H:%M", "%H:%M:%S.%f", "%I:%M%p", "%I:%M:%S%p", "%I:%M:%S.%f%p")
DIGITS = {8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
# In hours. IST and CST each name several zones.
ZONES = {"Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3}
ZONES |= {"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "JST": 9, "AEST": 10, "AEDT": 11}
OFFSET = re.compile(r"(?:GMT|UTC)? ?([+-])(\d\d?):?(\d\d)?(?: \(.*\)| [A-Z]+)?")
MONTH, WEEKDAY = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)", "(mon|tue|wed|thu|fri|sat|sun)"
# ISO's basic form, and the year after the clock, as in Twitter's times.
REORDERED = {r"^(\d{4})(\d\d)(\d\d)[T_ ](\d\d)(\d\d)(\d\d)?": r"\1-\2-\3T\4:\5:\6", r":(Z|[+-]\d+|)$": r"\1"}
REORDERED |= {r"^(\pL+ \pL+ +\d+) (\d+:.*) (\d{4})$": r"\1 \3 \2"}
IN_SHORT = {
    rf"{MONTH}(r?uary|ch|il|ust|t?ember|ober|[eyt])?\.?": r"\1",
    rf"^{WEEKDAY}[a-z]*\.?": r"\1",
    r"(\d)(st|nd|rd|th)\b": r"\1",
    r"\pZ+": " ",
}
IN_SHORT |= {f"-?q{quarter + 1}$": f"-{3 * quarter + 1}" for quarter in range(4)}
FIELDS = {MONTH: "%b", WEEKDAY: "%a", r"\d{8}": "%Y%m%d", r"\d{4}": "%Y", r"\d+": "{}"}
UNIX_RANGE, LIKELY_UNIX_RANGE = (1e8, 1e10), (8e8, 2.2e9)  # in seconds; the first for a column known to hold times
EXCEL_1970, EXCEL_RANGE = 25_569, (20_000, 80_000)  # in its days
# What databases hold for "unknown" or "never".
LONG_AGO = ("1753-01-01", "1899-12-30", "1899-12-31", "1900-01-01", "1970-01-01")
FAR_AHEAD = ("2099-12-31", "2999-12-31", "4712-12-31", "9999-01-01", "9999-12-31")
NEVER = np.array(LONG_AGO + FAR_AHEAD, "datetime64[D]").astype(float)


def by_pattern(cells: pa.Array, pattern: str) -> np.ndarray:
    """Return seconds, which unlike days add up exactly."""
    moments = pd.to_datetime(cells.to_pandas(), format=pattern, utc=True, errors="coerce").dt.as_unit("us")
    return np.where(moments.isna(), np.nan, moments.astype("int64") / 1e6)


def written_times(cells: pa.Array, sample: pa.Array, pattern: str, locale: Locale | None) -> Readings:
    """Millions of moments have only a few days and times of day between them, so those are read apart."""
    if re.search("%[HIzZ]", pattern):
        return {pattern: by_pattern(cells, pattern) / DAY}
    if not pattern and rewritten(sample, REORDERED) != sample:
        cells, sample = rewritten(cells, REORDERED), rewritten(sample, REORDERED)
    for zone in () if pattern else (None, "UTC"):
        with suppress(pa.ArrowInvalid):
            sample.cast(pa.timestamp("us", zone))  # a long cast that fails is slow
            return {"ISO 8601": cells.cast(pa.timestamp("us", zone)).cast(pa.int64()).to_numpy(False) / (DAY * 1e6)}
    parts = pc.extract_regex(
        cells.fill_null(""), r"(?s)^(?P<day>.*?)(?:(?:,? +|T| at | - |:)(?P<clock>\d\d?[:h]\d\d.*))?$"
    )
    days, clocks = (part.dictionary_encode() for part in parts.flatten())
    texts = days.dictionary if pattern else rewritten(pc.utf8_lower(days.dictionary), _months(locale) | IN_SHORT)
    clock, seconds = _times_of_day(clocks.dictionary)
    return {
        day + clock: (by_pattern(texts, day)[days.indices.to_numpy()] + seconds[clocks.indices.to_numpy()]) / DAY
        for day in ([pattern] if pattern else _day_patterns(texts))
    }


def _months(locale: Locale | None) -> dict[str, str]:
    names = [locale.months["format"][width].items() for width in ("wide", "abbreviated")] if locale else []
    pairs = [(name.lower().rstrip("."), calendar.month_abbr[month].lower()) for items in names for month, name in items]
    return {rf"(^|\PL)(?:de )?{name}\.?(?: de)?(\PL)": rf"\1{english}\2" for name, english in pairs}


def _day_patterns(texts: pa.Array) -> list[str]:
    """The commonest shape gives the separators, and each of the three orders gives its numbers their meaning."""
    shape = Counter(rewritten(texts.filter(matches(texts, r"^[^%{}]+$"))[:1000], FIELDS).to_pylist()).most_common(1)
    if not shape or re.search("[a-z]", re.sub("%.", "", day := shape[0][0])):
        return []
    if "%Y" in day:
        orders = (
            ["%d"] if "%b" in day else ["%m %d"] if day.startswith("%Y") or day.count("{}") < 2 else ["%d %m", "%m %d"]
        )
    else:
        orders = ["%d %y"] if "%b" in day else list(ORDERS.values())
    patterns = []
    for order in orders:
        with suppress(IndexError):  # it has too many numbers
            patterns.append(day.format(*order.split(), "%H", "%M", "%S"))
    # Those who write dots never put the month first.
    return [each for each in patterns if "%y" in each.lower() and re.search("%[mb]", each) and "%m.%d.%" not in each]


def _times_of_day(texts: pa.Array) -> tuple[str, np.ndarray]:
    """Return the clock's pattern, and the seconds since midnight in UTC. A day without a clock is at its start."""
    tidy = rewritten(
        pc.utf8_upper(texts),
        {r"\pZ?([AP])\.?M\b\.?": r"\1M", r"^(\d+:\d+:\d+),": r"\1.", r"^(\d+)H": r"\1:", " UHR": ""},
    )
    clocks, zones = pc.extract_regex(tidy, r"(?s)^(?P<clock>[\d:.]*(?:[AP]M)?) *(?P<zone>.*)$").flatten()
    is_given, fitting = matches(texts, "."), []
    seconds = np.where(is_given, np.nan, 0)
    for pattern in CLOCKS:
        left = np.isnan(seconds)
        seconds[left] = by_pattern(clocks.filter(left), pattern) % DAY
        if not np.isnan(seconds[left]).all():
            fitting.append(f" {pattern}")
    names = zones.unique().to_pylist()
    offsets = np.array([_offset(name, names) for name in names])
    seconds -= np.where(is_given, offsets[pc.index_in(zones, pa.array(names)).to_numpy()], 0)
    return "".join(fitting[:1]) + (" %z" if any(names) else ""), seconds


def _offset(zone: str, all_zones: list[str]) -> float:
    if found := OFFSET.fullmatch(zone):
        return int(found[1] + "1") * (3600 * int(found[2]) + 60 * int(found[3] or 0))
    if not zone:  # beside cells of another zone, that is no sign of UTC
        return np.nan if any(_offset(other, []) for other in all_zones if other) else 0
    return 3600 * (-6 if zone == "CST" and "CDT" in all_zones else ZONES.get(zone, np.nan))


def counted_times(values: np.ndarray, is_time: bool, may_be_excel: bool) -> Readings:
    """Numbers may spell a day and a clock, or count Excel's days, or Unix time in the unit that their size shows."""
    known = values[values > 0]
    usual = float(np.median(known[:: max(1, len(known) // 1000)])) if len(known) else 0
    digits = str(int(usual))
    if len(digits) in DIGITS and digits.startswith(("19", "20")) and not (known % 1).any():
        is_as_long = (values >= 10 ** (len(digits) - 1)) & (values < 10 ** len(digits))
        cells = pa.array(np.where(is_as_long, values, 0).astype(np.int64)).cast(pa.string())
        days = by_pattern(cells, DIGITS[len(digits)]) / DAY
        if 2 * np.count_nonzero(~np.isnan(days)) > len(known):
            return {DIGITS[len(digits)]: days}
    if may_be_excel and EXCEL_RANGE[0] < usual < EXCEL_RANGE[1]:
        return {"excel": values - EXCEL_1970}
    ticks = [tick for tick in (1, 1e3, 1e6, 1e9) if UNIX_RANGE[0] * tick <= usual < UNIX_RANGE[1] * tick]
    if not ticks:
        return {}
    low, high = LIKELY_UNIX_RANGE
    own_ticks = 1000 ** np.floor(np.log10(np.fmax(values / low, 1)) / 3)
    is_likely = (values >= low) & (values < high * own_ticks)
    days = values / (DAY * np.where(is_likely, own_ticks, ticks[0]))
    return {"unix": days} if is_time or (is_likely.sum() == len(known) and np.ptp(days[is_likely]) > 1) else {}


def in_words(moment: float, are_dates: bool) -> str:
    if not are_dates:
        return f"{moment:.12g}"
    return str(np.datetime64(round(moment * DAY), "s")).replace("T", " ").removesuffix(" 00:00:00")
