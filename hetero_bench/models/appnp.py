"""APPNP, from Gasteiger, Bojchevski and Günnemann, "Predict then Propagate"."""

from torch import Tensor, nn

from hetero_bench.base.bounds import Depth, DropoutRate, Share, Width
from hetero_bench.models.plain import MLP
from hetero_bench.nn import Adjacency, NodeFeatures


class APPNP(nn.Module):
    """H = MLP(X);   Z = H, and then `hops` times Z = (1 - α) Â Z + α H;   logits = Z."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        *,
        hidden: Width,
        layers: Depth,
        dropout: DropoutRate,
        input_dropout: bool,
        hops: Depth,
        alpha: Share,
    ) -> None:
        super().__init__()
        self.hops = self.batch_hops = hops
        self.alpha = alpha
        self.mlp = MLP(
            in_channels, out_channels, hidden=hidden, layers=layers, dropout=dropout, input_dropout=input_dropout
        )

    def forward(self, x: NodeFeatures, graph: Adjacency) -> Tensor:
        z = h = self.mlp(x, None)
        for _ in range(self.hops):
            z = (graph.symmetric @ z).lerp(h, self.alpha)
        return z
