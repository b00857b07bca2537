"""A saved model remembers its graph, and finds which nodes of another graph are the same ones."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import scipy.sparse as sp

from hetero_bench.data import edges
from hetero_bench.data.graph import BLOCK_CELLS, Features, Graph, Names
from hetero_bench.data.splits import Split
from hetero_bench.records.formats import read_arrays, write_arrays
from hetero_bench.records.migrations.files import upgrade_graph
from hetero_bench.records.saved_model import damaged

LEAST_SHARED = 0.1  # of the edges that chance does not explain


@dataclass(frozen=True, eq=False)
class TrainingGraph:
    ids: list[str]
    file_order: np.ndarray
    signatures: np.ndarray  # one number for each node's features
    features: str  # a digest of them all
    labels: np.ndarray
    edge_index: np.ndarray
    train_mask: np.ndarray  # (replicates, nodes)
    val_mask: np.ndarray
    edge_values: str  # a digest of the edges' weights and attributes, if they have any
    moment: np.ndarray  # one number: when it stood so, or NaN

    @classmethod
    def of(cls, graph: Graph, splits: list[Split]) -> Self:
        """`splits` has one for each replicate."""
        return cls(
            ids=_ids(graph),
            file_order=_file_order(graph),
            signatures=_signatures(graph.x),
            features=graph.features_digest,
            labels=graph.y,
            edge_index=graph.edge_index.astype(np.int32),
            train_mask=np.stack([split.train for split in splits]),
            val_mask=np.stack([split.val for split in splits]),
            edge_values=graph.edge_values_digest,
            moment=np.array(graph.names.moment if graph.names else None, dtype=float),
        )

    def write(self, path: Path) -> None:
        ids = np.frombuffer(json.dumps(self.ids).encode(), np.uint8)  # an array of texts pads each to the longest
        write_arrays(path, vars(self) | {"ids": ids})

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            arrays = upgrade_graph(read_arrays(path))
            ids = json.loads(arrays.pop("ids").tobytes())
            features, edge_values = str(arrays.pop("features")), str(arrays.pop("edge_values"))
            return cls(ids=ids, features=features, edge_values=edge_values, **arrays)
        except (KeyError, TypeError, ValueError) as error:
            raise damaged(path) from error


class Origin:
    """This relates a graph to the training's. If it has the same nodes, `graph` lists them in the training's order."""

    def __init__(self, training: TrainingGraph, graph: Graph, places: np.ndarray, as_given: np.ndarray) -> None:
        self.training, self.graph = training, graph
        self.places = places  # of each node in the training's graph, or -1
        self.as_given = as_given  # the nodes of `graph`, in the order in which they were given
        self.has_the_same_nodes = np.array_equal(places, np.arange(len(training.ids)))
        moment = graph.names.moment if graph.names else None
        self.is_later = moment is not None and bool(moment > training.moment)  # then every label is a new outcome
        self.has_new_label = (graph.y >= 0) & (self.is_later | (self.labels < 0))
        self.all_labels = np.where(graph.y >= 0, graph.y, self.labels)
        # In (replicates, nodes), it marks whose labels each replicate trained or validated on.
        self.seen = (training.train_mask | training.val_mask)[:, places] & (places >= 0)

    @classmethod
    def find(cls, training: TrainingGraph, graph: Graph) -> Self:
        places, in_order = _match(training, graph), np.arange(graph.num_nodes)
        if len(places) == len(training.ids) and (places >= 0).all():
            return cls(training, _reordered(graph, places), places=in_order, as_given=places)
        return cls(training, graph, places=places, as_given=in_order)

    @property
    def names(self) -> Names:
        assert self.graph.names is not None
        return self.graph.names

    @cached_property
    def is_unchanged(self) -> bool:
        """Compare the nodes, features and edges. The labels have no say."""
        return (
            self.has_the_same_nodes
            and np.array_equal(self.graph.edge_index, self.training.edge_index)
            and self.graph.edge_values_digest == self.training.edge_values
            and self.graph.features_digest == self.training.features
        )

    @property
    def labels(self) -> np.ndarray:
        return np.where(self.places >= 0, self.training.labels[self.places], -1)


def _match(training: TrainingGraph, graph: Graph) -> np.ndarray:
    """Equal ids prove nothing, as unrelated graphs number their nodes alike; and the same nodes may have new ids."""
    signatures = _signatures(graph.x)
    now, then = _where_unique(signatures), _where_unique(training.signatures)

    def is_confirmed(places: np.ndarray) -> bool:
        same_features = np.count_nonzero((places >= 0) & (now == then[places]))
        if 2 * same_features >= min(len(now), len(then)):
            return True
        return _share_of_edges(training, graph, places) >= LEAST_SHARED

    by_id = places_of(_ids(graph), training.ids)
    if is_confirmed(by_id):
        return by_id
    by_row, rows = np.full(graph.num_nodes, -1), min(len(_file_order(graph)), len(training.file_order))
    by_row[_file_order(graph)[:rows]] = training.file_order[:rows]
    if _share_of_edges(training, graph, by_row) == 1:  # with less, a row may have been removed, and the rest shifted
        return by_row
    by_features = places_of(now.tolist(), then.tolist())
    return by_features if is_confirmed(by_features) else np.full(graph.num_nodes, -1)


def _share_of_edges(training: TrainingGraph, graph: Graph, places: np.ndarray) -> float:
    """Take the edges between matched nodes in the graph that has fewer. Give 1 if the other has all, 0 by chance."""
    nodes = len(training.ids)
    is_matched = np.isin(np.arange(nodes), places)
    now = edges.without_loops(places[graph.edge_index])
    now = now[:, (now >= 0).all(axis=0)]
    then = edges.without_loops(training.edge_index)
    then = then[:, is_matched[then].all(axis=0)]
    possible = min(now.shape[1], then.shape[1])
    if not possible:
        return 0
    shared = np.isin(edges.codes(now, nodes), edges.codes(then, nodes)).sum()
    out_degree, in_degree = (np.bincount(end, minlength=nodes) for end in then)
    chance = np.minimum(out_degree[now[0]] * in_degree[now[1]] / then.shape[1], 1).sum()
    if shared == now.shape[1] == then.shape[1]:
        return 1
    if shared <= chance + 3 * math.sqrt(chance):
        return 0
    return (shared - chance) / (possible - chance)


def places_of(wanted: Sequence[object], among: Sequence[object]) -> np.ndarray:
    places = {value: place for place, value in enumerate(among)}
    return np.array([places.get(value, -1) for value in wanted], dtype=np.int64)


def _ids(graph: Graph) -> list[str]:
    return [str(id) for id in (graph.names.ids if graph.names else range(graph.num_nodes))]


def _file_order(graph: Graph) -> np.ndarray:
    return graph.names.file_order if graph.names else np.arange(graph.num_nodes)


def _signatures(x: Features) -> np.ndarray:
    weights = np.random.default_rng(0).random(x.shape[1])
    blocks = np.array_split(x, 1 + x.size // BLOCK_CELLS) if isinstance(x, np.ndarray) else [x]
    return np.concatenate([sp.csr_array(block, dtype=np.float64) @ weights for block in blocks])


def _where_unique(values: np.ndarray) -> np.ndarray:
    """Put NaN, which equals nothing, in place of each value that several nodes have."""
    _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.where(counts[inverse] == 1, values, np.nan)


def _reordered(graph: Graph, places: np.ndarray) -> Graph:
    order = np.argsort(places)
    if np.array_equal(order, np.arange(len(order))):
        return graph
    names = graph.names
    if names:
        names = replace(names, ids=names.ids[order], file_order=places[names.file_order])
    renumbered = graph.edges._replace(edge_index=places[graph.edge_index]).distinct(graph.num_nodes)
    rows = None if graph.rows is None else places[graph.rows]
    return replace(graph.with_edges(renumbered), x=graph.x[order], y=graph.y[order], names=names, rows=rows)
