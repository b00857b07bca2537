"""Dir-GNN, from Rossi et al., "Edge Directionality Improves Learning on Heterophilic Graphs"."""

import torch
from torch import Tensor, nn

from hetero_bench.base.bounds import Depth, DropoutRate, Share, Width
from hetero_bench.nn import Adjacency, Dropout, Linear, NodeFeatures, SparseMatrix, make_norm
from hetero_bench.nn.batch import Batch


class DirGNN(nn.Module):
    """It weighs apart whom a node reads (S, normalised by the degrees at both ends) and who reads it (Sᵀ).

    each layer:   H = Norm(drop(ReLU(α Linear(S H) + (1 - α) Linear(Sᵀ H))))
    logits = Linear(the element-wise maximum of all layers' H)
    """

    def __init__(
        self, in_channels: int, out_channels: int, *, hidden: Width, layers: Depth, dropout: DropoutRate, alpha: Share
    ) -> None:
        super().__init__()
        self.alpha = alpha
        self.batch_hops = layers
        self.reads_both_ways = alpha < 1
        weights = {"along": alpha, "against": 1 - alpha}
        directions = [name for name, weight in weights.items() if weight > 0]
        self.layers = nn.ModuleList(
            nn.ModuleDict({name: Linear(width, hidden) for name in directions})
            for width in [in_channels, *[hidden] * (layers - 1)]
        )
        self.drop, self.norm, self.decoder = Dropout(dropout), make_norm("l2", hidden), Linear(hidden, out_channels)

    def forward(self, x: NodeFeatures, graph: Adjacency) -> Tensor:
        h = x
        states = []
        for layer in self.layers:
            parts = [linear(h, graph.derived(MATRICES[name])) for name, linear in layer.named_children()]
            mixed = parts[0] if len(parts) == 1 else parts[0].lerp(parts[1], 1 - self.alpha)
            h = state = self.norm(self.drop(mixed.relu()))
            states.append(state)
        return self.decoder(torch.stack(states).amax(dim=0))


def _along(graph: Adjacency) -> SparseMatrix:
    reads, is_read = graph.at_reader(graph.degree), graph.at_read(graph.by_node(graph.column_sums))
    if graph.weights is None:
        return graph.scaled((reads * is_read).rsqrt())
    return graph.scaled(reads.rsqrt() * is_read.rsqrt())  # whose product could leave the range of float32


def _against(graph: Adjacency) -> SparseMatrix:
    return _along(graph.reversed) if isinstance(graph, Batch) else graph.derived(_along).transposed


MATRICES = {"along": _along, "against": _against}
