"""The models. A model's keyword arguments are its `model.*` keys, checked against their annotations.

A model is built with the numbers of features and classes, and called as `model(x, graph)` for logits.
`Traits` in training/traits.py lists what else it may declare. It may also keep tensors of its last pass in a dict
`readings`, and the trainer then keeps those of the best epoch.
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
from hetero_bench.models.neighbors import LINK, NeighborVote
from hetero_bench.models.nlgnn import NLGNN
from hetero_bench.models.ph_gcn import PHGCN
from hetero_bench.models.plain import GAT, GCN, GIN, MLP, SAGE
from hetero_bench.models.polynormer import Polynormer
from hetero_bench.models.residual import ResidualGNN
from hetero_bench.models.sgc import SGC
from hetero_bench.models.ungated import Ungated
