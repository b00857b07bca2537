"""These models are fitted in one step: logistic regression, extremely randomised trees, and those of neighbors.py.

`fit` returns plain arrays, and `logits` computes from those alone, so that saving needs no pickle. In all, `known`
has the labels that the model may see, and -1 on every other node. The last `summaries` features sum up a node's edges.
"""

import warnings
from collections.abc import Iterable, Iterator
from typing import Annotated, Any

import numpy as np
import scipy.sparse as sp
from scipy.linalg import block_diag
from torch import nn

from hetero_bench.base.bounds import Count, Positive, whole
from hetero_bench.data.edges import Edges
from hetero_bench.data.graph import Features, Size, dense

State = dict[str, np.ndarray]

NEVER = -30.0  # the logit of a class that no training node has
WIDEST, COMPONENTS = 64, 32  # wider features are replaced by this many singular vectors
SMOOTHING = 1e-3  # so that a class for which no tree votes is unlikely, and not impossible
# scikit-learn keeps every class's share in every node of a tree, so a large forest is grown in batches of this size.
BATCH_BYTES = 256 << 20
FEW_CLASSES = 8  # with more, most of a leaf's shares are zero, and they are kept as a sparse matrix


class Fitted(nn.Module):
    is_fitted = True
    per_node: tuple[str, ...] = ()  # the arrays of its state that have a row for each node

    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__()
        self.classes = out_channels

    def carried_over(self, state: State, places: np.ndarray) -> State:
        """Return the state for a graph whose nodes had these places in the fit's. A new node, at -1, gets zeros."""
        padded = {name: np.insert(state[name], len(state[name]), 0, axis=0) for name in self.per_node}
        return state | {name: rows[places] for name, rows in padded.items()}


class LogisticRegression(Fitted):
    """It reads a node's own features, with scikit-learn's L2 penalty: the larger `c`, the weaker."""

    ignores_graph = True

    def __init__(self, in_channels: int, out_channels: int, *, c: Positive) -> None:
        super().__init__(in_channels, out_channels)
        self.c = c

    def fit(
        self, x: Features, edges: Edges, known: np.ndarray, weights: np.ndarray | None, seed: int, summaries: int = 0
    ) -> State:
        matrix, bias = regression(x, known, weights, self.c, self.classes)
        return {"matrix": matrix, "bias": bias}

    def logits(self, state: State, x: Features, edges: Edges, known: np.ndarray) -> np.ndarray:
        return x @ state["matrix"] + state["bias"]


