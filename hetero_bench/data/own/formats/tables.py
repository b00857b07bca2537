"""Open a table: delimited text, Parquet or xlsx. Its content tells which, and not its name."""

import re
from io import BytesIO
from itertools import zip_longest
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hetero_bench.base.errors import UserError, listing
from hetero_bench.data.own.cells.numbers import among_gaps
from hetero_bench.data.own.formats.content import MOST_SLOW_BYTES, as_text, check_archive, check_size, parsing
from hetero_bench.data.own.formats.delimited import read_delimited
from hetero_bench.data.own.formats.table import Table, texts, typed_values
from hetero_bench.data.own.settings import Settings

PARQUET = b"PAR1"
SHEETS = {"node": "node|vert[ei]", "edge": "edge|link|relation", "feature": "feature"}  # words in a sheet's name
# How a file starts that is no table, and what to do with it.
NO_TABLES = {
    rb"\xd0\xcf\x11\xe0": "an old or a locked Excel file. Save it as xlsx without a password, or as CSV",
    rb"(?s)\x93NUMPY|PK.{28}\w+\.npy": "a NumPy array. Save it with np.savetxt, which writes a row for each node",
    rb"(?i)(%.*\s+)*\*(network|vertices.*\s+1\s+\")": "a Pajek network or project. Save the network as .net for "
    "dataset.edges, and a partition as .clu for dataset.nodes",
    rb'"?_id\b.*\b_start\W+_end\b': "Neo4j's export of nodes and edges in one table. Export them as two CSV files",
}
KONECT_BIPARTITE = rb"(\xef\xbb\xbf)?%\s*bip\b"


def read_table(path: Path, content: bytes, subject: str, settings: Settings, notes: list[str]) -> Table:
    """`subject` is "node", "edge" or "feature", and picks a workbook's sheet."""
    for start, what in NO_TABLES.items():
        if re.match(start, content[:10_000].removeprefix(b"\xef\xbb\xbf")):
            raise UserError(f"{path} is {what}.")
    if re.match(KONECT_BIPARTITE, content) and not settings.bipartite:
        raise UserError(f"The columns of {path} number two kinds of node, each from 1. Set dataset.bipartite=true.")
    if content.startswith(PARQUET):
        with parsing(path, "Parquet"):
            return _parquet(path, content, notes)
    if content.startswith(b"PK\x03\x04"):
        with parsing(path, "xlsx"):
            return _workbook(path, content, subject, settings, notes)
    return read_delimited(path, as_text(path, content, settings, notes), subject, settings, notes)


def _parquet(path: Path, content: bytes, notes: list[str]) -> Table:
    from pyarrow import parquet

    file = parquet.ParquetFile(pa.BufferReader(content))
    check_size(path, 8 * file.metadata.num_rows * file.metadata.num_columns)
    table = file.read()
    header, cells, values = [], list[pa.Array](), {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        if pa.types.is_nested(column.type):
            if not hasattr(column.type, "value_type") or pa.types.is_nested(column.type.value_type):
                notes.append(f"{path.name}: left out '{name}', whose cells hold more than a list.")
                continue
            if (vectors := _vectors(column)) is not None:
                values[len(cells)] = vectors
                column = pc.if_else(column.is_valid(), "[…]", "")
            else:
                items = pc.binary_join(column.cast(pa.list_(pa.string())), ", ")
                column = pc.binary_join_element_wise("[", items, "]", "")
        if column.type == pa.float16():  # which Arrow cannot round
            column = column.cast(pa.float32())
        if pa.types.is_floating(column.type) or pa.types.is_decimal(column.type):
            values[len(cells)] = _as_written(column)
        if pa.types.is_floating(column.type):
            column = pc.if_else(pc.is_nan(column), None, column)
            if pc.all(pc.and_(pc.equal(column, pc.floor(column)), pc.less(pc.abs(column), 2.0**53))).as_py():
                column = column.cast(pa.int64())  # pandas stores whole numbers with gaps as floats
        header.append("" if name.startswith("__index_level") else name.strip())
        cells.append(column.cast(pa.string()))
    return Table.of(path, cells, np.arange(1, table.num_rows + 1), header=header, values=values)


def _vectors(lists: pa.ChunkedArray) -> np.ndarray | None:
    """Return (rows, width) with NaN in the gaps, if the lists all hold equally many numbers."""
    items, widths = pc.list_flatten(lists), pc.list_value_length(lists).drop_null().unique().to_pylist()
    if len(widths) != 1 or widths[0] < 2 or not (pa.types.is_floating(items.type) or pa.types.is_integer(items.type)):
        return None
    numbers = _as_written(items) if lists.null_count else items.to_numpy()  # only a gap's mean needs those digits
    return among_gaps(numbers, widths[0], lists.is_valid().to_numpy())


def _as_written(numbers: pa.ChunkedArray) -> np.ndarray:
    """The float32 that is nearest to 0.1 becomes 0.1, as it does in a CSV file."""
    return (numbers if numbers.type == pa.float64() else numbers.cast(pa.string()).cast(pa.float64())).to_numpy()


def _workbook(path: Path, content: bytes, subject: str, settings: Settings, notes: list[str]) -> Table:
    import openpyxl

    check_archive(path, content, MOST_SLOW_BYTES)
    sheets = openpyxl.load_workbook(BytesIO(content), read_only=True, data_only=True).worksheets
    sheets = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
    holds = {sheet: {key for key, words in SHEETS.items() if re.search(words, sheet.title, re.I)} for sheet in sheets}
    if settings.nodes == settings.edges and len(sheets) > 1 and not any(holds.values()):
        raise UserError(f"Which sheet of {path} holds the nodes, and which the edges? Name them Nodes and Edges.")
    for sheet in sorted(sheets, key=lambda sheet: (subject not in holds[sheet], len(holds[sheet]))):
        sheet.reset_dimensions()  # which some programs state wrongly
        rows = list(sheet.iter_rows(values_only=True))
        if any(cell is not None for row in rows for cell in row):
            break
    if len(sheets) > 1:
        notes.append(f"{path.name}: read the {subject}s from '{sheet.title}', of {listing([s.title for s in sheets])}.")
    columns = list(zip_longest(*rows))
    return Table.of(path, map(texts, columns), np.arange(1, len(rows) + 1), values=typed_values(columns))
