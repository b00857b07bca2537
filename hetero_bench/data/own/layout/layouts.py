"""Read a file of edges as a table of pairs, however it lays them out. A file with two readings is refused."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from hetero_bench.base.errors import UserError
from hetero_bench.data.own.formats.content import MOST_SLOW_BYTES, as_text, check_size, parsing, suffix_of
from hetero_bench.data.own.formats.delimited import DELIMITERS
from hetero_bench.data.own.formats.feature_files import is_matrix_file, load_matrix
from hetero_bench.data.own.formats.table import NUMBER, Column, Table, texts
from hetero_bench.data.own.formats.tables import PARQUET, read_table
from hetero_bench.data.own.layout.headers import are_pandas_names, shape_of
from hetero_bench.data.own.settings import Settings

NAME_BYTES = 100  # that a node of a matrix takes, with its name


@dataclass(frozen=True, eq=False)
class Numbered:
    """These edges join the rows of a matrix, or the vertices of a Pajek file, counted from 0."""

    path: Path
    pairs: np.ndarray
    count: int
    names: list[str] | None = None
    weights: np.ndarray | None = None

    def named(self, ids: list[str] | None, notes: list[str]) -> Table:
        """Name the nodes as the file does; else by ids that count from 1 or from 0; else in the node table's order."""
        namings = [list(map(str, range(first, first + self.count))) for first in (1, 0)]
        if self.names:
            namings.insert(0, self.names)
        names = namings[0]
        if ids is not None:
            listed = set(ids)
            fitting = [names for names in namings if listed.issubset(names)]
            if len(fitting) > 1 and not self.names:
                raise UserError(f"{self.path} may count from 0 or from 1. List every node in dataset.nodes.")
            fitting += [names for names in namings if listed.issuperset(names)]
            if fitting:
                names = fitting[0]
            elif len(ids) == self.count and not self.names:
                notes.append(f"{self.path.name} names no nodes, so its rows are taken in the node table's order.")
                names = ids
        return self.table(names, names)

    def table(self, row_names: list[str], column_names: list[str]) -> Table:
        table = pairs_table(self.path, texts(row_names).take(self.pairs[0]), texts(column_names).take(self.pairs[1]))
        if self.weights is None or (self.weights == 1).all():
            return table
        weights = Column.of_numbers(self.path, "weight", self.weights)
        assert weights.values is not None
        header = ["source", "target", "weight"]
        return replace(table, cells=[*table.cells, weights.cells], header=header, values={2: weights.values})


def pairs_table(path: Path, sources: pa.Array, targets: pa.Array) -> Table:
    return Table(path, [sources, targets], np.arange(1, len(sources) + 1), ["source", "target"], row_word="edge")


def read_edges(path: Path, content: bytes, settings: Settings, notes: list[str]) -> Table | Numbered:
    layout = settings.layout or ("adjacency_list" if suffix_of(path) == ".adjlist" else None)
    if is_matrix_file(content):
        return _from_array(path, load_matrix(path, content), layout)
    if re.match(rb"(?i)(\xef\xbb\xbf)?(\s*%.*)*\s*\*(network|vertices)", content[:10_000]):
        return _pajek(path, content, settings, notes)
    if suffix_of(path) == ".sif":  # a row is a node, a kind of link, and any number of targets
        text = as_text(path, content, settings, notes)
        lines = _cells_by_line(text, replace(settings, delimiter="tab" if "\t" in text else "space"))
        links = [(line[0], line[1], target) for line in lines for target in line[2:]]
        cells = [texts(link[part] for link in links) for part in range(3)]
        return Table(path, cells, np.arange(1, len(links) + 1), ["source", "kind", "target"], row_word="edge")
    if layout in ("adjacency_list", "rows"):
        check_size(path, len(content), MOST_SLOW_BYTES)
        if content.startswith(PARQUET):
            table = read_table(path, content, "edge", settings, notes)
            lines = [list(filter(None, table.row(index))) for index in range(len(table.rows))]
        else:
            lines = _cells_by_line(as_text(path, content, settings, notes), settings)
        if layout == "rows":
            return _two_rows(path, lines)
        notes.append(f"{path.name}: each row is a node and its neighbours; any line that starts with # is a comment.")
        sources = texts(line[0].removesuffix(":") for line in lines for _ in line[1:])
        return pairs_table(path, sources, texts(target for line in lines for target in line[1:]))
    table = read_table(path, content, "edge", settings, notes)
    if layout == "matrix":
        return _matrix(table)
    if layout is None and not (settings.source or settings.target):
        _refuse_other_shapes(table)
    return table


