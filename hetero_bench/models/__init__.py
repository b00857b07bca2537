"""The models. A model's keyword arguments are its `model.*` keys, checked against their annotations.

A model is built with the numbers of features and classes, and called as `model(x, graph)` for logits.
It may leave tensors in `self.readings`; the trainer keeps those of the best epoch.
One whose nodes have no bearing on each other sets `ignores_graph`, and runs only on those that are scored.
"""

from hetero_bench.models.cagnn import CAGNN
from hetero_bench.models.plain import GAT, GCN, GIN, MLP, SAGE

__all__ = ["CAGNN", "GAT", "GCN", "GIN", "MLP", "SAGE"]
