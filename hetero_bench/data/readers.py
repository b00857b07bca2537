"""Read the benchmark graphs' upstream formats. A reader's fields are its `dataset.*` keys."""

import importlib
import io
import pickle
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
import scipy.sparse as sp

from hetero_bench.data.graph import Graph
from hetero_bench.data.sources import DataFolder
from hetero_bench.data.splits import PARTS, Splits

# These are all the names that a pickle may use.
TODAYS_MODULES = {
    "list": "builtins",
    "defaultdict": "collections",
    **dict.fromkeys(("dtype", "ndarray"), "numpy"),
    **dict.fromkeys(("_reconstruct", "scalar"), "numpy._core.multiarray"),
    "csr_matrix": "scipy.sparse",
}


class Reader(Protocol):
    def files(self) -> list[str]:
        """Return the paths in the data folder that `read` needs."""

    def read(self, folder: DataFolder) -> tuple[Graph, Splits | None]:
        """Return the graph, and its own splits if it has any."""


@dataclass(frozen=True)
class GeomGcn:
    """Two tab-separated files with a header hold directed edges, and a node's id, features and label a row."""

    source: str
    stem: str

    def files(self) -> list[str]:
        folder = f"{self.source}/new_data/{self.stem}"
        graph = [f"{folder}/out1_node_feature_label.txt", f"{folder}/out1_graph_edges.txt"]
        return graph + _split_files(self.stem)

    def read(self, folder: DataFolder) -> tuple[Graph, Splits]:
        node_file, edge_file = self.files()[:2]
        header, *lines = folder.read(node_file).decode().splitlines()
        nodes = sorted((line.split("\t") for line in lines), key=lambda fields: int(fields[0]))
        rows = [np.array(features.split(","), dtype=np.int32) for _, features, _ in nodes]
        if "feature_amount" in header:
            # Actor lists the indices of its non-zero features. They run one past the header's amount.
            x = np.zeros((len(rows), max(row.max() for row in rows) + 1), dtype=np.float32)
            for node, row in enumerate(rows):
                x[node, row] = 1
        else:
            x = np.stack(rows)
        y = np.array([int(label) for _, _, label in nodes])
        edge_index = np.loadtxt(io.BytesIO(folder.read(edge_file)), dtype=np.int64, skiprows=1).T
        return Graph.create(x, y, edge_index, directed=True), _geom_gcn_splits(folder, self.stem)


@dataclass(frozen=True)
class Planetoid:
    """The citation graphs are Python 2 pickles, with the rows of a test range stored apart and shuffled."""

    stem: str

    def files(self) -> list[str]:
        parts = ("allx", "ally", "tx", "ty", "graph", "test.index")
        return [f"planetoid/data/ind.{self.stem}.{part}" for part in parts] + _split_files(self.stem)

    def read(self, folder: DataFolder) -> tuple[Graph, Splits]:
        *pickles, index = (folder.read(name) for name in self.files()[:6])
        all_x, all_y, test_x, test_y, neighbors = (ArrayUnpickler(content).load() for content in pickles)
        nodes = np.concatenate([np.arange(len(all_y)), np.array(index.split(), dtype=np.int64)])

        # Fifteen Citeseer nodes have no row. The papers' splits use them, as class 0 without features.
        x = np.zeros((len(neighbors), all_x.shape[1]), dtype=np.float32)
        y = np.zeros(len(neighbors), dtype=np.int64)
        x[nodes] = sp.vstack([all_x, test_x]).toarray()
        y[nodes] = np.concatenate([all_y, test_y]).argmax(axis=1)
        # The public split trains on the first rows, twenty of each class, and validates on the next 500.
        ids, end = np.arange(len(y))[None], 20 * all_y.shape[1]
        masks = ids < end, (ids >= end) & (ids < end + 500), np.isin(ids, nodes[len(all_y) :])
        splits = replace(_geom_gcn_splits(folder, self.stem), public=Splits.from_masks("public", *masks))
        return Graph.create(x, y, edges_of(neighbors), directed=False), splits


@dataclass(frozen=True)
class Heterophilous:
    """Platonov et al. store one archive of arrays. `splits` names whose ten splits it holds."""

    stem: str
    directed: bool
    splits: str

    def files(self) -> list[str]:
        return [f"heterophilous-graphs/data/{self.stem}.npz"]

    def read(self, folder: DataFolder) -> tuple[Graph, Splits]:
        arrays = np.load(io.BytesIO(folder.read(self.files()[0])))
        x, y, edge_index = arrays["node_features"], arrays["node_labels"], arrays["edges"].T
        splits = Splits.from_masks(self.splits, *(arrays[f"{part}_masks"] for part in PARTS))
        return Graph.create(x, y, edge_index, directed=self.directed), splits


def edges_of(neighbors: dict[int, list[int]]) -> np.ndarray:
    return np.array([(u, v) for u, targets in neighbors.items() for v in targets]).T


def _split_files(stem: str) -> list[str]:
    return [f"geom-gcn/splits/{stem}_split_0.6_0.2_{index}.npz" for index in range(10)]


def _geom_gcn_splits(folder: DataFolder, stem: str) -> Splits:
    files = [np.load(io.BytesIO(folder.read(name))) for name in _split_files(stem)]
    return Splits.from_masks("geom_gcn", *(np.stack([f[f"{part}_mask"] for f in files]) for part in PARTS))


class ArrayUnpickler(pickle.Unpickler):
    """It builds arrays and containers only. `DataFolder.read` has already matched the checksum."""

    def __init__(self, content: bytes) -> None:
        super().__init__(io.BytesIO(content), encoding="latin1")

    def find_class(self, module: str, name: str) -> Any:
        if name not in TODAYS_MODULES:
            raise pickle.UnpicklingError(f"{module}.{name} has no place in a file of arrays")
        return getattr(importlib.import_module(TODAYS_MODULES[name]), name)
