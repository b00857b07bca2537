"""The formats that are tables at heart: two of them, GraphML, GML, and Geom-GCN's folder."""

import re
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from hetero_bench.base.errors import UserError, listing
from hetero_bench.data.own import archives, headers
from hetero_bench.data.own.assembly import Parts, check_ids, edges_between
from hetero_bench.data.own.columns import label_column, with_columns
from hetero_bench.data.own.content import MOST_SLOW_BYTES, as_text, parsing, read_bytes, suffix_of
from hetero_bench.data.own.matrices import checked_matrix
from hetero_bench.data.own.settings import Files
from hetero_bench.data.own.table import Column, Table, texts
from hetero_bench.data.own.tables import read_table
from hetero_bench.data.splits import PARTS

TOTALS = ("total", "totals", "grand total", "sum", "average")


def two_tables(node_file: Path, edge_file: Path, settings: Files) -> Parts:
    notes: list[str] = []
    nodes, edges = read_table(node_file, "node", notes), read_table(edge_file, "edge", notes)
    named = list(filter(None, (settings.label, settings.id, settings.split)))
    nodes = headers.node_rows(nodes, named, settings.label or "", edges, settings.header, notes)
    label = label_column(nodes, settings)
    id = headers.id_column(nodes, edges, {label}) if settings.id is None else nodes.find("dataset.id", settings.id)
    edges = headers.edge_rows(
        edges, list(filter(None, (settings.source, settings.target))), nodes.cells[id], settings.header, notes
    )
    ends = headers.end_columns(edges, settings.source, settings.target)
    if unused := [edges.column(position).name for position in range(len(edges.cells)) if position not in ends]:
        notes.append(
            f"{edge_file.name}: edges have no weights or features here, so these are not used: {listing(unused)}."
        )
    edge_index = edges_between(nodes.column(id), *map(edges.column, ends))
    last = len(nodes.rows) - 1
    if (word := nodes.column(id).text(last)).casefold().rstrip(":") in TOTALS and last not in edge_index:
        raise UserError(
            f"{nodes.column(id).place(last)}: '{word}' looks like a spreadsheet's sum, and not a node. Remove the row."
        )
    return with_columns(nodes, nodes.column(id), {id}, edge_index, settings, notes)


def one_file(path: Path, settings: Files) -> Parts:
    readers = {".graphml": _graphml, ".xml": _graphml, ".gml": _gml, ".npz": archives.npz, ".mat": archives.mat}
    if path.is_dir():
        return _geom_gcn(path, settings)
    if suffix_of(path) not in readers:
        read_bytes(path)  # a wrong path, or a pickle, has a better message
        raise UserError(
            f"{path} is not .graphml, .gml, .npz, .mat or a Geom-GCN folder. "
            "Give tables as dataset.edges and dataset.nodes."
        )
    return readers[suffix_of(path)](path, settings)


def _graphml(path: Path, settings: Files) -> Parts:
    import networkx

    content = read_bytes(path, MOST_SLOW_BYTES)
    with parsing(path, "GraphML"):
        # networkx merges a repeated node, and invents one that only an edge names.
        found: dict[str, list[dict[str, str]]] = {"node": [], "edge": [], "graph": []}
        for _, element in ElementTree.iterparse(BytesIO(content)):
            found.get(element.tag.rpartition("}")[2], []).append(dict(element.attrib))
            element.clear()
        if len(found["graph"]) != 1:
            raise UserError(f"{path} holds {len(found['graph'])} graphs. Export one, without nested groups.")

        def column(tag: str, name: str) -> Column:
            cells = texts(own[name] for own in found[tag])
            return Column(
                path, name, cells, np.array([f"<{tag}> {number + 1}" for number in range(len(cells))], dtype=object)
            )

        edge_index = edges_between(column("node", "id"), column("edge", "source"), column("edge", "target"))
        graph = networkx.read_graphml(BytesIO(content), force_multigraph=True)
    nodes = {node["id"]: graph.graph.get("node_default", {}) | graph.nodes[node["id"]] for node in found["node"]}
    return _with_attributes(path, nodes, edge_index, graph.is_directed(), settings)


