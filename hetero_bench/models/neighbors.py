"""These fitted models learn from who a node's neighbours are, and read no features."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from hetero_bench.base.bounds import Count, Positive
from hetero_bench.data.edges import Edges
from hetero_bench.data.graph import Features, Size
from hetero_bench.models.fitted import SMOOTHING, Fitted, State, reads_of, regression


class LINK(Fitted):
    """Logistic regression on a node's row of the adjacency (Zheleva and Getoor, 2009).

    With a `rank`, the row is projected on that many singular vectors. A new node's row has the same columns.
    """

    per_node = ("scale", "rows")

    def __init__(self, in_channels: int, out_channels: int, *, c: Positive, rank: Count | None = None) -> None:
        super().__init__(in_channels, out_channels)
        self.c, self.rank = c, rank

    def fit(
        self, x: Features, edges: Edges, known: np.ndarray, weights: np.ndarray | None, seed: int, summaries: int = 0
    ) -> State:
        from sklearn.utils.extmath import randomized_svd

        links = reads_of(edges, len(known))
        state = {"scale": np.maximum((links > 0).sum(axis=0), 1) ** -0.25}  # a hub says less of its neighbours
        if self.rank:
            vectors = randomized_svd(_unit_rows(links, state), self.rank, n_iter=4, random_state=seed)[2]
            state["rows"] = vectors.T.astype(np.float32)
        matrix, bias = regression(self._inputs(state, links), known, weights, self.c, self.classes)
        return state | {"matrix" if self.rank else "rows": matrix.astype(np.float32), "bias": bias}

    def logits(self, state: State, x: Features, edges: Edges, known: np.ndarray) -> np.ndarray:
        inputs = self._inputs(state, reads_of(edges, len(known)))
        return inputs @ state["matrix" if self.rank else "rows"] + state["bias"]

    def working_bytes(self, size: Size) -> tuple[int, int]:
        """L-BFGS keeps some thirty copies of the weights, and the SVD a few of its vectors."""
        numbers = size.nodes * (6 * self.rank if self.rank else 30 * size.classes) + 6 * size.edges
        return 4 * numbers, 8 * numbers

    def _inputs(self, state: State, links: sp.csr_array) -> Features:
        rows = _unit_rows(links, state)
        return _normalized(rows @ state["rows"], "l2") if self.rank else rows


class NeighborVote(Fitted):
    """Each neighbour votes for its label, by its edge's weight. The nodes two steps away share one more vote."""

    reads_labels = True

    def fit(
        self, x: Features, edges: Edges, known: np.ndarray, weights: np.ndarray | None, seed: int, summaries: int = 0
    ) -> State:
        sizes, weighted = (np.bincount(known[known >= 0], each, self.classes) + SMOOTHING for each in (None, weights))
        return {"prior": sizes / sizes.sum(), "worth": weighted / sizes}

    def logits(self, state: State, x: Features, edges: Edges, known: np.ndarray) -> np.ndarray:
        steps = _normalized(reads_of(edges, len(known)), "l1")
        labels = (known[:, None] == np.arange(self.classes)).astype(float)
        near = steps @ labels
        returning = steps.multiply(steps.T).sum(axis=1)[:, None] * labels  # which would show a node its own label
        far = _normalized(steps @ near - returning + SMOOTHING * state["prior"], "l1")
        return np.log((np.diff(steps.indptr)[:, None] * near + far) * state["worth"])


def _unit_rows(links: sp.csr_array, state: State) -> sp.csr_array:
    return _normalized(links.sqrt() @ sp.diags_array(state["scale"]), "l2")


def _normalized(rows: Any, norm: str) -> Any:
    from sklearn.preprocessing import normalize

    return normalize(rows, norm)
