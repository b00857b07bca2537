"""Read the classification graphs of Bazhenov et al., "GraphLand", from archives of tables and their columns' kinds."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal
from zipfile import ZipFile

import numpy as np
import scipy.sparse as sp
import yaml

from hetero_bench.base.errors import UserError
from hetero_bench.data.graph import SPARSE_DENSITY, Features, Graph, dense
from hetero_bench.data.large.official import PublishedSize, encoded_categories, official_splits, one_hot
from hetero_bench.data.sources import DataFolder
from hetero_bench.data.splits import PARTS, Earlier, Splits

if TYPE_CHECKING:
    import pandas as pd

TIMELESS = ("city-reviews",)
BLOCK_CELLS, QUANTILES = 1 << 24, 1000


@dataclass(frozen=True)
class GraphLand(PublishedSize):
    stem: str
    official_split: Literal["RL", "RH", "TH", "THI"] = "RL"
    directed: bool = False

    def __post_init__(self) -> None:
        if self.stem in TIMELESS and self.official_split.startswith("T"):
            raise UserError(f"{self.stem} has no split by time. Use dataset.official_split=RL or RH.")

    def files(self) -> list[str]:
        return [f"graphland/{self.stem}.zip"]

    def read(self, folder: DataFolder) -> tuple[Graph, Splits]:
        with folder.parsing(self.files()[0]) as path, ZipFile(path) as archive:
            info = yaml.safe_load(archive.read(f"{self.stem}/info.yaml"))
            y = self._table(archive, "targets")[info["target_name"]].fillna(-1).to_numpy(np.int64)
            self.check_nodes(len(y))
            masks = self._table(archive, f"split_masks_{self.official_split[:2]}")
            parts = [masks[part].to_numpy(bool) for part in PARTS]
            splits = official_splits(self.official_split, [parts], y)
            edge_index = self._table(archive, "edgelist", usecols=[0, 1], dtype=np.int64).to_numpy().T
            self.check_edges(edge_index, len(y))
            train, val, _ = parts
            is_inductive = self.official_split == "THI"
            x = self._features(archive, info, fitted_on=train if is_inductive else np.ones_like(train))
            graph = Graph.create(x, y, edge_index, directed=self.directed)
        if is_inductive:
            splits = replace(splits, earlier=_snapshots(graph, train, val))
        return graph, splits

    def _table(self, archive: ZipFile, name: str, **options: Any) -> "pd.DataFrame":
        import pandas as pd

        with archive.open(f"{self.stem}/{name}.csv") as file:
            return pd.read_csv(file, **options)

    def _features(self, archive: ZipFile, info: dict[str, Any], fitted_on: np.ndarray) -> Features:
        """Return the numbers, the fractions and the categories. The table is held once, in blocks of rows."""
        import pandas as pd

        fractions, categories = info["fraction_features_names"], info["categorical_features_names"]
        names = [name for name in info["numerical_features_names"] if name not in fractions] + fractions + categories
        with archive.open(f"{self.stem}/features.csv") as file:
            tables = pd.read_csv(file, usecols=names, chunksize=BLOCK_CELLS // len(names))
            blocks = [table[names].to_numpy(np.float32).T for table in tables]

        numbers: dict[int, Callable[[np.ndarray], np.ndarray]] = {}
        codes: dict[int, np.ndarray] = {}
        for place, name in enumerate(names):
            column = np.concatenate([block[place] for block in blocks])[fitted_on]
            if name in categories:
                codes[place] = encoded_categories(column)
            elif not np.isnan(column).all():
                numbers[place] = _fit_number(column, is_fraction=name in fractions)
        return _assembled(blocks, numbers, codes)


def _snapshots(graph: Graph, train: np.ndarray, val: np.ndarray) -> Earlier:
    """The masks include the unlabelled nodes of their time."""
    known = train | val
    earlier = Graph(graph.x[known], graph.y[known], graph.edges.among(known).edge_index, graph.directed)
    return Earlier(earlier, np.flatnonzero(known), trained_on=train[known])


def _fit_number(column: np.ndarray, is_fraction: bool) -> Callable[[np.ndarray], np.ndarray]:
    """Gaps take the most frequent value. Then a fraction stays as it is, and any other number is made normal."""
    from sklearn.preprocessing import QuantileTransformer

    column = np.sort(column)  # whose quantiles are then found many times faster
    values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    most_frequent = values[counts.argmax()]
    normal = QuantileTransformer(n_quantiles=min(QUANTILES, len(column)), output_distribution="normal", subsample=None)
    if not is_fraction:
        normal.fit(column[:, None])

    def prepare(part: np.ndarray) -> np.ndarray:
        filled = np.where(np.isnan(part), most_frequent, part)
        if is_fraction:
            return filled
        distinct, places = np.unique(filled, return_inverse=True)
        return normal.transform(distinct[:, None])[places, 0]

    return prepare


def _assembled(
    blocks: list[np.ndarray], numbers: dict[int, Callable[[np.ndarray], np.ndarray]], codes: dict[int, np.ndarray]
) -> Features:
    """Each block is dropped from the list once it is prepared."""
    width = len(numbers) + sum(map(len, codes.values()))
    is_sparse = len(numbers) + len(codes) <= SPARSE_DENSITY * width
    x = np.empty((0 if is_sparse else sum(block.shape[1] for block in blocks), width), dtype=np.float32)
    sparse_rows, start = [], 0
    while blocks:
        block = blocks.pop(0)
        prepared = np.array([prepare(block[place]) for place, prepare in numbers.items()], dtype=np.float32)
        parts = [prepared.reshape(-1, block.shape[1]).T, *(one_hot(block[at], known) for at, known in codes.items())]
        if is_sparse:
            sparse_rows.append(sp.hstack([sp.csr_array(part) for part in parts], format="csr"))
        else:
            np.concatenate([dense(part) for part in parts], axis=1, out=x[start : start + block.shape[1]])
        start += block.shape[1]
    return sp.vstack(sparse_rows) if is_sparse else x
