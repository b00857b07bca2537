"""Geom-GCN's typed graphs are arrays of shape (3, edges) that hold a source, a target and one of nine relations.

Relations 0 to 3 are the graph's own edges, by the quadrant in which the source lies from the target in a plane
embedding. Relations 4 to 7 join nodes that are near in that plane. Relation 8 is the self-loop.
"""

import io
from dataclasses import replace
from typing import Literal

import numpy as np
import scipy.sparse as sp

from hetero_bench.base.errors import UserError
from hetero_bench.data import edges
from hetero_bench.data.graph import Graph
from hetero_bench.data.transforms import GraphSettings

Embedding = Literal["isomap", "poincare", "struc2vec"]

RELATIONS, LATENT, LOOP = 9, 4, 8
UPSTREAM_NAMES: dict[Embedding, str] = {"isomap": "MDS", "poincare": "poincare", "struc2vec": "struc2vec"}
LANDMARKS = 100


def file_name(graph: str, embedding: Embedding) -> str:
    source, _, stem = graph.partition("/")
    return f"{source}/structural_neighborhood/outf_nodes_space_relation_{stem}_{UPSTREAM_NAMES[embedding]}.txt"


def parse(content: bytes) -> np.ndarray:
    """After a header, each line is `source,target`, a space and a quadrant."""
    text = content.partition(b"\n")[2].replace(b",", b"\t").replace(b"latent_space", b"1").replace(b"graph", b"0")
    source, target, latent, quadrant = np.loadtxt(io.BytesIO(text), dtype=np.int64, ndmin=2).T
    return np.stack([source, target, LATENT * latent + quadrant])


def typed_graph(graph: Graph, settings: GraphSettings, embedding: Embedding, stored: np.ndarray | None) -> np.ndarray:
    if stored is not None:
        return messages(stored, graph.num_nodes, settings)
    if embedding != "isomap":
        raise UserError(
            f"Geom-GCN's {embedding} neighbourhoods exist only as its authors' files, for the papers' graphs without "
            "graph.noise; no code for them was published. Use model=geom_gcn_i, which builds its own on any graph."
        )
    reads = edges.messages(graph.edge_index, graph.num_nodes, settings.neighbors, self_loops=False)
    return messages(from_isomap(reads, graph.num_nodes), graph.num_nodes, replace(settings, neighbors="in"))


def messages(typed: np.ndarray, num_nodes: int, settings: GraphSettings) -> np.ndarray:
    """Do what `edges.messages` does for plain edges. Of a pair that is listed twice, the last relation counts."""
    typed = edges.without_loops(typed)
    reverse = typed[[1, 0, 2]]
    parts = {"in": [typed], "out": [reverse], "both": [reverse, typed]}[settings.neighbors]
    if settings.self_loops:
        parts.append(np.stack([np.arange(num_nodes), np.arange(num_nodes), np.full(num_nodes, LOOP)]))
    backwards = np.concatenate(parts, axis=1)[:, ::-1]
    return backwards[:, np.unique(backwards[0] * num_nodes + backwards[1], return_index=True)[1]]


def from_isomap(edge_index: np.ndarray, num_nodes: int) -> np.ndarray:
    """Each node also reads its nearest ones in the plane, as many as the graph's mean degree.

    The authors use one radius for all nodes. Where many nodes share a place, as a hub's leaves do, even the
    smallest radius would join them all, in quadratic time and memory.
    """
    from scipy.spatial import KDTree

    places = landmark_isomap(edge_index, num_nodes)
    count = min(num_nodes - 1, max(1, round(edges.without_loops(edge_index).shape[1] / num_nodes)))
    nearest = KDTree(places).query(places, count + 1)[1].reshape(num_nodes, -1)
    itself_last = np.argsort(nearest == np.arange(num_nodes)[:, None], stable=True)
    others = np.take_along_axis(nearest, itself_last[:, :count], 1)
    latent = np.stack([others.ravel(), np.arange(num_nodes).repeat(count)])

    def typed(pairs: np.ndarray, first: int) -> np.ndarray:
        return np.vstack([pairs, first + (places[pairs[0]] > places[pairs[1]]) @ np.array([1, 2])])

    return np.concatenate([typed(latent, LATENT), typed(edge_index, 0)], axis=1)  # a pair in both keeps the graph's


def landmark_isomap(edge_index: np.ndarray, num_nodes: int) -> np.ndarray:
    """Find places in a plane whose distances follow the shortest paths to random nodes (de Silva and Tenenbaum)."""
    from scipy.sparse.csgraph import shortest_path

    random = np.random.default_rng(0)
    landmarks = random.permutation(num_nodes)[:LANDMARKS]
    graph = sp.csr_matrix((np.ones(edge_index.shape[1]), tuple(edge_index)), shape=(num_nodes, num_nodes))
    squares = shortest_path(graph, method="D", directed=False, unweighted=True, indices=landmarks)
    squares[np.isinf(squares)] = squares.max(where=np.isfinite(squares), initial=0) + 1  # other components lie beyond
    squares **= 2
    among, centering = squares[:, landmarks], np.eye(len(landmarks)) - 1 / len(landmarks)
    spreads, axes = (part[..., -2:] for part in np.linalg.eigh(-centering @ among @ centering / 2))
    axes = axes * np.sign(axes[np.abs(axes).argmax(axis=0), [0, 1]])  # an eigenvector's sign is arbitrary
    scales = (spreads > 1e-9) / np.sqrt(np.maximum(spreads, 1e-9))
    places = (among.mean(axis=1) - squares.T) @ (axes * scales) / 2
    return places + 1e-6 * random.standard_normal(places.shape)  # equal places would make a k-d tree quadratic
