"""Hold data from Python in the formats that keep its types: a table as Parquet, and a PyG `Data` as `.npz`."""

from io import BytesIO
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import scipy.sparse as sp
from pyarrow import parquet

from hetero_bench.base.errors import UserError
from hetero_bench.data import edges
from hetero_bench.data.own.formats.content import Held
from hetero_bench.data.own.formats.npz import EDGE_KEYS, PART_NAME, given_masks, in_two_rows
from hetero_bench.data.own.formats.table import texts

if TYPE_CHECKING:
    from torch_geometric.data import Data


def hold_table(name: str, table: Any) -> Held:
    """Take a DataFrame, a list of records or a dict of columns. A DataFrame's index is a column if it has a name."""
    if not isinstance(table, pd.DataFrame):
        try:
            table = pd.DataFrame(table, dtype=object)
        except (TypeError, ValueError) as error:
            raise UserError(f"{name} is no table ({error}). Give a path, a DataFrame, records or columns.") from error
    levels = [level for level in table.index.names if level is not None and level not in table.columns]
    columns = [table.index.get_level_values(level) for level in levels] + [column for _, column in table.items()]
    content = BytesIO()
    parquet.write_table(pa.table(list(map(_typed, columns)), [str(column.name) for column in columns]), content)
    return _held(name, content)


def _typed(column: "pd.Series | pd.Index") -> pa.Array:
    """A column becomes text only if no feature has its type, as for a mix of numbers and words."""
    if (array := _as_array(column)) is not None:
        return array
    cells = [cell.tolist() if hasattr(cell, "tolist") else cell for cell in column]  # tensors, or categories
    cells = [None if is_gap else cell for cell, is_gap in zip(cells, column.isna(), strict=True)]
    array = _as_array(cells)
    return texts(cells) if array is None else array


def _as_array(cells: Any) -> pa.Array | None:
    try:
        array = pa.array(cells, from_pandas=True)
    except (pa.ArrowException, TypeError, OverflowError):
        return None
    is_unusual = isinstance(array.type, pa.DictionaryType | pa.StructType | pa.BaseExtensionType)
    return None if is_unusual or array.type == pa.binary() else array


def hold_data(data: "Data", needs_labels: bool) -> Held:
    content = BytesIO()
    (np.savez_compressed if needs_labels else np.savez)(content, allow_pickle=False, **arrays_of(data, needs_labels))
    return _held("the Data", content)


def arrays_of(data: "Data", needs_labels: bool) -> dict[str, np.ndarray]:
    from torch_geometric.data import Data

    if not isinstance(data, Data):
        raise UserError(
            f"data= takes one PyG Data or a dict of tables, and got a {type(data).__name__}. "
            "Of a Dataset, pass dataset[0]."
        )
    if needs_labels and (missing := [key for key in ("y", "edge_index") if getattr(data, key) is None]):
        raise UserError(f"The Data has no {' and no '.join(missing)}. Give it labels as y, and edges as edge_index.")
    if data.edge_index is None:
        raise UserError("The Data has no edge_index. Give it one, which may be empty.")
    x = None if data.x is None else _array("x", data.x)
    labels = np.full(data.num_nodes if x is None else len(x), -1) if data.y is None else _array("y", data.y)
    arrays = {"node_labels": labels, "edges": _edge_index(data).T}
    if x is not None:
        arrays["node_features"] = x
    arrays |= {key: _array(key, data[key]) for key in EDGE_KEYS if key in data}
    if needs_labels:
        masks = given_masks({key: _array(key, value) for key, value in data if PART_NAME.fullmatch(key)}, len(labels))
        arrays |= {f"{part}_masks": mask for part, mask in masks.items() if mask is not None}
    return arrays


def is_directed(data: "Data", as_files_are: bool) -> bool:
    """Some edge must lack a reverse of its weight. In files, a list with the lower id first is undirected anyway."""
    listed = edges.Edges(_edge_index(data))
    weights = _array("edge_weight", data.edge_weight).ravel() if "edge_weight" in data else np.zeros(0)
    if len(weights) == listed.edge_index.shape[1] and weights.dtype.kind in "biuf":  # else reading it says why
        listed = listed._replace(edge_weight=np.nan_to_num(weights * 1.0, nan=1)).take(weights != 0)
    source, target = listed.edge_index
    is_lower_first = as_files_are and (source <= target).all()
    return not is_lower_first and not listed.is_mirrored(int(listed.edge_index.max(initial=0)) + 1)


def _edge_index(data: "Data") -> np.ndarray:
    return in_two_rows(Held("the Data"), _array("edge_index", data.edge_index))


def _array(key: str, value: Any) -> np.ndarray:
    """An array of objects would need a pickle. Among words, a missing value becomes an empty one."""
    import torch

    if isinstance(value, torch.Tensor):
        tensor = value.detach().cpu().to_dense()
        return (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy()
    try:
        array = np.asarray(value.toarray() if sp.issparse(value) else value)
        if array.dtype.kind in "OSTU":
            cells = np.array(value, dtype=object)  # NumPy would write NaN among words as "nan"
            cells[pd.isna(cells)] = None
            array = np.array(cells.tolist())
        if array.dtype.kind == "O":
            words = key == "y" and any(isinstance(cell, str) for cell in array.flat)
            array = np.array(texts(array.flat).to_pylist()).reshape(array.shape) if words else array.astype(float)
    except (TypeError, ValueError) as error:
        raise UserError(f"The Data's {key} is no array ({error}). Give a tensor or a NumPy array.") from error
    return array


def _held(name: str, content: BytesIO) -> Held:
    held = Held(name)
    held.content = content.getvalue()
    return held
