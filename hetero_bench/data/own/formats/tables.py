"""Opening a table: delimited text, Parquet or xlsx. Its content tells which, and not its name."""

from io import BytesIO
from itertools import zip_longest
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hetero_bench.base.errors import UserError, listing
from hetero_bench.data.own.content import MOST_SLOW_BYTES, as_text, check_archive, check_size, parsing
from hetero_bench.data.own.formats.delimited import read_delimited
from hetero_bench.data.own.settings import Files
from hetero_bench.data.own.table import Table, texts


def read_table(path: Path, content: bytes, subject: str, settings: Files, notes: list[str]) -> Table:
    """`subject` is "node", "edge" or "feature", and picks a workbook's sheet."""
    if content.startswith(b"PAR1"):
        with parsing(path, "Parquet"):
            return _parquet(path, content, notes)
    if content.startswith(b"PK\x03\x04"):
        with parsing(path, "xlsx"):
            return _workbook(path, content, subject, notes)
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise UserError(f"{path} is an old or a locked Excel file. Save it as xlsx without a password, or as CSV.")
    return read_delimited(path, as_text(path, content, notes), subject, settings, notes)


def _parquet(path: Path, content: bytes, notes: list[str]) -> Table:
    from pyarrow import parquet

    file = parquet.ParquetFile(pa.BufferReader(content))
    check_size(path, 8 * file.metadata.num_rows * file.metadata.num_columns)
    table, header, cells = file.read(), [], []
    for name, column in zip(table.column_names, table.columns, strict=True):
        if pa.types.is_nested(column.type):
            if not hasattr(column.type, "value_type") or pa.types.is_nested(column.type.value_type):
                notes.append(f"{path.name}: left out '{name}', whose cells hold more than a list.")
                continue
            items = pc.binary_join(column.cast(pa.list_(pa.string())), ", ")
            column = pc.binary_join_element_wise("[", items, "]", "")
        if pa.types.is_floating(column.type):
            column = pc.if_else(pc.is_nan(column), None, column)
            if pc.all(pc.and_(pc.equal(column, pc.floor(column)), pc.less(pc.abs(column), 2.0**53))).as_py():
                column = column.cast(pa.int64())  # pandas stores whole numbers with gaps as floats
        header.append("" if name.startswith("__index_level") else name.strip())
        cells.append(column.cast(pa.string()))
    return Table.of(path, cells, np.arange(1, table.num_rows + 1), header=header)


def _workbook(path: Path, content: bytes, subject: str, notes: list[str]) -> Table:
    import openpyxl

    check_archive(path, content, MOST_SLOW_BYTES)
    sheets = openpyxl.load_workbook(BytesIO(content), read_only=True, data_only=True).worksheets
    sheets = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
    for sheet in sorted(sheets, key=lambda sheet: subject not in sheet.title.casefold()):
        sheet.reset_dimensions()  # which some programs state wrongly
        rows = list(sheet.iter_rows(values_only=True))
        if any(cell is not None for row in rows for cell in row):
            break
    if len(sheets) > 1:
        notes.append(
            f"{path.name}: read the {subject}s from '{sheet.title}', "
            f"of the sheets {listing([s.title for s in sheets])}."
        )
    return Table.of(path, map(texts, zip_longest(*rows)), np.arange(1, len(rows) + 1))
