"""Geom-GCN, from Pei et al., "Geom-GCN: Geometric Graph Convolutional Networks"."""

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor, nn

from hetero_bench.bounds import Count, DropoutRate
from hetero_bench.data.relations import RELATIONS, Embedding
from hetero_bench.nn import Adjacency, Dropout, Linear, NodeFeatures, ReluDropout, SparseMatrix


class GeomGCN(nn.Module):
    """A relational GCN over nine kinds of edge: four directions in the graph, four in an embedding, and self-loops.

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
        hidden: Count,
        layers: Count,
        dropout: DropoutRate,
        input_dropout: bool,
    ) -> None:
        super().__init__()
        self.relations = embedding
        self.drop_input, self.relu_drop = Dropout(dropout if input_dropout else 0), ReluDropout(dropout)
        sides = zip(
            [in_channels, *[RELATIONS * hidden] * (layers - 1)], [*[hidden] * (layers - 1), out_channels], strict=True
        )
        self.layers = nn.ModuleList(
            nn.ModuleList(Linear(*side, bias=False).glorot() for _ in range(RELATIONS)) for side in sides
        )

    def forward(self, x: NodeFeatures, graph: Adjacency) -> Tensor:
        matrices = graph.derived(_by_relation)
        h, drop = x, self.drop_input
        for layer in self.layers:
            messages = [linear(drop(h), matrix) for linear, matrix in zip(layer, matrices, strict=True)]
            h, drop = torch.cat(messages, dim=-1), self.relu_drop
        return torch.stack(messages).mean(dim=0)


def _by_relation(graph: Adjacency) -> list[SparseMatrix]:
    read, reader, relation = graph.edges
    degree = np.bincount(reader, minlength=graph.num_nodes)
    scale = (degree > 0) / np.sqrt(np.maximum(degree, 1))
    weights, shape = scale[reader] * scale[read], (graph.num_nodes, graph.num_nodes)
    kinds = (relation == kind for kind in range(RELATIONS))
    return [graph.matrix(sp.csr_array((weights[own], (reader[own], read[own])), shape)) for own in kinds]
