"""Geom-GCN, from Pei et al., "Geom-GCN: Geometric Graph Convolutional Networks"."""

import numpy as np
import scipy.sparse as sp
from torch import Tensor, nn

from hetero_bench.base.bounds import Depth, DropoutRate, Width
from hetero_bench.data.relations import RELATIONS, Embedding
from hetero_bench.nn import Adjacency, Dropout, Linear, NodeFeatures, ReluDropout, SparseMatrix


class GeomGCN(nn.Module):
    """A GCN runs over nine kinds of edge: four directions in the graph, four in an embedding, and self-loops.

        m_r(v) = Σ_{u -> v of kind r} drop(h_u) W_r / sqrt(d_u d_v)       d counts edges of every kind
        hidden layers: ReLU(m_1 ‖ … ‖ m_9);   logits: the mean of m_1 … m_9

    `hidden` is the width of each m_r. Setting `relations` asks the trainer for the typed graph of that embedding.
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        *,
        embedding: Embedding,
        hidden: Width,
        layers: Depth,
        dropout: DropoutRate,
        input_dropout: bool,
    ) -> None:
        super().__init__()
        self.relations = embedding
        self.drop_input, self.relu_drop = Dropout(dropout if input_dropout else 0), ReluDropout(dropout)
        inputs, outputs = [in_channels, *[RELATIONS * hidden] * (layers - 1)], [*[hidden] * (layers - 1), out_channels]
        # A layer's nine matrices lie side by side. The gain gives each the spread that it would have on its own.
        self.layers = nn.ModuleList(
            Linear(i, RELATIONS * o, bias=False).glorot(((i + RELATIONS * o) / (i + o)) ** 0.5)
            for i, o in zip(inputs, outputs, strict=True)
        )

    def forward(self, x: NodeFeatures, graph: Adjacency) -> Tensor:
        by_node_and_relation = (graph.num_nodes, RELATIONS)
        h = self.drop_input(x)
        for layer in self.layers:
            projected = layer(h).unflatten(-1, (RELATIONS, -1)).flatten(-3, -2)
            messages = (graph.derived(_typed_matrix) @ projected).unflatten(-2, by_node_and_relation)
            h = messages.mean(dim=-2) if layer is self.layers[-1] else self.relu_drop(messages.flatten(-2))
        return h


def _typed_matrix(graph: Adjacency) -> SparseMatrix:
    """It has a row and a column for each pair of a node and a relation."""
    read, reader, relation = graph.edges
    degree = np.bincount(reader, minlength=graph.num_nodes)
    scale, size = (degree > 0) / np.sqrt(np.maximum(degree, 1)), RELATIONS * graph.num_nodes
    places = RELATIONS * reader + relation, RELATIONS * read + relation
    return graph.matrix(sp.csr_array((scale[reader] * scale[read], places), shape=(size, size)))