def _gml(path: Path, settings: Files) -> Parts:
    import networkx

    text = as_text(path, read_bytes(path, MOST_SLOW_BYTES))
    if not re.search(r"\bmultigraph\s+1", text):  # else networkx refuses a repeated edge
        text = re.sub(r"\bgraph\s*\[", r"\g<0> multigraph 1 ", re.sub(r"\bmultigraph\s+0", "", text), count=1)
    with parsing(path, "GML"):
        graph = networkx.parse_gml(text, label=None)
    nodes, position = dict(graph.nodes(data=True)), {node: index for index, node in enumerate(graph)}
    edge_index = np.array([(position[u], position[v]) for u, v in graph.edges()], dtype=np.int64).reshape(-1, 2).T
    names = {str(own.get("label", "")) for own in nodes.values()} - {""}
    by_name = (
        settings.id is None and settings.label != "label" and len(names) == len(nodes)
    )  # GML's ids are only numbers
    settings = replace(settings, id="label") if by_name else settings
    return _with_attributes(path, nodes, edge_index, graph.is_directed(), settings)


def _with_attributes(
    path: Path, nodes: dict[Any, dict[str, Any]], edge_index: np.ndarray, directed: bool, settings: Files
) -> Parts:
    names = list(dict.fromkeys(name for own in nodes.values() for name in own))
    if not names:
        raise UserError(f"The nodes of {path} have no attributes. Give each one that holds its class.")
    keys = texts(nodes)
    places = np.array([f"node '{key}'" for key in keys.to_pylist()], dtype=object)
    table = Table(path, [texts(own.get(name) for own in nodes.values()) for name in names], places, names)
    used = set() if settings.id is None else {table.find("dataset.id", settings.id)}
    ids = table.column(*used) if used else Column(path, "id", keys, places)
    check_ids(ids)
    parts = with_columns(table, ids, used, edge_index, settings, [])
    parts.directed = directed
    return parts


def _geom_gcn(folder: Path, settings: Files) -> Parts:
    files = [
        next(iter(sorted(folder.glob(f"out1_{name}.txt*"))), None) for name in ("node_feature_label", "graph_edges")
    ]
    if files[0] is None or files[1] is None:
        raise UserError(
            f"{folder} is not a Geom-GCN folder. It needs out1_node_feature_label.txt and out1_graph_edges.txt."
        )
    archives.refuse_columns(folder, settings)
    parts = two_tables(files[0], files[1], Files(label="label", id="0"))
    with parsing(files[0], "Geom-GCN"):
        (column,), parts.columns = parts.columns, []
        lists = pc.split_pattern(column.cells, ",")
        lengths, values = pc.list_value_length(lists).to_numpy(), lists.flatten().cast(pa.float32()).to_numpy()
        if "feature_amount" in column.name:  # Actor lists the indices of its features
            x = sp.csr_array((np.ones(len(values)), (np.arange(len(lengths)).repeat(lengths), values.astype(int)))) > 0
        elif (uneven := lengths != lengths[0]).any():
            raise UserError(
                f"{column.place(int(uneven.argmax()))}: not {lengths[0]} features, as above. Complete the row."
            )
        else:
            x = values.reshape(len(lengths), -1)
        parts.x = checked_matrix(files[0], x, len(lengths), parts.notes)
    split_files = sorted(folder.glob("*_split_*.npz")) or sorted(folder.glob(f"../../splits/{folder.name}_split_*.npz"))
    if split_files:
        with parsing(split_files[0].parent, "Geom-GCN split"):
            stored = [np.load(BytesIO(read_bytes(file))) for file in split_files]
            masks = np.array([[own[f"{part}_mask"] for own in stored] for part in PARTS], dtype=bool)
            parts.masks, parts.split_name = masks[:, :, parts.ids.cells.cast(pa.int64()).to_numpy()], "geom_gcn"
    return parts
