from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from hetero_bench.base.bounds import Count
from hetero_bench.data.splits import PARTS, Splits

EDGE_TOLERANCE = 1e-4  # publications differ in how they count self-loops and repeated edges


@dataclass(frozen=True, kw_only=True)
class PublishedSize:
    """This checks a graph that has no pin. It counts an undirected edge once, and a file may list it both ways."""

    published_nodes: Count | None = None
    published_edges: Count | None = None

    def check_nodes(self, nodes: int) -> None:
        if self.published_nodes not in (None, nodes):
            raise ValueError(f"it has {nodes:,} nodes, and dataset.published_nodes={self.published_nodes}")

    def check_edges(self, edge_index: np.ndarray, nodes: int) -> None:
        if len(edge_index) != 2 or edge_index.min() < 0 or edge_index.max() >= nodes:
            raise ValueError(f"its edges are not pairs of its {nodes:,} nodes")
        listed, published = edge_index.shape[1], self.published_edges
        if published and not np.isclose(listed, [published, 2 * published], rtol=EDGE_TOLERANCE).any():
            raise ValueError(f"it has {listed:,} edges, and dataset.published_edges={published}")


def official_splits(name: str, splits: Sequence[Sequence[np.ndarray]], labels: np.ndarray) -> Splits:
    """Each split's three parts are node numbers or masks. Their unlabelled nodes are left out."""
    masks = np.zeros((len(PARTS), len(splits), len(labels)), dtype=bool)
    for index, parts in enumerate(splits):
        for mask, nodes in zip(masks[:, index], parts, strict=True):
            mask[nodes] = True
    return Splits.from_masks(name, *(masks & (labels >= 0)))


def encoded_categories(codes: np.ndarray) -> np.ndarray:
    """Return those that get a column. Of two, the second's says all."""
    categories = np.unique(codes)
    return categories[1:] if len(categories) == 2 else categories


def one_hot(codes: np.ndarray, categories: np.ndarray) -> sp.csr_array:
    """A code that is not among the sorted `categories` gets a row of zeros."""
    nodes = np.flatnonzero(np.isin(codes, categories))
    places = nodes, np.searchsorted(categories, codes[nodes])
    return sp.csr_array((np.ones(len(nodes), dtype=np.float32), places), shape=(len(codes), len(categories)))