def refuse_adjacency_list(edges: Table, ids: pa.Array) -> None:
    """Where each node has as many neighbours, the rows also pass for edges with weights."""
    first, others = edges.cells[0], edges.cells[2:]
    if not others or len(first) < 3 or len(first.unique()) < len(first) or len(others[0].unique()) == 1:
        return
    if all(pc.all(pc.is_in(column, ids)).as_py() for column in edges.cells):
        raise UserError(
            f"Each row of {edges.path} may be a node with its neighbours, or one edge with other columns. "
            "Set dataset.layout=adjacency_list or dataset.layout=pairs."
        )


def _refuse_other_shapes(table: Table) -> None:
    rows, width = len(table.rows), len(table.cells)
    if width > 3 and abs(rows - width) <= 1 and all(NUMBER.fullmatch(cell or "0") for cell in table.row(rows - 1)[1:]):
        reading = "an adjacency matrix. Set dataset.layout=matrix"
    elif width > 2 and rows == 2 and table.header is None and _alike(table.row(0)[1:], table.row(1)[1:]):
        reading = "two rows, of sources and of targets. Set dataset.layout=rows"
    elif width > 3 and rows == 3 and are_pandas_names(table.row(0)):
        reading = "two rows under pandas's header. Set dataset.layout=rows"
    else:
        return
    raise UserError(f"{table.path} looks like {reading}, or dataset.layout=pairs if each row is one edge.")


def _alike(row: list[str], other: list[str]) -> bool:
    """Two rows of ids are alike, and a header and an edge are not."""
    return bool(set(map(shape_of, row)) & set(map(shape_of, other)))


def _cells_by_line(text: str, settings: Settings) -> list[list[str]]:
    separators = DELIMITERS[settings.delimiter] if settings.delimiter else " \t,;"
    lines = (line for line in text.split("\n") if line.strip())
    comment = r"#\s" if settings.comments is False else "#"
    cells = (re.findall(rf'"[^"]*"|[^"{separators}]+', line) for line in lines if not re.match(comment, line))
    return [row for line in cells if (row := [cell.strip().strip('"') for cell in line if cell.strip()])]


def _two_rows(path: Path, lines: list[list[str]]) -> Table:
    if len(lines) == 3 and are_pandas_names(lines[0]):  # pandas's header, and perhaps its index
        lines = [line[-len(lines[0]) :] for line in lines[1:]]
    if len(lines) != 2 or len(lines[0]) != len(lines[1]):
        raise UserError(f"{path} is not two rows of equal length, as dataset.layout=rows says. Correct one of them.")
    return pairs_table(path, *map(texts, lines))


