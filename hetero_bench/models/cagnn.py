"""CAGNN, from Chen et al., "Exploiting Neighbor Effect: Conv-Agnostic GNNs Framework for Graphs with Heterophily"."""

from typing import Any, Literal

import torch
from torch import Tensor, nn

from hetero_bench.base.bounds import Depth, DropoutRate, Width
from hetero_bench.base.errors import UserError, suggest
from hetero_bench.nn import (
    Adjacency,
    Aggregation,
    Dropout,
    GATConv,
    Gate,
    GCNConv,
    GINConv,
    Linear,
    MeanGINConv,
    NodeFeatures,
    NormName,
    SAGEConv,
    make_norm,
)
from hetero_bench.nn.foreign import foreign_conv

OWN_CONVS = ("gcn", "gat", "gin", "sage")
MixerName = Literal["gate", "add", "concat", "global"]


class CAGNN(nn.Module):
    """It has two streams: H (`neighbor_state`) travels the graph, and S (`state`) takes what each node wants of it.

        S = H = Norm(ReLU(Linear(drop(X))))
        each layer:   H' = Conv(drop(H))
                      α  = sigmoid(Linear([S ‖ H']))
                      S  = Norm((1 - α) S + α H');   H = Norm(H')
        logits = Linear(drop(S))

    That is `variant="code"`, which the authors ran. `variant="paper"` is their equations 7 to 11 and
    Table 1: no ReLU in the encoder, H' normalised before it is mixed, and the printed convolutions.
    `conv` is one of `OWN_CONVS`, or the full name of a PyG convolution that takes `conv_args`.
    `readings["alpha"]` holds the last pass's α, of shape (..., layers, nodes).
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        *,
        conv: str,
        conv_args: dict[str, Any],
        hidden: Width,
        layers: Depth,
        dropout: DropoutRate,
        input_dropout: bool,
        mixer: MixerName,
        norm: NormName,
        variant: Literal["code", "paper"],
        aggregation: Literal["auto"] | Aggregation,
    ) -> None:
        super().__init__()
        if aggregation != "auto" and conv != "gcn":
            raise UserError(f"model.aggregation sets GCN's weights; {conv} has none. Leave it at auto.")
        if "." not in conv and conv not in OWN_CONVS:
            remedy = suggest(conv, OWN_CONVS, "model.conv=")
            raise UserError(
                f"There is no convolution '{conv}'. {remedy} Or name one in full: torch_geometric.nn.ChebConv."
            )
        if conv_args and conv in OWN_CONVS:
            raise UserError(f"model.conv={conv} takes no conv_args. Remove them, or name a PyG convolution in full.")
        self.as_printed = variant == "paper"
        self.batch_hops = layers
        self.rounds_as_alone = type(self) is CAGNN and conv in OWN_CONVS and (mixer, norm) == ("gate", "l2")
        self.drop_input, self.drop = Dropout(dropout if input_dropout else 0), Dropout(dropout)
        self.encoder, self.encoder_norm = Linear(in_channels, hidden), make_norm(norm, hidden)
        self.encoder_activation = nn.Identity() if self.as_printed else nn.ReLU()
        self.convs = nn.ModuleList(
            _conv(conv, hidden, self.as_printed, aggregation)
            if conv in OWN_CONVS
            else foreign_conv(conv, hidden, conv_args)
            for _ in range(layers)
        )
        if self.as_printed:
            self.activation: nn.Module = nn.Identity() if conv == "gin" else nn.ReLU()
        else:
            self.activation = nn.ELU() if conv == "gat" else nn.Identity()
        self.neighbor_norms = nn.ModuleList(make_norm(norm, hidden) for _ in range(layers))
        if not self.as_printed:
            self.neighbor_norms[-1] = nn.Identity()  # nothing reads the last H
        self.mixers = _mixers(mixer, hidden, layers)
        concat = mixer == "concat"
        self.state_norms = nn.ModuleList(make_norm("none" if concat else norm, hidden) for _ in range(layers))
        self.decoder = Linear(hidden * (layers + 1 if concat else 1), out_channels)
        self.readings: dict[str, Tensor] = {}

    def forward(self, x: NodeFeatures, graph: Adjacency) -> Tensor:
        state = neighbor_state = self.encoder_norm(self.encoder_activation(self.encoder(self.drop_input(x))))
        gates = []
        for conv, neighbor_norm, mixer, state_norm in zip(
            self.convs, self.neighbor_norms, self.mixers, self.state_norms, strict=True
        ):
            message = self.activation(conv(self.drop(neighbor_state), graph))
            neighbor_state = neighbor_norm(message)
            mixed, gate = mixer(state, neighbor_state if self.as_printed else message)
            state = state_norm(mixed)
            gates.append(gate)
        if gates[0] is not None:
            self.readings["alpha"] = torch.cat([gate.detach().mT for gate in gates], dim=-2)
        return self.decoder(self.drop(state))


class GlobalGate(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.logit = nn.Parameter(torch.zeros(1, 1))

    def forward(self, state: Tensor, message: Tensor) -> tuple[Tensor, Tensor]:
        gate = self.logit.sigmoid()
        return torch.lerp(state, message, gate), gate.expand(*state.shape[:-1], 1)


class Add(nn.Module):
    def forward(self, state: Tensor, message: Tensor) -> tuple[Tensor, None]:
        return state + message, None


class Concat(nn.Module):
    def forward(self, state: Tensor, message: Tensor) -> tuple[Tensor, None]:
        return torch.cat([state, message], dim=-1), None


def _mixers(name: MixerName, width: int, layers: int) -> nn.ModuleList:
    if name == "gate":
        return nn.ModuleList([Gate(width)] * layers)  # one gate, shared by all layers
    mixer = {"global": GlobalGate, "add": Add, "concat": Concat}[name]
    return nn.ModuleList(mixer() for _ in range(layers))


def _conv(name: str, width: int, as_printed: bool, aggregation: Literal["auto"] | Aggregation) -> nn.Module:
    if name == "gcn":
        if aggregation == "auto":
            aggregation = "symmetric" if as_printed else "mean"
        return GCNConv(width, width, aggregation)
    if name == "gin":
        return GINConv(width, width, width) if as_printed else MeanGINConv(width, width)
    return GATConv(width, width) if name == "gat" else SAGEConv(width, width)
