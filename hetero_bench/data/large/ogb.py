"""Read ogbn-arxiv, from Hu et al., "Open Graph Benchmark". It is an archive of gzipped tables without headers."""

from dataclasses import dataclass
from zipfile import ZipFile

import numpy as np

from hetero_bench.data.graph import Graph
from hetero_bench.data.large.official import official_splits
from hetero_bench.data.sources import DataFolder
from hetero_bench.data.splits import Splits

ARXIV = "ogb/nodeproppred/arxiv.zip"


@dataclass(frozen=True)
class OgbnArxiv:
    def files(self) -> list[str]:
        return [ARXIV]

    def read(self, folder: DataFolder) -> tuple[Graph, Splits]:
        with ZipFile(folder.verified(ARXIV)) as archive:
            graph = Graph.create(*arxiv_arrays(archive, "node-label"), directed=True)
            parts = [_table(archive, f"split/time/{part}").ravel() for part in ("train", "valid", "test")]
        return graph, official_splits("official", [parts], graph.y)


def arxiv_arrays(archive: ZipFile, target: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the features, the table that `target` names, and the edges from a paper to those that it cites."""
    x = _table(archive, "raw/node-feat", np.float32)
    return x, _table(archive, f"raw/{target}").ravel(), _table(archive, "raw/edge").T


def _table(archive: ZipFile, name: str, dtype: type = np.int64) -> np.ndarray:
    import pandas as pd

    with archive.open(f"arxiv/{name}.csv.gz") as file:
        return pd.read_csv(file, header=None, compression="gzip", dtype=dtype).to_numpy()
