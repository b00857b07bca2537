"""Read the graphs of Lim et al., "Large Scale Learning on Non-Homophilous Graphs", each with five fixed splits."""

import io
import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Literal
from zipfile import ZipFile

import numpy as np
import scipy.sparse as sp

from hetero_bench.base.errors import UserError
from hetero_bench.data.graph import Features, Graph
from hetero_bench.data.large.official import PublishedSize, encoded_categories, official_splits, one_hot
from hetero_bench.data.large.ogb import ARXIV, arxiv_arrays
from hetero_bench.data.readers import ArrayUnpickler
from hetero_bench.data.sources import DataFolder
from hetero_bench.data.splits import Splits

Arrays = tuple[Features, np.ndarray, np.ndarray]  # features, labels and edges

GRAPH_FILES = {
    "fb100-Penn94": "non-homophily/data/facebook100/Penn94.mat",
    "genius": "non-homophily/data/genius.mat",
    "arxiv-year": ARXIV,
    "twitch-gamer": "rozemberczki/twitch_gamers/large_twitch_features.csv",
    "pokec": "non-homophily-drive/pokec.mat",
    "snap-patents": "non-homophily-drive/snap_patents.mat",
    "yelp-chi": "care-gnn/data/YelpChi.zip",
}
TWITCH_EDGES = "rozemberczki/twitch_gamers/large_twitch_edges.csv"
GENDER = 1  # among Facebook's columns


@dataclass(frozen=True)
class Linkx(PublishedSize):
    stem: Literal["fb100-Penn94", "genius", "arxiv-year", "twitch-gamer", "pokec", "snap-patents", "yelp-chi"]
    directed: bool = False

    def files(self) -> list[str]:
        # The later repository takes the two largest files of splits from Google Drive; the earlier one holds them.
        source = "non-homophily-benchmarks" if self.stem in ("pokec", "snap-patents") else "non-homophily"
        edges = [TWITCH_EDGES] if self.stem == "twitch-gamer" else []
        return [GRAPH_FILES[self.stem], *edges, f"{source}/data/splits/{self.stem}-splits.npy"]

    def read(self, folder: DataFolder) -> tuple[Graph, Splits]:
        with folder.parsing(GRAPH_FILES[self.stem]) as path:
            x, y, edge_index = self._twitch(path, folder) if self.stem == "twitch-gamer" else self._arrays(path)
            for nodes in (len(y), x.shape[0]):
                self.check_nodes(nodes)
            self.check_edges(edge_index, len(y))
            graph = Graph.create(x, y, edge_index, directed=self.directed)
        return graph, official_splits("official", read_splits(folder, self.files()[-1]), graph.y)

    def _arrays(self, path: Path) -> Arrays:
        if self.stem == "arxiv-year":
            with ZipFile(path) as archive:
                x, years, edge_index = arxiv_arrays(archive, "node_year")
            return x, _quintiles(years), edge_index
        if self.stem == "yelp-chi":
            with ZipFile(path) as archive, archive.open("YelpChi.mat") as file:
                x, y, adjacency = _variables(file, "features", "label", "homo")
            return x, y.ravel(), np.stack(adjacency.nonzero())
        if self.stem == "fb100-Penn94":
            return _facebook(path)
        if self.stem == "snap-patents":
            x, years, edge_index = _variables(path, "node_feat", "years", "edge_index")
            return x, _quintiles(years.ravel()), edge_index.astype(np.int64, copy=False)
        x, y, edge_index = _variables(path, "node_feat", "label", "edge_index")
        return x.astype(np.float32), y.ravel(), edge_index.astype(np.int64, copy=False)

    def _twitch(self, path: Path, folder: DataFolder) -> Arrays:
        """As its authors prepare it, a date is the number that its digits spell, and a language one number too."""
        import pandas as pd

        nodes = pd.read_csv(path).drop(columns="numeric_id")
        self.check_nodes(len(nodes))
        for date in ("created_at", "updated_at"):
            nodes[date] = nodes[date].str.replace("-", "").astype(int)
        nodes["language"] = pd.factorize(nodes["language"])[0]
        y = nodes.pop("mature").astype(int).to_numpy()
        with folder.parsing(TWITCH_EDGES) as edge_file:
            edge_index = pd.read_csv(edge_file, dtype=np.int64).to_numpy().T
            self.check_edges(edge_index, len(y))
        return ((nodes - nodes.mean()) / nodes.std()).to_numpy(), y, edge_index


def read_splits(folder: DataFolder, name: str) -> list[list[np.ndarray]]:
    """An .npy file of objects is a header and then a pickle."""
    file = io.BytesIO(folder.read(name))
    np.lib.format.read_magic(file)
    np.lib.format.read_array_header_1_0(file)
    try:
        splits = ArrayUnpickler(file.read()).load()
    except pickle.UnpicklingError as error:
        raise UserError(f"{folder.root / name} is not read, because {error}.") from error
    return [[np.asarray(split[part]) for part in ("train", "valid", "test")] for split in splits]


def _variables(file: Path | IO[bytes], *names: str) -> list[Any]:
    from scipy.io import loadmat

    variables = loadmat(file, variable_names=names, spmatrix=False)
    return [variables[name] for name in names]


def _facebook(path: Path) -> Arrays:
    """The code 0 means unknown. It leaves a node unlabelled, and is a category like any other among the features."""
    adjacency, codes = _variables(path, "A", "local_info")
    codes = codes.astype(np.int64)  # the file's are unsigned
    x = sp.hstack([one_hot(column, encoded_categories(column)) for column in np.delete(codes, GENDER, axis=1).T])
    return x, codes[:, GENDER] - 1, np.stack(adjacency.nonzero())


def _quintiles(years: np.ndarray) -> np.ndarray:
    """A year that equals a cut belongs to the class above it, so the five classes differ in size."""
    cuts = np.nanquantile(years, [0.2, 0.4, 0.6, 0.8])
    return np.where(np.isnan(years), -1, np.searchsorted(cuts, years, side="right"))
