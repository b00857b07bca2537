"""Features that come as a matrix: `.npy`, sparse `.npz`, or JSON of index lists by node id."""

import json
from collections import Counter
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from hetero_bench.base.errors import UserError
from hetero_bench.data.graph import Features
from hetero_bench.data.own.content import MOST_SLOW_BYTES, as_text, check_archive, check_size, parsing, read_bytes
from hetero_bench.data.own.table import texts

MOST_FEATURES = 1_000_000


def read_matrix(path: Path, ids: list[str], notes: list[str]) -> Features:
    """A row for each of `ids`."""
    content = read_bytes(path)
    if not content.startswith((b"\x93NUMPY", b"PK")):
        check_size(path, len(content), MOST_SLOW_BYTES)
        with parsing(path, ".npy, .npz or JSON"):
            return _index_lists(path, json.loads(as_text(path, content), object_pairs_hook=tuple), ids, notes)
    with parsing(path, "NumPy"):
        if content.startswith(b"PK"):
            check_archive(path, content)
            arrays = np.load(BytesIO(content))
            x = arrays[arrays.files[0]] if len(arrays.files) == 1 else sp.load_npz(BytesIO(content))
        else:
            x = np.load(BytesIO(content))
        x = checked_matrix(path, x, len(ids), notes)
    if set(ids) == set(counted := list(map(str, range(len(ids))))) and ids != counted:
        notes.append(f"{path.name}: its rows are taken in the node table's order, which is not that of the ids.")
    return x


def checked_matrix(path: Path, x: Any, num_nodes: int, notes: list[str]) -> Features:
    """As it is stored, but for gaps, which take their column's mean."""
    if hasattr(x, "check_format"):
        x.check_format(full_check=True)
    x = x[:, None] if x.ndim == 1 else x
    if x.ndim != 2 or x.shape[0] != num_nodes or not 0 < x.shape[1] <= MOST_FEATURES or x.dtype.kind not in "biuf":
        raise UserError(
            f"{path}: the features are {x.dtype} of shape {x.shape}. Give numbers, with a row for each of the "
            f"{num_nodes:,} nodes and 1 to {MOST_FEATURES:,} columns."
        )
    with np.errstate(over="ignore"):
        x = sp.csr_array(x, dtype=np.float32) if sp.issparse(x) else x.astype(np.float32)
    if np.isfinite(x.data if sp.issparse(x) else x).all():
        return x
    x = sp.coo_array(x)
    if np.isinf(x.data).any():
        row = x.row[np.isinf(x.data).argmax()]
        raise UserError(f"{path}, row {row} from 0: a feature is infinite, or too large. Correct it, or make it NaN.")
    gaps = np.isnan(x.data)
    sums, missing = (np.bincount(x.col, weights, x.shape[1]) for weights in (np.where(gaps, 0, x.data), gaps))
    x.data[gaps] = (sums / np.maximum(num_nodes - missing, 1))[x.col[gaps]]
    notes.append(f"{path.name}: filled {gaps.sum():,} gap(s) with the column's mean.")
    return x.tocsr()


def _index_lists(path: Path, pairs: Any, ids: list[str], notes: list[str]) -> sp.csr_array:
    remedy = 'Write the indices of each node\'s features, as in {"a": [0, 3], "b": [2]}.'
    if not isinstance(pairs, tuple):
        raise UserError(f"{path} is not one JSON object. {remedy}")
    keys, position = texts(key for key, _ in pairs).to_pylist(), {id: index for index, id in enumerate(ids)}
    rows, columns, seen = list[int](), list[int](), Counter(keys)
    for key, (_, indices) in zip(keys, pairs, strict=True):
        if key not in position or seen[key] > 1:
            cause = "is listed twice" if seen[key] > 1 else "is not in the node table"
            raise UserError(f"{path}: node '{key}' {cause}. Correct or remove its entry.")
        if not isinstance(indices, list) or not all(type(i) is int and 0 <= i < MOST_FEATURES for i in indices):
            raise UserError(f"{path}: node '{key}' has no list of whole numbers below {MOST_FEATURES:,}. {remedy}")
        columns += set(indices)
        rows += [position[key]] * (len(columns) - len(rows))
    if not columns:
        raise UserError(f"{path} lists no feature. {remedy}")
    if len(keys) < len(ids):
        notes.append(f"{path.name}: {len(ids) - len(keys):,} node(s) are not listed, and have no feature set.")
    return sp.csr_array((np.ones(len(rows), dtype=np.float32), (rows, columns)), shape=(len(ids), max(columns) + 1))
