"""SGC, from Wu et al., "Simplifying Graph Convolutional Networks"."""

from torch import Tensor, nn

from hetero_bench.base.bounds import Depth, DropoutRate
from hetero_bench.nn import Adjacency, Dropout, Linear, NodeFeatures


class SGC(nn.Module):
    """logits = Linear(Â^K drop(X)), for K = `hops`. The projection comes first, which keeps a sparse X sparse."""

    def __init__(self, in_channels: int, out_channels: int, *, hops: Depth, dropout: DropoutRate) -> None:
        super().__init__()
        self.hops = self.batch_hops = hops
        self.drop, self.linear = Dropout(dropout), Linear(in_channels, out_channels)

    def forward(self, x: NodeFeatures, graph: Adjacency) -> Tensor:
        h = self.linear.project(self.drop(x))
        for _ in range(self.hops - 1):
            h = graph.symmetric @ h
        return graph.symmetric.times(h, self.linear.bias)
