"""Read numbers as people write them: with decimal points or commas, groups of thousands, and a sign of a unit."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hetero_bench.base.errors import UserError
from hetero_bench.data.own.formats.table import Column, all_match

Decimal = Literal["auto", "point", "comma"]

GAP_WORDS = ["", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "nil", "\\n", "?", "-", "–", "—", ".", "nat"]
GAPS = pa.array(GAP_WORDS)
UNITS, GROUPING = "[%$€£¥][ \u00a0]?|[ \u00a0][%$€£¥]", " \u00a0\u202f'’"
MARKS = {"point": ".", "comma": ","}
LARGEST = 1e38  # that float32 holds
OTHER_MARK = {".": ",", ",": "."}
FEWEST_SPACED = 5  # whole numbers in a vector without brackets or commas; fewer may be a phone number
ITEM = r"([+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|nan)"
VECTOR = rf"^[\[({{]?\s*{ITEM}([\s,;]+{ITEM})*,?\s*[\])}}]?$"
ACCOUNTANTS_NEGATIVE = r"^\((\d[\d,]*\.\d+|\d+)\)$|^(\d[\d.,]*)-$"  # but (1,2) is a vector
EITHER_WAY = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"  # 1,234 may be a thousand or one


def _pattern(mark: str) -> str:
    groups = GROUPING + OTHER_MARK[mark]
    return rf"^[+-]?(([1-9]\d{{0,2}}([{groups}]\d{{3}})+|\d+)([{mark}]\d*)?|[{mark}]\d+)([eE][+-]?\d+)?$"


@dataclass(frozen=True, eq=False)
class Numbers:
    """A column's own cells decide its decimal mark, and else those of the table's other columns do."""

    columns: list[Column]
    decimal: Decimal = "auto"
    delimiter: str = ""

    def of(self, column: Column) -> tuple[np.ndarray, np.ndarray]:
        """Return the values, NaN where there is none; and which cells are neither a number nor a gap."""
        gaps = pc.is_in(pc.utf8_lower(column.cells), GAPS)
        typed = column.values
        if typed is not None and typed.ndim == 1 and (gaps.to_numpy(zero_copy_only=False) | ~np.isnan(typed)).all():
            return typed, np.zeros(len(typed), dtype=bool)
        plain = _plain(pc.if_else(gaps, None, column.cells))
        if plain is not None and self.decimal != "comma" and not _could_be_grouped(plain, column.cells):
            return plain, np.zeros(len(plain), dtype=bool)
        cells = _bare(column.cells)
        mark = self._mark(column, cells)
        good = pc.match_substring_regex(cells, _pattern(mark))
        digits = pc.replace_substring_regex(pc.if_else(good, cells, None), f"[+{GROUPING}{OTHER_MARK[mark]}]", "")
        values = pc.replace_substring(digits, ",", ".").cast(pa.float64()).to_numpy(zero_copy_only=False)
        return values, np.isnan(values) & ~gaps.to_numpy(zero_copy_only=False)

    def _mark(self, column: Column, cells: pa.Array) -> str:
        if self.decimal != "auto":
            return MARKS[self.decimal]
        if mark := _evident_mark(cells):
            return mark
        doubtful = pc.match_substring_regex(cells, EITHER_WAY)
        if not pc.any(doubtful).as_py():
            return "."
        if self._common_mark:
            return self._common_mark
        index = pc.index(pc.and_(doubtful, pc.match_substring(cells, ",")), True).as_py()
        if index < 0:
            return "."
        if self.delimiter == ";":
            return ","
        raise UserError(
            f"{column.place(index)}: the comma of {column.text(index)} in '{column.name}' may mark decimals or "
            "thousands. Set dataset.decimal=comma or dataset.decimal=point."
        )

    @cached_property
    def _common_mark(self) -> str | None:
        marks = {_evident_mark(_bare(column.cells[:1000])) for column in self.columns} - {None}
        return marks.pop() if len(marks) == 1 else None


def read_vectors(column: Column) -> np.ndarray | None:
    """Return (nodes, width) with NaN in the gaps, if the other cells all hold equally many numbers."""
    if column.values is not None and column.values.ndim == 2:
        return column.values
    is_gap = pc.is_in(pc.utf8_lower(column.cells), GAPS).to_numpy(zero_copy_only=False)
    cells = pc.replace_substring_regex(column.cells.filter(~is_gap), r"^(array|tensor)\((.*\])[^\]]*$", r"\2")
    if not all_match(cells, VECTOR):
        return None
    lists = pc.utf8_split_whitespace(pc.utf8_trim_whitespace(pc.replace_substring_regex(cells, r"[\[\](){},;]", " ")))
    widths = pc.list_value_length(lists).unique().to_pylist()
    has_signs = pc.any(pc.match_substring_regex(cells, r"[\[({,;.]")).as_py()
    if len(widths) > 1 or widths[0] < (2 if has_signs else FEWEST_SPACED):
        return None
    vectors = np.full((len(is_gap), widths[0]), np.nan)
    vectors[~is_gap] = lists.flatten().cast(pa.float64()).to_numpy().reshape(-1, widths[0])
    return vectors if are_usable(vectors) else None


def are_usable(vectors: np.ndarray) -> bool:
    return not np.isnan(vectors).all(axis=0).any() and not (np.abs(vectors) > LARGEST).any()


def _plain(cells: pa.Array) -> np.ndarray | None:
    try:
        return cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None


def _could_be_grouped(values: np.ndarray, cells: pa.Array) -> bool:
    dotted = cells.filter(pc.match_substring(cells, "."))
    return all_match(dotted[:1000], EITHER_WAY) and np.nanmax(np.abs(values), initial=0) < 1000


def _bare(cells: pa.Array) -> pa.Array:
    cells = pc.replace_substring(pc.replace_substring_regex(cells, UNITS, ""), "−", "-")
    return pc.replace_substring_regex(cells, ACCOUNTANTS_NEGATIVE, r"-\1\2")


def _evident_mark(cells: pa.Array) -> str | None:
    sure = cells.filter(pc.invert(pc.match_substring_regex(cells, EITHER_WAY)))
    point, comma = (pc.sum(pc.match_substring_regex(sure, _pattern(mark)), min_count=0).as_py() for mark in ".,")
    if point == comma:
        return None
    return "." if point > comma else ","
