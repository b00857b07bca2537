from dataclasses import dataclass
from typing import Any, Protocol, get_args

import numpy as np

from hetero_bench.base.errors import UserError
from hetero_bench.data import edges
from hetero_bench.data.edges import Neighbors
from hetero_bench.data.graph import Graph

EDGES_AT_ONCE = 2**20


class HasLabels(Protocol):
    """This is PyG's `Data`, or anything else with labels and an edge list, as tensors or arrays."""

    @property
    def y(self) -> Any: ...
    @property
    def edge_index(self) -> Any: ...


@dataclass(frozen=True, eq=False)
class Neighborhoods:
    """Every metric is a function of these two arrays."""

    labels: np.ndarray  # (nodes,)
    counts: np.ndarray  # (nodes, classes): how many of a node's neighbours have each label

    @classmethod
    def of(cls, data: HasLabels, neighbors: Neighbors = "both", self_loops: bool = False) -> "Neighborhoods":
        """By default, take the simple graph: undirected, with no duplicates or self-loops."""
        labels = _labels(data)
        if isinstance(data, Graph) and not data.directed and neighbors in get_args(Neighbors):
            reads = data.edge_index[::-1]  # which is distinct and mirrored already
        else:
            reads = edges.messages(_edges(data, len(labels)), len(labels), neighbors, self_loops=False)
        known = labels >= 0
        rows = np.cumsum(known) - 1
        nodes, classes = int(known.sum()), int(labels.max()) + 1
        counts = np.zeros((nodes, classes), dtype=np.int32)
        for start in range(0, reads.shape[1], EDGES_AT_ONCE):
            read, reader = reads[:, start : start + EDGES_AT_ONCE]
            seen = labels[read]
            counted = (seen >= 0) & known[reader] & (read != reader)
            np.add.at(counts.ravel(), (rows[reader] * classes + seen)[counted], np.int32(1))
        if self_loops:
            counts[np.arange(nodes), labels[known]] += 1
        return cls(labels[known], counts)

    @property
    def class_shares(self) -> np.ndarray:
        return np.bincount(self.labels) / len(self.labels)

    @property
    def class_counts(self) -> np.ndarray:
        """Count, in row s and column k, the neighbours of all class-s nodes that have label k."""
        sums = [np.bincount(self.labels, weights=column) for column in self.counts.T]
        return np.stack(sums, axis=1)


def row_shares(counts: np.ndarray) -> np.ndarray:
    sums = counts.sum(axis=-1, keepdims=True)
    return counts / np.where(sums > 0, sums, 1)


def entropy(shares: np.ndarray) -> float:
    shares = shares[shares > 0]
    return abs(float(shares @ np.log(shares)))


def _array(data: HasLabels, name: str) -> np.ndarray:
    value = getattr(data, name, None)
    if value is None:
        raise UserError(f"The graph metrics need `{name}`, and this graph has none. Set data.{name}.")
    return np.asarray(value.detach().cpu() if hasattr(value, "detach") else value)


def _labels(data: HasLabels) -> np.ndarray:
    y = _array(data, "y")
    if y.ndim == 2 and y.shape[1] == 1:
        y = y[:, 0]
    if y.ndim != 1:
        raise UserError(f"y has shape {y.shape}. Give one class a node; for one-hot rows, y.argmax(1).")
    if y.dtype.kind == "f":
        y = np.where(np.isnan(y), -1, y)
    if y.dtype.kind not in "biuf" or not np.isfinite(y).all() or (y != np.round(y)).any():
        raise UserError("y holds values that are not whole numbers. Number the classes from 0.")
    if not (y >= 0).any():
        raise UserError("No node has a label. Number the classes from 0; negative values mean unlabelled.")
    return y.astype(np.int64)


def _edges(data: HasLabels, num_nodes: int) -> np.ndarray:
    edge_index = _array(data, "edge_index").astype(np.int64, copy=False)
    if edge_index.ndim != 2 or len(edge_index) != 2:
        raise UserError(f"edge_index has shape {edge_index.shape}. Give it the shape (2, edges).")
    if edge_index.size and not 0 <= edge_index.min() <= edge_index.max() < num_nodes:
        raise UserError(
            f"edge_index names nodes from {edge_index.min()} to {edge_index.max()}, but y has "
            f"{num_nodes} labels. Number the nodes from 0, and give unlabelled ones the label -1."
        )
    return edge_index
