"""The loops that people write by hand with PyG, for the same mathematics as ours.

*Usual*: dense features, `edge_index`, PyG's layers and plain Adam. *Expert*: a CSR adjacency and fused Adam.
*Compiled*: the usual model under `torch.compile`, which takes no CSR tensor, with fused Adam.
"""

import warnings
from itertools import pairwise
from typing import Any, Literal

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch_geometric.nn import GATConv, GCNConv, SAGEConv
from torch_geometric.utils import to_torch_csr_tensor

from hetero_bench.data.graph import dense
from hetero_bench.models.custom import Custom
from hetero_bench.training.task import Task

Peer = Literal["usual", "expert", "compiled"]

warnings.filterwarnings("ignore", "Sparse (CSR|invariant)")


class Plain(nn.Module):
    def __init__(self, kind: str, widths: list[int], dropout: float) -> None:
        super().__init__()
        layer = {
            "MLP": nn.Linear,
            "GCN": lambda *sides: GCNConv(*sides, add_self_loops=False, cached=True),
            "SAGE": SAGEConv,
        }[kind]
        self.layers, self.drop = nn.ModuleList(layer(*sides) for sides in pairwise(widths)), nn.Dropout(dropout)

    def forward(self, h: Tensor, graph: Tensor) -> Tensor:
        for depth, layer in enumerate(self.layers):
            h = self.drop(h.relu() if depth else h)
            h = layer(h) if isinstance(layer, nn.Linear) else layer(h, graph)
        return h


class CAGNN(nn.Module):
    def __init__(self, conv: str, widths: list[int], dropout: float) -> None:
        super().__init__()
        features, *hidden, classes = widths
        self.encoder, self.decoder = nn.Linear(features, hidden[0]), nn.Linear(hidden[0], classes)
        self.convs = nn.ModuleList(
            GATConv(w, w, add_self_loops=False) if conv == "gat" else SAGEConv(w, w, root_weight=False) for w in hidden
        )
        self.activation = nn.ELU() if conv == "gat" else nn.Identity()
        self.gate, self.drop = nn.Linear(2 * hidden[0], 1), nn.Dropout(dropout)

    def forward(self, x: Tensor, graph: Tensor) -> Tensor:
        s = h = F.normalize(self.encoder(self.drop(x)).relu())
        for conv in self.convs:
            h = self.activation(conv(self.drop(h), graph))
            alpha = self.gate(torch.cat([s, h], dim=1)).sigmoid()
            s, h = F.normalize((1 - alpha) * s + alpha * h), F.normalize(h)
        return self.decoder(self.drop(s))


class PygLoop:
    """One replicate, on the task's first split."""

    def __init__(self, task: Task, peer: Peer, device: str = "cpu") -> None:
        self.x = torch.as_tensor(dense(task.x), device=device)
        self.graph = torch.as_tensor(task.edge_index, device=device)
        if peer == "expert":
            self.graph = to_torch_csr_tensor(self.graph.flip(0), size=len(self.x))
        self.train, self.val = (
            (torch.as_tensor(part.nodes, device=device), torch.as_tensor(part.labels, device=device))
            for part in (task.train[0], task.val[0])
        )
        self.model = _peer_of(task.model, self.x.shape[1], task.num_classes).to(device)
        rates = {"lr": task.settings.lr, "weight_decay": task.settings.weight_decay}
        self.optimizer = torch.optim.Adam(self.model.parameters(), **rates, fused=None if peer == "usual" else True)
        if peer == "compiled":
            self.model(self.x, self.graph)  # which fills GCNConv's cache
            self.model.compile()
        self.best = 0.0

    def epoch(self) -> None:
        self.optimizer.zero_grad()
        nodes, labels = self.train
        F.cross_entropy(self.model.train()(self.x, self.graph)[nodes], labels).backward()
        self.optimizer.step()
        with torch.no_grad():
            nodes, labels = self.val
            predicted = self.model.eval()(self.x, self.graph)[nodes].argmax(dim=1)
            self.best = max(self.best, (predicted == labels).float().mean().item())


def _peer_of(ours: Any, features: int, classes: int) -> nn.Module:
    if ours.func is Custom:
        return ours(features, classes).foreign.module
    hidden, layers, dropout = (ours.keywords[key] for key in ("hidden", "layers", "dropout"))
    if "conv" in ours.keywords:
        return CAGNN(ours.keywords["conv"], [features, *[hidden] * layers, classes], dropout)
    return Plain(ours.func.__name__, [features, *[hidden] * (layers - 1), classes], dropout)
