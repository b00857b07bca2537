"""FAGCN, from Bo et al., "Beyond Low-frequency Information in Graph Convolutional Networks"."""

from torch import Tensor, nn

from hetero_bench.base.bounds import Depth, DropoutRate, NonNegative, Width
from hetero_bench.nn import Adjacency, Dropout, Linear, NodeFeatures, SparseMatrix

GAIN = 2**0.5


class FAGCN(nn.Module):
    """Each edge gets a weight from -1 to 1, so a node can move away from a neighbour as well as towards it.

    h = h0 = drop(ReLU(Linear(drop(X))))
    each layer:   a_ij = tanh(g · [h_i ‖ h_j] + b);   h_i = ε h0_i + Σ_j drop(a_ij / sqrt(d_i d_j)) h_j
    logits = Linear(h)
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        *,
        hidden: Width,
        layers: Depth,
        dropout: DropoutRate,
        input_dropout: bool,
        epsilon: NonNegative,
    ) -> None:
        super().__init__()
        self.epsilon = epsilon
        self.batch_hops = layers
        self.drop_input, self.drop = Dropout(dropout if input_dropout else 0), Dropout(dropout)
        self.encoder = Linear(in_channels, hidden).glorot(GAIN, normal=True)
        self.decoder = Linear(hidden, out_channels).glorot(GAIN, normal=True)
        # The halves of g, for i and for j. Drawn side by side, they need a smaller gain to spread as one long g.
        self.gates = nn.ModuleList(Linear(hidden, 2).glorot(normal=True) for _ in range(layers))

    def forward(self, x: NodeFeatures, graph: Adjacency) -> Tensor:
        h = first = self.drop(self.encoder(self.drop_input(x)).relu())
        normalized = graph.derived(_normalized).values
        for gate in self.gates:
            as_reader, as_read = gate(h).mT.contiguous().unbind(-2)
            weights = (graph.at_reader(as_reader) + graph.at_read(as_read)).tanh() * normalized
            h = self.epsilon * first + self.drop.entries(graph.sum.with_values(weights)) @ h
        return self.decoder(h)


def _normalized(graph: Adjacency) -> SparseMatrix:
    """As in the authors' code, a node that reads nobody counts as having degree 1."""
    scale = graph.degree.where(graph.degree > 0, 1).rsqrt()
    return graph.scaled(graph.at_reader(scale) * graph.at_read(scale))