class Trees(Fitted):
    """It reads the features and, each way, the degree and the mean features and labels one and two hops away."""

    reads_labels = True

    def __init__(
        self, in_channels: int, out_channels: int, *, trees: Annotated[int, whole(1, 10_000)], leaf: Count
    ) -> None:
        super().__init__(in_channels, out_channels)
        self.trees, self.leaf = trees, leaf

    def fit(
        self, x: Features, edges: Edges, known: np.ndarray, weights: np.ndarray | None, seed: int, summaries: int = 0
    ) -> State:
        reads = reads_of(Edges(edges.edge_index), len(known))
        state = {"is_directed": np.array((reads != reads.T).nnz > 0)}
        own = x.shape[1] - summaries
        if own > WIDEST:
            state["components"] = block_diag(_components(x[:, :own]), np.eye(summaries, dtype=np.float32))
        nodes = np.flatnonzero(known >= 0)
        forests = self._grow(self.table(state, x, edges, known)[nodes], known[nodes], weights, seed)
        return state | as_arrays(forests, self.classes)

    def _grow(self, table: np.ndarray, labels: np.ndarray, weights: np.ndarray | None, seed: int) -> Iterator[Any]:
        """The batches draw their trees' seeds from one stream, so together they are the forest of that seed."""
        from sklearn.ensemble import ExtraTreesClassifier

        random = np.random.RandomState(seed)
        batch = max(1, BATCH_BYTES // self._tree_bytes(len(table)))
        for start in range(0, self.trees, batch):
            count = min(batch, self.trees - start)
            forest = ExtraTreesClassifier(count, min_samples_leaf=self.leaf, random_state=random)
            yield forest.fit(table, labels, weights)

    def _tree_bytes(self, rows: int) -> int:
        forks_and_leaves = 2 * rows // self.leaf + 1
        return forks_and_leaves * (64 + 8 * self.classes)

    def working_bytes(self, size: Size) -> tuple[int, int]:
        """The table is needed in any case. The forest's size depends on the labels, and is taken at its largest."""
        width = size.features if size.features <= WIDEST else COMPONENTS
        table = size.nodes * (16 * width + 44 * size.classes)  # of an undirected graph, while it is put together
        batch = min(BATCH_BYTES, self.trees * self._tree_bytes(size.nodes)) + 2 * self._tree_bytes(size.nodes)
        arrays = self.trees * size.nodes * (8 + 48 // self.leaf)
        return table, 2 * table + 2 * batch + 2 * arrays

    def logits(self, state: State, x: Features, edges: Edges, known: np.ndarray) -> np.ndarray:
        return np.log(votes(state, self.table(state, x, edges, known), self.classes) + SMOOTHING)

    def table(self, state: State, x: Features, edges: Edges, known: np.ndarray) -> np.ndarray:
        own = x @ state["components"] if "components" in state else dense(x)
        labels = (known[:, None] == np.arange(self.classes)).astype(float)
        reads = reads_of(Edges(edges.edge_index), len(known))
        columns = [own]
        for links in [reads, sp.csr_array(reads.T)] if state["is_directed"] else [reads.maximum(reads.T)]:
            degree = links.sum(axis=1)[:, None]
            near = links @ own / np.maximum(degree, 1)
            # A path that returns to its start would show a training node its own label.
            returning = links.multiply(links.T).sum(axis=1)[:, None] * labels
            heard = links @ labels
            columns += [degree, near, links @ near / np.maximum(degree, 1), _shares(heard)]
            columns.append(_shares(links @ heard - returning))
        return np.hstack(columns, dtype=np.float32)


def regression(
    x: Features, known: np.ndarray, weights: np.ndarray | None, c: float, classes: int
) -> tuple[np.ndarray, np.ndarray]:
    from sklearn import linear_model
    from sklearn.exceptions import ConvergenceWarning

    nodes, seen = np.flatnonzero(known >= 0), np.unique(known[known >= 0])
    matrix, bias = np.zeros((x.shape[1], classes)), np.full(classes, NEVER)
    bias[seen] = 0
    if len(seen) > 1:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            fitted = linear_model.LogisticRegression(C=c, max_iter=500).fit(x[nodes], known[nodes], weights)
        columns = seen[1:] if len(seen) == 2 else seen  # of two classes, it scores only the second
        matrix[:, columns], bias[columns] = fitted.coef_.T, fitted.intercept_
    return matrix, bias


def as_arrays(forests: Iterable[Any], classes: int) -> State:
    """Put all trees' nodes in one list. A leaf's `left` is -1, and its `right` is its row of the shares."""
    roots, lefts, rights, columns, thresholds, shares = [], [], [], [], [], []
    root = leaves = 0
    for forest in forests:
        for estimator in forest.estimators_:
            tree = estimator.tree_
            is_leaf = tree.children_left < 0
            roots.append(root)
            lefts.append(np.where(is_leaf, -1, root + tree.children_left).astype(np.int32))
            rights.append(np.where(is_leaf, leaves + is_leaf.cumsum() - 1, root + tree.children_right).astype(np.int32))
            columns.append(tree.feature.astype(np.int32))
            thresholds.append(tree.threshold.copy())  # a view would keep the whole tree alive
            of_leaves = np.zeros((tree.n_leaves, classes), dtype=np.float32)
            of_leaves[:, forest.classes_] = tree.value[is_leaf, 0]
            shares.append(of_leaves if classes <= FEW_CLASSES else sp.csr_array(of_leaves))
            root += tree.node_count
            leaves += tree.n_leaves
    state = {
        "roots": np.array(roots),
        "left": np.concatenate(lefts),
        "right": np.concatenate(rights),
        "column": np.concatenate(columns),
        "threshold": np.concatenate(thresholds),
    }
    if classes <= FEW_CLASSES:
        return state | {"shares": np.concatenate(shares)}
    matrix = sp.vstack(shares, format="csr")
    return state | {"share_values": matrix.data, "share_classes": matrix.indices, "share_offsets": matrix.indptr}


def votes(state: State, table: np.ndarray, classes: int) -> np.ndarray:
    left, right, column, threshold = (state[name] for name in ("left", "right", "column", "threshold"))
    shares = state.get("shares")
    if shares is None:
        offsets = state["share_offsets"]
        shares = sp.csr_array((state["share_values"], state["share_classes"], offsets), (len(offsets) - 1, classes))
    total = np.zeros((len(table), classes))
    for root in state["roots"]:
        places = np.full(len(table), root)
        rows = np.flatnonzero(left[places] >= 0)
        while len(rows):
            at = places[rows]
            places[rows] = reached = np.where(table[rows, column[at]] <= threshold[at], left[at], right[at])
            rows = rows[left[reached] >= 0]
        total += dense(shares[right[places]])
    return total / len(state["roots"])


def _components(x: Features) -> np.ndarray:
    """Singular vectors stand for words, categories and embeddings. A table's few measurements stay as they are."""
    from sklearn.utils.extmath import randomized_svd

    matrix = sp.csc_array(x)
    is_measurement = np.diff(matrix.indptr) > 0.9 * x.shape[0]
    if is_measurement.sum() > WIDEST // 2:
        is_measurement[:] = False
    kept = np.arange(x.shape[1])[:, None] == np.flatnonzero(is_measurement)
    others = x @ sp.diags_array((~is_measurement).astype(np.float32))
    return np.hstack([kept, randomized_svd(others, COMPONENTS, n_iter=4, random_state=0)[2].T], dtype=np.float32)


def reads_of(edges: Edges, nodes: int) -> sp.csr_array:
    """Row i has the weights of the other nodes that i reads."""
    (read, reader), weight, _ = edges.take(edges.edge_index[0] != edges.edge_index[1])
    values = np.ones(len(read)) if weight is None else weight.astype(float)
    return sp.csr_array((values, (reader, read)), shape=(nodes, nodes))


def _shares(counts: np.ndarray) -> np.ndarray:
    return counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
