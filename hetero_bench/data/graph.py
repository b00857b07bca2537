"""A labelled graph is held in NumPy, so that reading and measuring it needs no torch."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import scipy.sparse as sp

from hetero_bench.base.errors import UserError
from hetero_bench.data import edges
from hetero_bench.data.edges import Edges
from hetero_bench.data.own.preparation import FREE_TEXT, Preparation, ReadColumn

Features: TypeAlias = np.ndarray | sp.csr_array

FINGERPRINTS = Path(__file__).with_name("fingerprints.txt")  # of the benchmarks, with every label set to -1
# Features are kept sparse when they are at least this wide and at most this full.
SPARSE_WIDTH, SPARSE_DENSITY = 64, 0.15
BLOCK_CELLS = 1 << 20
# Between these, float32 holds every weighted degree and its inverse.
LIGHTEST, HEAVIEST = 1e-37, 1e37


class Size(NamedTuple):
    nodes: int
    features: int
    classes: int
    edges: int  # directed ones
    stored_features: int


@dataclass(frozen=True, eq=False)
class Names:
    """This holds what a user calls the parts of their graph, and what reading it did."""

    ids: np.ndarray
    file_order: np.ndarray  # the nodes, as the file lists them; of two kinds, it lists only one
    notes: list[str]
    preparation: Preparation
    columns: list[ReadColumn] = field(default_factory=list)
    label_copies: tuple[str, ...] = ()  # the columns that repeat the label, and that dataset.keep does not name
    direction_is_guessed: bool = False  # so that other models get the same files as an undirected graph
    births: np.ndarray | None = None  # the time of each node's first edge, or NaN; None if the edges have no times
    moment: float | None = None  # at which the graph stands; of one that a saved model scores, only dataset.as_of
    # Of a graph that a saved model scores, by column, for the nodes in the order in which they were read: the file's
    # texts as an Arrow array, or a summary's figures.
    cells: dict[str, Any] = field(default_factory=dict)

    @property
    def classes(self) -> list[str]:
        return self.preparation.classes

    @property
    def free_text(self) -> list[str]:
        return [column.name for column in self.columns if column.role == FREE_TEXT]

    @property
    def features(self) -> list[str]:
        """Return each feature's column. Degrees have none, and neither has a matrix that stayed as it was."""
        preparation = self.preparation
        width = len(preparation.matrix_fill) if preparation.rules else 0
        of_rules = [rule.column for rule in preparation.rules if rule.kind != "degree" for _ in range(rule.width)]
        return [f"feature_{position}" for position in range(width) if position not in preparation.taken_out] + of_rules

    @property
    def from_degrees(self) -> bool:
        return any(rule.kind == "degree" for rule in self.preparation.rules)


@dataclass(frozen=True, eq=False)
class Graph:
    """The fields are named as in PyG's `Data`. Build one with `Graph.create`."""

    x: Features  # (nodes, features), float32
    y: np.ndarray  # (nodes,), classes from 0; -1 for an unlabelled node
    edge_index: np.ndarray  # (2, edges), distinct and sorted; an undirected edge is listed both ways
    directed: bool
    names: Names | None = None
    edge_weight: np.ndarray | None = None  # (edges,), float32 and positive; None if every edge weighs 1
    edge_attr: np.ndarray | None = None  # (edges, columns), float32
    rows: np.ndarray | None = None  # (2, rows), the edges as a user listed them, with their repeats

    @classmethod
    def create(
        cls,
        x: Any,
        y: np.ndarray,
        edge_index: np.ndarray,
        *,
        directed: bool,
        edge_weight: np.ndarray | None = None,
        edge_attr: np.ndarray | None = None,
    ) -> "Graph":
        """Bring a reader's arrays to one form, so that equal graphs have equal fingerprints. Weight 0 is no edge."""
        listed = _listed_edges(edge_index, edge_weight, edge_attr)
        edge_index, weight, attr = listed.distinct(len(y)) if directed else listed.undirected(len(y))
        if weight is not None and weight.sum(dtype=np.float64) > HEAVIEST:
            raise UserError(f"The edges' weights add up to more than {HEAVIEST:g}. Divide them all by one number.")
        if weight is not None and (weight == 1).all():
            weight = None
        return cls(compact(x), np.asarray(y, dtype=np.int64), edge_index, directed, edge_weight=weight, edge_attr=attr)

    def __post_init__(self) -> None:
        for values in (self.edge_weight, self.edge_attr):
            if values is not None and len(values) != self.edge_index.shape[1]:
                raise ValueError("The edges were replaced without their values. Use with_edges.")

    @property
    def edges(self) -> Edges:
        return Edges(self.edge_index, self.edge_weight, self.edge_attr)

    def with_edges(self, new: Edges) -> "Graph":
        """The new edges must be distinct and sorted."""
        return replace(self, **new._asdict(), rows=None)

    @property
    def num_nodes(self) -> int:
        return len(self.y)

    @property
    def num_classes(self) -> int:
        return int(self.y.max()) + 1

    @cached_property
    def num_edges(self) -> int:
        """Count the unique undirected edges, without self-loops."""
        if not self.directed:
            return int(np.count_nonzero(self.edge_index[0] < self.edge_index[1]))
        return edges.simple(self.edge_index, self.num_nodes).shape[1] // 2

    @cached_property
    def fingerprint(self) -> str:
        return digest(self.y, self.edge_index, *self._edge_values, features=self.x)

    @cached_property
    def edge_values_digest(self) -> str:
        return digest(*self._edge_values) if self._edge_values else ""

    @property
    def _edge_values(self) -> list[np.ndarray]:
        return [values for values in (self.edge_weight, self.edge_attr) if values is not None]

    @cached_property
    def is_benchmark(self) -> bool:
        """A user's graph may have a benchmark's features and edges. It steers training, so no label counts."""
        if self.names is None:
            return True
        unlabeled = replace(self, y=np.full_like(self.y, -1))
        return unlabeled.fingerprint in FINGERPRINTS.read_text().split()

    @property
    def feature_names(self) -> list[str]:
        if self.names and self.names.features:
            return self.names.features
        taken_out = self.names.preparation.taken_out if self.names else []
        return [f"feature_{position}" for position in np.delete(np.arange(self.x.shape[1] + len(taken_out)), taken_out)]

    @cached_property
    def features_digest(self) -> str:
        return digest(features=self.x)