def _matrix(table: Table) -> Table | Numbered:
    """Names may stand above the columns, beside the rows, or both."""
    if table.header is None:
        is_square, corner = len(table.rows) == len(table.cells), table.row(0)[0]
        starts_with_names = not NUMBER.fullmatch(corner) or table.rows[0] in table.short_rows
        if len(table.rows) > len(table.cells) or (is_square and starts_with_names):
            table = table.below(1, table.row(0))
    size, extra = len(table.rows), len(table.cells) - len(table.rows)
    if extra not in (0, 1):
        raise UserError(f"{table.path} has {size:,} rows and {len(table.cells):,} columns, so it is no square matrix.")
    values = np.zeros((size, size))
    for position in range(size):
        column = table.column(extra + position)
        with parsing(table.path, "matrix"):
            cells = pc.replace_substring_regex(pc.replace_substring(column.cells, ",", "."), "^$", "0")
            values[:, position] = cells.cast(pa.float64()).to_numpy()
    numbered = _from_array(table.path, values, "matrix")
    assert isinstance(numbered, Numbered)
    row_names = table.cells[0].to_pylist() if extra else None
    column_names = [name for name in table.header or [] if name][-size:] or row_names
    if column_names is None or (are_pandas_names(column_names) and are_pandas_names(row_names or [])):
        return numbered
    if are_pandas_names(column_names) and sorted(row_names or []) != sorted(column_names):
        column_names = row_names or column_names
    if sorted(row_names or column_names) != sorted(column_names) or len(column_names) != size:
        raise UserError(f"The rows and the columns of {table.path} name different nodes. Give a square matrix.")
    return numbered.table(row_names or column_names, column_names)


def _from_array(path: Path, array: np.ndarray | sp.sparray, layout: str | None) -> Table | Numbered:
    if array.ndim == 2 and array.dtype.kind in "biuf":
        rows, columns = array.shape
        if rows == columns and (layout == "matrix" or sp.issparse(array) or rows > 2):
            check_size(path, NAME_BYTES * rows)
            entries = sp.coo_array(array)
            is_edge = np.nan_to_num(entries.data) != 0
            return Numbered(path, np.stack(entries.coords)[:, is_edge], rows, weights=entries.data[is_edge] * 1)
        if 2 in array.shape and not sp.issparse(array):
            ends = array if layout == "rows" or columns != 2 else array.T
            return pairs_table(path, *(texts(row.tolist()) for row in ends[:2]))
    raise UserError(f"{path} holds {array.dtype} of shape {array.shape}. Give a square matrix, or pairs of ids.")


def _pajek(path: Path, content: bytes, settings: Settings, notes: list[str]) -> Numbered:
    """A vertex is known by its number, since two may share a caption. Edges keep the direction that the file lists."""
    check_size(path, len(content), MOST_SLOW_BYTES)
    text = re.sub(r"(?m)^[ \t]*%.*", "", as_text(path, content, settings, notes))
    names, pairs, weights = list[str](), list[Any](), list[float]()
    with parsing(path, "Pajek"):
        for section in re.split(r"(?m)^[ \t]*\*", text)[1:]:
            (kind, *size), *lines = _cells_by_line(section, Settings())
            kind = kind.lower()
            if kind == "vertices" and not names:
                check_size(path, NAME_BYTES * int(size[0]))
                captions = {line[0]: line[1] for line in lines if len(line) > 1}
                names = [captions.get(str(number), str(number)) for number in range(1, int(size[0]) + 1)]
            elif kind in ("arcs", "edges"):
                pairs += [(line[0], line[1]) for line in lines]
                weights += [float(line[2]) if line[2:] and NUMBER.fullmatch(line[2]) else 1 for line in lines]
            elif kind in ("arcslist", "edgeslist"):
                pairs += [(line[0], end) for line in lines for end in line[1:]]
                weights += [1] * (len(pairs) - len(weights))
            elif kind == "matrix" and len(lines) == len(names):
                matrix = np.array(lines, dtype=float)
                pairs += (np.argwhere(matrix) + 1).tolist()
                weights += matrix[matrix != 0].tolist()
            elif kind != "network" or names:
                raise UserError(f"{path} has *{kind}, as a Pajek project does. Save its network alone, as .net.")
        numbers = {name: str(number) for number, name in enumerate(names, start=1) if not name.isdecimal()}
        ends = np.array([numbers.get(str(end), end) for pair in pairs for end in pair], dtype=np.int64) - 1
        if not names or ((ends < 0) | (ends >= len(names))).any():
            raise ValueError("an edge names a vertex that is not listed")
    distinct_names = names if len(set(names)) == len(names) else None
    return Numbered(path, ends.reshape(-1, 2).T, len(names), distinct_names, np.array(weights, float))
