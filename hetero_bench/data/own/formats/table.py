"""A table remembers where each cell came from. Every cell has a text, and a typed number keeps its value too."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hetero_bench.base.errors import UserError, listing, suggest
from hetero_bench.data.own.formats.content import EmptyError

NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
TITLE_ROWS = 20  # at most, above a header
SAMPLE_CELLS = 1000


@dataclass(frozen=True, eq=False)
class Column:
    """`rows` holds each cell's row in the file, from 1; or for a file without rows, words for its place."""

    path: Path
    name: str
    cells: pa.Array
    rows: np.ndarray
    row_word: str = "row"
    role: str = ""  # the key that names it, such as "keep"; or what it is known to be, such as "split"
    values: np.ndarray | None = None  # a number or a vector for each cell; NaN where the file has no typed one
    is_unnamed: bool = False  # by a header that names others, as pandas and R leave their row numbers

    @classmethod
    def of_numbers(cls, path: Path, name: str, numbers: np.ndarray, **more: Any) -> "Column":
        """The float32 that is nearest to 0.1 becomes 0.1, as it does in a table."""
        cells = pa.array(numbers, from_pandas=True).cast(pa.string())
        values = cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
        return cls(path, name, cells.fill_null(""), np.arange(len(cells)), values=values, **more)

    @property
    def is_free(self) -> bool:
        """Say whether it may become a feature. PyG's edge_attr has the role "attribute"."""
        return self.role in ("", "text", "categories", "keep", "attribute", "time")

    def place(self, index: int) -> str:
        row = self.rows[index]
        return f"{self.path}, " + (row if isinstance(row, str) else f"{self.row_word} {row}")

    def text(self, index: int | np.integer) -> str:
        return self.cells[int(index)].as_py()

    def take(self, order: np.ndarray) -> "Column":
        """The position -1 gives a gap."""
        cells = self.cells.take(pa.array(order, mask=order < 0)).fill_null("")
        values = None if self.values is None else _with_gaps(self.values, 1)[order]
        return replace(self, cells=cells, rows=self.rows[order], values=values)

    def encoded(self) -> tuple[list[str], np.ndarray]:
        encoded = self.cells.dictionary_encode()
        return encoded.dictionary.to_pylist(), encoded.indices.to_numpy()


@dataclass(frozen=True, eq=False)
class Table:
    """Cells are trimmed, and an empty one is "". Until `header` is known, it may be among the rows."""

    path: Path
    cells: list[pa.Array]
    rows: np.ndarray
    header: list[str] | None = None
    delimiter: str = ""
    comment: list[str] | None = None  # the last one above the rows, if it could be a header
    hashed_rows: list[list[str]] = field(default_factory=list)  # the comments that could be rows
    short_rows: dict[int, str] = field(default_factory=dict)  # lines above the others that lack one cell, by number
    row_word: str = "row"
    values: dict[int, np.ndarray] = field(default_factory=dict)  # of the typed columns, by position

    @classmethod
    def of(cls, path: Path, cells: Iterable[pa.Array], rows: np.ndarray, **more: Any) -> "Table":
        columns = [tidy(column) for column in cells]
        filled, used = np.zeros(len(rows), dtype=bool), []
        for column in columns:
            is_filled = ~blank(column)
            filled |= is_filled
            used.append(bool(is_filled.any()) or more.get("header") is not None)
        if not filled.any():
            raise EmptyError(f"{path} has no rows. Export it again.")
        first, last = np.flatnonzero(used)[[0, -1]].tolist()
        columns = columns[first : last + 1]
        more["values"] = {position - first: values[filled] for position, values in more.get("values", {}).items()}
        return cls(path, columns if filled.all() else [c.filter(filled) for c in columns], rows[filled], **more)

    def row(self, index: int) -> list[str]:
        return [column[index].as_py() for column in self.cells]

    def below(self, start: int, header: list[str] | None) -> "Table":
        cells = [column[start:] for column in self.cells]
        values = {position: values[start:] for position, values in self.values.items()}
        return replace(self, cells=cells, rows=self.rows[start:], header=header, values=values)

    def padded(self, length: int) -> "Table":
        empty = pa.array([""] * (length - len(self.rows)), pa.string())
        rows = np.concatenate([self.rows, np.zeros(len(empty), dtype=self.rows.dtype)])
        values = {position: _with_gaps(values, len(empty)) for position, values in self.values.items()}
        return replace(self, cells=[pa.concat_arrays([c, empty]) for c in self.cells], rows=rows, values=values)

    def column(self, position: int) -> Column:
        name = self.header[position] if self.header else None
        more: dict[str, Any] = {"values": self.values.get(position), "is_unnamed": name == ""}
        return Column(self.path, name or f"column {position}", self.cells[position], self.rows, self.row_word, **more)

    def names_of(self, **roles: int | None) -> dict[str, str]:
        """Return the header's name for each role's column, provided that each has a name of its own."""
        names = {role: self.header[p] for role, p in roles.items() if self.header and p is not None}
        return names if all(name and len(self.named([name])) == 1 for name in names.values()) else {}

    def named(self, names: Iterable[str]) -> list[int]:
        """Return the positions of the columns with any of these names, in the order of the names."""
        header = list(map(folded, self.header or []))
        return [position for name in names for position, found in enumerate(header) if found == folded(name)]

    def find(self, key: str, wanted: str) -> int:
        """`wanted` is a name in the header, else a position from 0, or from the end if it is negative."""
        found = [position for position, name in enumerate(self.header or []) if name == wanted] or self.named([wanted])
        if len(found) > 1:
            raise UserError(f"{self.path} has several columns called '{wanted}'. Give a position: {key}={found[0]}.")
        if found:
            return found[0]
        width = len(self.cells)
        if is_position_among(wanted, width):
            return int(wanted) % width
        if is_position(wanted) or not self.header:
            remedy = (
                f"Its first row, {self.rows[0]}, is: {listing(self.row(0))}. Give a name from its header, "
                f"or a position from 0 to {width - 1}."
            )
        else:
            remedy = suggest(wanted, filter(None, self.header[:100]), f"{key}=")
        raise UserError(f"{key}={wanted} is not a column of {self.path}. {remedy}")


