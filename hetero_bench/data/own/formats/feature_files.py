"""`dataset.features` is a matrix as `.npy`, `.npz` or Matrix Market; JSON of lists by node id; or a table."""

import json
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse as sp

from hetero_bench.base.errors import UserError
from hetero_bench.data.graph import SPARSE_WIDTH, Features
from hetero_bench.data.own.cells.numbers import LARGEST
from hetero_bench.data.own.formats.content import (
    MOST_SLOW_BYTES,
    as_text,
    check_archive,
    check_size,
    parsing,
    read_bytes,
)
from hetero_bench.data.own.formats.table import Column, Table, folded, texts
from hetero_bench.data.own.formats.tables import read_table
from hetero_bench.data.own.layout import headers
from hetero_bench.data.own.layout.ids import check_ids, positions
from hetero_bench.data.own.layout.kinds import refuse_features_of_others
from hetero_bench.data.own.parts import Parts
from hetero_bench.data.own.settings import Settings

MOST_FEATURES = 1_000_000
MATRIX_MARKET = b"%%MatrixMarket"


def with_features(parts: Parts, settings: Settings) -> Parts:
    if not (path := settings.features):
        return parts
    content, ids = read_bytes(path), parts.ids.cells.to_pylist()
    if is_matrix_file(content):
        refuse_features_of_others(path, None, parts, settings)
        if set(ids) == set(counted := list(map(str, range(len(ids))))) and ids != counted:
            parts.notes.append(f"{path.name}: its rows follow the node table's order, which is not that of the ids.")
        with parsing(path, "matrix"):
            return replace(parts, x=checked_matrix(path, load_matrix(path, content), len(ids)))
    if ".json" in path.suffixes or content.lstrip(b"\xef\xbb\xbf\xff\xfe \r\n").startswith(b"{"):
        check_size(path, len(content), MOST_SLOW_BYTES)
        with parsing(path, "JSON"):
            pairs = json.loads(as_text(path, content, settings, parts.notes), object_pairs_hook=tuple)
            return _with_lists(path, pairs, parts, settings)
    table = read_table(path, content, "feature", settings, parts.notes)
    return replace(parts, columns=_columns_by_node(table, parts, settings))


def is_matrix_file(content: bytes) -> bool:
    return content.startswith((b"\x93NUMPY", MATRIX_MARKET)) or (content.startswith(b"PK") and b".npy" in content[:300])


def load_matrix(path: Path, content: bytes) -> Any:
    if content.startswith(MATRIX_MARKET):
        with parsing(path, "Matrix Market"):
            rows, columns, entries, *_ = scipy.io.mminfo(BytesIO(content))
            check_size(path, 8 * max(rows, columns, entries))
            return scipy.io.mmread(BytesIO(content.rstrip() + b"\n"))
    with parsing(path, "NumPy"):
        if not content.startswith(b"PK"):
            return np.load(BytesIO(content))
        check_archive(path, content)
        arrays = np.load(BytesIO(content))
        matrix = arrays[arrays.files[0]] if len(arrays.files) == 1 else sp.load_npz(BytesIO(content))
        return whole(matrix)


def whole(matrix: Any) -> Any:
    """SciPy may crash on a sparse matrix whose indices are damaged."""
    if hasattr(matrix, "check_format"):
        matrix.check_format(full_check=True)
    return matrix


def _columns_by_node(table: Table, parts: Parts, settings: Settings) -> list[Column]:
    table = headers.feature_rows(table, parts.ids.cells, settings.header, parts.notes)
    path, count = table.path, len(parts.ids.cells)
    named = table.named([parts.ids.name, *headers.ID_NAMES])
    position = named[0] if named else 0
    keys = table.column(position)
    rows = positions(parts.ids, keys)
    is_keyed = (rows >= 0).mean() > 0.5 or bool(named)
    refuse_features_of_others(path, keys if is_keyed or table.header else None, parts, settings)
    if is_keyed:
        check_ids(keys)
        if (rows < 0).all():
            raise UserError(f"{path}: '{keys.name}' has none of the nodes' ids. Write them as in {parts.ids.path}.")
        if missing := int((rows < 0).sum()):
            parts.notes.append(f"{path.name}: {missing:,} node(s) have no row, and so have gaps.")
        if extra := len(table.rows) - int((rows >= 0).sum()):
            parts.notes.append(f"{path.name}: {extra:,} row(s) belong to no node, and are not used.")
    elif len(table.rows) == count:
        parts.notes.append(f"{path.name} has no column of ids, so its rows are taken in the node table's order.")
        rows = np.arange(count)
    else:
        raise UserError(f"{path} has {len(table.rows):,} rows for {count:,} nodes. Add a column of their ids.")
    columns = [table.column(place) for place in range(len(table.cells)) if not (is_keyed and place == position)]
    label = folded(parts.labels.name) if parts.labels and table.header else None
    if repeats := [column for column in columns if folded(column.name) == label]:
        parts.notes.append(f"{path.name}: left out '{repeats[0].name}', which is named as the label is.")
        columns = [column for column in columns if column not in repeats]
    return [column.take(rows) for column in columns]


