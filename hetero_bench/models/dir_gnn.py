"""Dir-GNN, from Rossi et al., "Edge Directionality Improves Learning on Heterophilic Graphs"."""

import torch
from torch import Tensor, nn

from hetero_bench.bounds import Count, DropoutRate, Share
from hetero_bench.nn import Adjacency, Dropout, Linear, NodeFeatures, SparseMatrix, make_norm


class DirGNN(nn.Module):
    """Separate weights for whom a node reads (S, normalised by the degrees at both ends) and who reads it (Sᵀ).

    each layer:   H = Norm(drop(ReLU(α Linear(S H) + (1 - α) Linear(Sᵀ H))))
    logits = Linear(the element-wise maximum of all layers' H)
    """

    def __init__(
        self, in_channels: int, out_channels: int, *, hidden: Count, layers: Count, dropout: DropoutRate, alpha: Share
    ) -> None:
        super().__init__()
        self.shares = {name: share for name, share in (("along", alpha), ("against", 1 - alpha)) if share > 0}
        self.layers = nn.ModuleList(
            nn.ModuleDict({name: Linear(width, hidden) for name in self.shares})
            for width in [in_channels, *[hidden] * (layers - 1)]
        )
        self.drop, self.norm, self.decoder = Dropout(dropout), make_norm("l2", hidden), Linear(hidden, out_channels)

    def forward(self, x: NodeFeatures, graph: Adjacency) -> Tensor:
        matrices, states = graph.derived(_directions), [x]
        for layer in self.layers:
            parts = [linear(states[-1], matrices[name]) for name, linear in layer.named_children()]
            mixed = torch.lerp(*parts, self.shares["against"]) if len(parts) == 2 else parts[0]
            states.append(self.norm(self.drop(mixed.relu())))
        return self.decoder(torch.stack(states[1:]).amax(dim=0))


def _directions(graph: Adjacency) -> dict[str, SparseMatrix]:
    readers = graph.sum.transposed.pattern.offsets.diff()
    along = graph.sum.with_values((graph.at_reader(graph.degree) * graph.at_read(readers)).rsqrt())
    return {"along": along, "against": along.transposed}