def _listed_edges(edge_index: np.ndarray, weight: np.ndarray | None, attr: np.ndarray | None) -> Edges:
    count = edge_index.shape[1]
    if attr is not None:
        attr = np.asarray(attr, dtype=np.float32)
        if attr.ndim not in (1, 2) or len(attr) != count:
            raise UserError(f"edge_attr has shape {attr.shape}. Give it one row for each of the {count:,} edges.")
        if attr.ndim == 1:
            attr = attr[:, None]
    if weight is None:
        return Edges(edge_index, None, attr)
    weight = np.asarray(weight, dtype=np.float64)
    if weight.shape not in ((count,), (count, 1)):
        raise UserError(f"edge_weight has shape {weight.shape}. Give it one number for each of the {count:,} edges.")
    weight = weight.ravel()
    if len(wrong := weight[~((weight >= 0) & (weight <= HEAVIEST))]):
        raise UserError(
            f"An edge has the weight {wrong[0]:g}, and a weight must be from 0 to {HEAVIEST:g}. "
            "Correct it, or use dataset.weight=false."
        )
    return Edges(edge_index, weight, attr).take(weight >= LIGHTEST)


def rarer(labels: np.ndarray) -> int:
    return 0 if (labels == 0).sum() < (labels == 1).sum() else 1


def dense(x: Features) -> np.ndarray:
    return x if isinstance(x, np.ndarray) else x.toarray()


def compact(x: Any) -> Features:
    stored = x.count_nonzero() if sp.issparse(x) else np.count_nonzero(x)
    if x.shape[1] < SPARSE_WIDTH or stored > SPARSE_DENSITY * x.shape[0] * x.shape[1]:
        return np.ascontiguousarray(dense(x), dtype=np.float32)
    x = sp.csr_array(x, dtype=np.float32, copy=True)
    x.sum_duplicates()
    x.eliminate_zeros()
    return x


def digest(*arrays: np.ndarray, features: Features | None = None) -> str:
    """Return 32 hex digits (MLflow takes at most 36) that do not depend on integer width or byte order."""
    state = hashlib.sha256()

    def add(shape: tuple[int, ...], pieces: Iterable[np.ndarray]) -> None:
        state.update(repr(shape).encode())
        for piece in pieces:
            state.update(np.ascontiguousarray(piece, dtype="<f4" if piece.dtype.kind == "f" else "<i8").data)

    if features is not None:
        offsets, columns, values = _as_csr(features)
        add((2,), [np.array(features.shape)])
        add(offsets.shape, [offsets])
        add((int(offsets[-1]),), columns)
        add((int(offsets[-1]),), values)
    for array in arrays:
        add(array.shape, [array])
    return state.hexdigest()[:32]


def _as_csr(x: Features) -> tuple[np.ndarray, Iterable[np.ndarray], Iterable[np.ndarray]]:
    """The columns and values come in pieces, since a dense matrix takes many times its memory in this form."""
    if not isinstance(x, np.ndarray):
        x = sp.csr_array(x)
        return x.indptr, [x.indices], [x.data]
    blocks = np.array_split(x, 1 + x.size // BLOCK_CELLS)
    offsets = np.cumsum(np.concatenate([[0], *(np.count_nonzero(block, axis=1) for block in blocks)]))
    columns = (np.broadcast_to(np.arange(x.shape[1]), block.shape)[block != 0] for block in blocks)
    return offsets, columns, (block[block != 0] for block in blocks)