def checked_matrix(path: Path, x: Any, num_nodes: int) -> Features:
    x = x[:, None] if x.ndim == 1 else whole(x)
    if x.ndim != 2 or x.shape[0] != num_nodes or not 0 < x.shape[1] <= MOST_FEATURES or x.dtype.kind not in "biuf":
        raise UserError(
            f"{path}: the features are {x.dtype} of shape {x.shape}. Give numbers, with a row for each of the "
            f"{num_nodes:,} nodes and 1 to {MOST_FEATURES:,} columns."
        )
    if x.dtype.kind == "f" and (too_large := abs(x) > np.float32(LARGEST)).sum():
        row = too_large.nonzero()[0][0]
        raise UserError(f"{path}, row {row} from 0: a feature is infinite, or too large. Correct it, or make it NaN.")
    if sp.issparse(x):
        return sp.csr_array(x, dtype=np.float32)
    return x.astype(np.float64 if x.shape[1] < SPARSE_WIDTH and x.itemsize > 4 else np.float32)


def _with_lists(path: Path, pairs: Any, parts: Parts, settings: Settings) -> Parts:
    remedy = 'Give each node its vector, or the indices of its features, as in {"a": [0, 3], "b": [2]}.'
    if not isinstance(pairs, tuple) or not all(isinstance(values, list) for _, values in pairs):
        raise UserError(f"{path} is not one JSON object of lists. {remedy}")
    keys, lists = Column(path, "", texts(key for key, _ in pairs), np.zeros(0)), [values for _, values in pairs]
    refuse_features_of_others(path, keys, parts, settings)
    rows, count, notes = positions(keys, parts.ids), len(parts.ids.cells), parts.notes
    if (rows < 0).any():
        raise UserError(f"{path}: node '{keys.text(rows.argmin())}' is not in the node table. Correct or remove it.")
    if (is_repeated := np.bincount(rows)[rows] > 1).any():
        raise UserError(f"{path}: node '{keys.text(is_repeated.argmax())}' is listed twice. Remove one entry.")
    if not any(lists):
        raise UserError(f"{path} lists no feature. {remedy}")
    if len(rows) < count:
        notes.append(f"{path.name}: {count - len(rows):,} node(s) are not listed, and have no features.")
    if _are_vectors(lists):
        notes.append(f"{path.name}: its lists are taken as vectors of {len(lists[0]):,} numbers.")
        check_size(path, 8 * count * len(lists[0]))
        x = np.full((count, len(lists[0])), np.nan)
        x[rows] = np.array(lists, dtype=float)
        return replace(parts, x=checked_matrix(path, x, count))

    for key, indices in pairs:
        if not all(type(index) is int and 0 <= index < MOST_FEATURES for index in indices):
            raise UserError(f"{path}: node '{key}' has no list of whole numbers below {MOST_FEATURES:,}. {remedy}")
    notes.append(f"{path.name}: its lists are taken as the indices of each node's features.")
    cells = np.array([(row, index) for row, own in zip(rows.tolist(), lists, strict=True) for index in set(own)]).T
    ones = sp.csr_array((np.ones(cells.shape[1], dtype=np.float32), tuple(cells)), shape=(count, cells[1].max() + 1))
    return replace(parts, x=ones, x_is_indices=True)


def _are_vectors(lists: list[list[Any]]) -> bool:
    """Indices are whole numbers, seldom repeat within a list, and are not all below its length."""
    width = len(lists[0])
    if any(len(values) != width for values in lists):
        return False
    if not all(type(value) is int and value >= 0 for values in lists for value in values):
        return True
    return max(map(max, lists)) < width or 2 * sum(len(set(values)) < width for values in lists) > len(lists)
