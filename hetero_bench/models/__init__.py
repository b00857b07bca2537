"""The models. A model's keyword arguments are its `model.*` keys, checked against their annotations.

A model is built with the numbers of features and classes, and called as `model(x, graph)` for logits. It may have:

- `readings`, tensors of its last pass; the trainer keeps those of the best epoch.
- `penalty()`, a term for each replicate that is added to the loss.
- `relations`, the name of an embedding; `graph.edges` is then Geom-GCN's typed graph for it.
- `ignores_graph`, if its nodes have no bearing on each other; it then runs only on those that are scored.
- `most_nodes`, above which a graph is refused.
- `takes_num_nodes`, if its third argument is the number of nodes; `has_a_row_per_node`, if it cannot score new ones.
- `parameter_groups()`, as `torch.optim` takes them, for parameters with a rate or a decay of their own.
- `stage_epochs` and `begin_stage(stage)`, to train in stages. Each stage starts from the best epoch so far.
"""

from hetero_bench.models.acm_gcn import ACMGCN
from hetero_bench.models.appnp import APPNP
from hetero_bench.models.cagnn import CAGNN
from hetero_bench.models.dir_gnn import DirGNN
from hetero_bench.models.fagcn import FAGCN
from hetero_bench.models.fitted import LogisticRegression, Trees
from hetero_bench.models.fsgnn import FSGNN
from hetero_bench.models.gcnii import GCNII
from hetero_bench.models.geom_gcn import GeomGCN
from hetero_bench.models.glognn import GloGNN
from hetero_bench.models.gprgnn import GPRGNN
from hetero_bench.models.h2gcn import H2GCN
from hetero_bench.models.linkx import LINKX
from hetero_bench.models.mixhop import MixHop
from hetero_bench.models.nlgnn import NLGNN
from hetero_bench.models.ph_gcn import PHGCN
from hetero_bench.models.plain import GAT, GCN, GIN, MLP, SAGE
from hetero_bench.models.polynormer import Polynormer
from hetero_bench.models.residual import ResidualGNN
from hetero_bench.models.sgc import SGC
from hetero_bench.models.ungated import Ungated

__all__ = [
    "ACMGCN",
    "APPNP",
    "CAGNN",
    "FAGCN",
    "FSGNN",
    "GAT",
    "GCN",
    "GCNII",
    "GIN",
    "GPRGNN",
    "H2GCN",
    "LINKX",
    "MLP",
    "NLGNN",
    "PHGCN",
    "SAGE",
    "SGC",
    "DirGNN",
    "GeomGCN",
    "GloGNN",
    "LogisticRegression",
    "MixHop",
    "Polynormer",
    "ResidualGNN",
    "Trees",
    "Ungated",
]
