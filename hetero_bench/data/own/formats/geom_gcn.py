from dataclasses import replace
from io import BytesIO
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from hetero_bench.base.errors import UserError
from hetero_bench.data.own.formats.content import parsing, read_bytes
from hetero_bench.data.own.formats.feature_files import checked_matrix
from hetero_bench.data.own.formats.npz import refuse_columns
from hetero_bench.data.own.layout.columns import label_column, with_label
from hetero_bench.data.own.layout.joining import Tables, link
from hetero_bench.data.own.parts import Parts
from hetero_bench.data.own.settings import Settings
from hetero_bench.data.splits import PARTS

FILES = "out1_node_feature_label.txt", "out1_graph_edges.txt"


def read(folder: Path, settings: Settings) -> Parts:
    files = [file for name in FILES for file in sorted(folder.glob(f"{name}*"))[:1]]
    if len(files) < len(FILES):
        raise UserError(f"{folder} is not a Geom-GCN folder. It needs {' and '.join(FILES)}.")
    refuse_columns(folder, settings)
    fixed = Settings(label="label", id="0", delimiter="tab", bipartite=False)
    tables = Tables.read(files[0], files[1], fixed)
    parts = tables.join(fixed, taken=set())
    parts, _ = link(parts, np.arange(parts.edge_count), fixed)
    with parsing(files[0], "Geom-GCN"):
        parts = with_label(parts, label_column(tables.nodes, fixed))
        (column,) = parts.node_columns.values()
        lists = pc.split_pattern(column.cells, ",")
        lengths, values = pc.list_value_length(lists).to_numpy(), lists.flatten().cast(pa.float32()).to_numpy()
        if "feature_amount" in column.name:  # Actor lists the indices of its features
            x = sp.csr_array((np.ones(len(values)), (np.arange(len(lengths)).repeat(lengths), values.astype(int)))) > 0
        elif (uneven := lengths != lengths[0]).any():
            raise UserError(f"{column.place(int(uneven.argmax()))}: not {lengths[0]} features. Complete the row.")
        else:
            x = values.reshape(len(lengths), -1)
        x = checked_matrix(files[0], x, len(lengths))
    parts = replace(parts, nodes=None, x=x, repeats_count=False)  # as in the built-in graphs
    split_files = sorted(folder.glob("*_split_*.npz")) or sorted(folder.glob(f"../../splits/{folder.name}_split_*.npz"))
    if not split_files:
        return parts
    with parsing(split_files[0].parent, "Geom-GCN split"):
        stored = [np.load(BytesIO(read_bytes(file))) for file in split_files]
        masks = np.array([[split[f"{part}_mask"] for split in stored] for part in PARTS], dtype=bool)
        return replace(parts, masks=masks[:, :, parts.ids.cells.cast(pa.int64()).to_numpy()], split_name="geom_gcn")
