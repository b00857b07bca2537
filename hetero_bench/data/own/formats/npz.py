"""Read the arrays of an `.npz`, named as by Platonov et al., as by PyG, or as the parts of CSR matrices."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from hetero_bench.base.errors import UserError, listing
from hetero_bench.data.families import csr_part
from hetero_bench.data.own.formats.content import check_archive, parsing, read_bytes
from hetero_bench.data.own.formats.feature_files import checked_matrix
from hetero_bench.data.own.formats.table import Column, texts
from hetero_bench.data.own.layout.ids import check_ids
from hetero_bench.data.own.layout.labels import PART_WORDS, as_cells
from hetero_bench.data.own.parts import Parts
from hetero_bench.data.own.settings import Settings
from hetero_bench.data.splits import PARTS

PART_NAME = re.compile(r"(train|val|valid|validation|test)_(mask|idx|index|indices)")
EDGE_KEYS = {"edge_weight": "", "edge_attr": "attribute", "edge_time": "", "time": "time"}  # with their roles


def read(path: Path, settings: Settings) -> Parts:
    refuse_columns(path, settings)
    content = read_bytes(path)
    with parsing(path, ".npz"):
        check_archive(path, content)
        arrays = np.load(BytesIO(content))  # which reads a member only when asked, and refuses a pickled one
        return from_named(path, arrays)


def from_named(path: Path, arrays: Mapping[str, np.ndarray]) -> Parts:
    if "node_labels" in arrays and "edges" in arrays:
        masks = [arrays.get(f"{part}_masks") for part in PARTS]
        edges = arrays["edges"]
        edges = edges.T if edges.shape == (2, 2) else edges  # any other shape shows which way it lies
        return _with_values(from_arrays(path, arrays["node_labels"], edges, arrays.get("node_features"), masks), arrays)
    if "y" in arrays and "edge_index" in arrays:
        masks = list(given_masks(arrays, len(arrays["y"])).values())
        return _with_values(from_arrays(path, arrays["y"], arrays["edge_index"], arrays.get("x"), masks), arrays)
    if "labels" in arrays and "adj_data" in arrays:
        x = csr_part(arrays, "attr") if "attr_data" in arrays else arrays.get("attr_matrix")
        return _with_names(from_arrays(path, arrays["labels"], csr_part(arrays, "adj"), x), arrays)
    raise UserError(
        f"{path} holds {listing(list(arrays))}. A graph needs edge_index and y, or edges and node_labels, or "
        "labels and the CSR parts adj_data, adj_indices, adj_indptr and adj_shape."
    )


def given_masks(arrays: Mapping[str, Any], num_nodes: int) -> dict[str, np.ndarray | None]:
    """Return (splits, nodes) for each part, from a mask such as `val_mask`, or from indices such as `valid_idx`."""
    masks = dict.fromkeys(PARTS)
    for key in arrays:
        if not (name := PART_NAME.fullmatch(key)):
            continue
        given = np.asarray(arrays[key])
        if name[2] != "mask" and given.dtype.kind in "iu" and np.isin(given, np.arange(num_nodes)).all():
            given = np.isin(np.arange(num_nodes), given)
        if given.ndim not in (1, 2) or len(given) != num_nodes or not np.isin(given, (0, 1)).all():
            raise UserError(f"{key} is no mask. Give True or False for each node, or a column of them per split.")
        masks[PARTS[PART_WORDS[name[1]]]] = given.T
    return masks


def from_arrays(path: Path, labels: np.ndarray, edges: Any, x: Any, masks: Sequence[np.ndarray | None] = ()) -> Parts:
    """`edges` is an adjacency matrix if it is sparse, and else pairs of nodes. Nodes are numbered from 0."""
    cells, weights = as_cells(labels), []
    nodes = len(cells)
    if sp.issparse(edges):
        if edges.shape != (nodes, nodes):
            raise UserError(f"{path}: the adjacency is {edges.shape}, for {nodes:,} labels. Make them agree.")
        entries = sp.coo_array(edges)
        if not np.isin(entries.data, (0, 1)).all():
            weights = [Column.of_numbers(path, "weight", entries.data[entries.data != 0], row_word="edge")]
        edges = np.stack(entries.nonzero())
    edges = in_two_rows(path, edges)
    if (outside := ((edges < 0) | (edges >= nodes)).any(axis=0)).any():
        raise UserError(
            f"{path}, edge {outside.argmax()} from 0: {edges[:, outside.argmax()].tolist()} names an unknown node. "
            f"Number the nodes from 0 to {nodes - 1}."
        )
    places = np.array([f"node {node}" for node in range(nodes)], dtype=object)
    ids, named = Column(path, "id", texts(range(nodes)), places), Column(path, "labels", cells, places, role="label")
    x = None if x is None else checked_matrix(path, x, nodes)
    parts = Parts(ids, edges, [], labels=named, x=x, edge_columns=weights)
    if all(mask is None for mask in masks):
        return parts
    given = [np.atleast_2d(np.zeros(nodes) if mask is None else mask) for mask in masks]
    if any(mask.shape[1:] != (nodes,) for mask in given):
        raise UserError(f"{path}: a mask has not the shape (splits, {nodes}). Correct it, or remove the masks.")
    return replace(parts, masks=np.array(np.broadcast_arrays(*given), dtype=bool))


def in_two_rows(path: Path, edges: np.ndarray) -> np.ndarray:
    if not edges.size:
        return np.zeros((2, 0), dtype=np.int64)
    if edges.ndim != 2 or 2 not in edges.shape or edges.dtype.kind not in "iuf" or (edges % 1).any():
        raise UserError(f"{path}: the edges are {edges.dtype} of shape {edges.shape}. Give two whole numbers for each.")
    return (edges if len(edges) == 2 else edges.T).astype(np.int64)


def refuse_columns(path: Path, settings: Settings) -> None:
    for key in ("label", "id", "source", "target", "split", "text"):
        if getattr(settings, key) is not None:
            raise UserError(f"{path} has no columns to choose from. Remove dataset.{key}.")


def _with_values(parts: Parts, arrays: Mapping[str, np.ndarray]) -> Parts:
    """Add the edges' weights, attributes and times. PyG's `time` may also be that of the nodes."""
    path, count = parts.ids.path, parts.edge_count
    for key in (key for key in EDGE_KEYS if key in arrays):
        array = arrays[key]
        if key == "time" and (array.shape != (count,) or count == len(parts.ids.cells)):
            continue
        is_a_matrix = key == "edge_attr" and array.ndim == 2 and len(array) == count
        if array.dtype.kind not in "biuf" or not (is_a_matrix or array.shape in ((count,), (count, 1))):
            raise UserError(
                f"{path}: {key} is {array.dtype} of shape {array.shape}. Give numbers for each of the {count:,} edges."
            )
        array = array.astype(np.float32) if array.itemsize < 4 else array
        for position, numbers in enumerate(array.T if array.ndim == 2 else [array]):
            name, role = (f"{key}_{position}" if key == "edge_attr" else key, EDGE_KEYS[key])
            parts.edge_columns.append(Column.of_numbers(path, name, numbers, row_word="edge", role=role))
    return parts


def _with_names(parts: Parts, arrays: Mapping[str, np.ndarray]) -> Parts:
    """Many of these files keep their names as pickles, which stay shut."""
    with suppress(KeyError, ValueError):
        if len(names := texts(arrays["node_names"].tolist())) == len(parts.ids.cells):
            check_ids(ids := Column(parts.ids.path, "node_names", names, parts.ids.rows))
            parts = replace(parts, ids=ids)
    assert parts.labels is not None
    with suppress(KeyError, ValueError, IndexError):
        classes = arrays["class_names"].tolist()
        cells = texts(classes[int(cell)] if cell else None for cell in parts.labels.cells.to_pylist())
        parts = replace(parts, labels=replace(parts.labels, cells=cells))
    return parts