def without_nulls(cells: pa.Array | pa.ChunkedArray) -> pa.Array:
    cells = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
    return cells.fill_null("") if cells.null_count else cells  # which copies even without any


def tidy(cells: pa.Array | pa.ChunkedArray) -> pa.Array:
    cells = pc.utf8_trim_whitespace(without_nulls(cells))
    if pc.all(pc.string_is_ascii(cells)).as_py() is False:  # a Mac writes é as two letters
        cells = pa.array([unicodedata.normalize("NFC", cell).strip("\ufeff\u200b") for cell in cells.to_pylist()])
    return cells


def texts(values: Iterable[Any]) -> pa.Array:
    """Write typed values as a CSV file would hold them."""

    def text(value: Any) -> str:
        if isinstance(value, float):
            if value.is_integer():
                return str(int(value))
            return "" if np.isnan(value) else repr(value)
        if isinstance(value, bytes):
            return value.decode(errors="replace")
        return "" if value is None else str(value)

    return tidy(pa.array(map(text, values), pa.string()))


def typed_values(columns: Iterable[Sequence[Any]]) -> dict[int, np.ndarray]:
    """Make `Table.values` of Python's values. Whole numbers need none, as their text has one reading."""
    return {
        position: np.array([cell if type(cell) in (int, float) else np.nan for cell in cells], dtype=float)
        for position, cells in enumerate(columns)
        if any(isinstance(cell, float) for cell in cells)
    }


def by_key(records: Sequence[Mapping[Any, Any]]) -> dict[str, list[Any]]:
    keys = dict.fromkeys(key for record in records for key in record)
    columns = {str(key): [record.get(key) for record in records] for key in keys}
    return {key: cells for key, cells in columns.items() if not any(isinstance(cell, dict | list) for cell in cells)}


def _with_gaps(values: np.ndarray, count: int) -> np.ndarray:
    return np.concatenate([values, np.full((count, *values.shape[1:]), np.nan)])


def blank(cells: pa.Array) -> np.ndarray:
    return pc.binary_length(cells).to_numpy() == 0


def sample_of(cells: pa.Array) -> pa.Array:
    filled = cells.drop_null()
    return filled[:: max(1, len(filled) // SAMPLE_CELLS)]


def rewritten(cells: pa.Array, replacements: Mapping[str, str]) -> pa.Array:
    for pattern, replacement in replacements.items():
        cells = pc.replace_substring_regex(cells, pattern, replacement)
    return cells


def matches(cells: pa.Array, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(cells, pattern).fill_null(False).to_numpy(False)


def all_match(cells: pa.Array, pattern: str) -> bool:
    return bool(pc.all(pc.match_substring_regex(cells, pattern)).as_py())


def folded(name: str) -> str:
    """Make `Node ID` equal `node_id`, and `#id` is `id`."""
    if is_position(name):
        return name
    return " ".join(re.sub(r"[_-]|^[#~]", " ", unicodedata.normalize("NFC", name).casefold()).split())


def words_of(name: str) -> str:
    return folded(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))


def is_position(text: str) -> bool:
    return text.removeprefix("-").isdecimal()


def is_position_among(text: str, count: int) -> bool:
    return is_position(text) and -count <= int(text) < count
