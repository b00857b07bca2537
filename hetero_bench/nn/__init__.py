"""The blocks that models are made of.

Every block takes node states of shape (..., nodes, width). A block is built as one replicate; when
replicates are stacked, each parameter gains a leading axis and the same code runs them all.
"""

from hetero_bench.nn.adjacency import Adjacency, Aggregation
from hetero_bench.nn.convolutions import GATConv, GCNConv, GINConv, MeanGINConv, SAGEConv
from hetero_bench.nn.dropout import Dropout, ReluDropout
from hetero_bench.nn.gate import Gate
from hetero_bench.nn.linear import Linear
from hetero_bench.nn.norms import NormName, make_norm, unit_rows
from hetero_bench.nn.sparse import NodeFeatures, SparseMatrix

__all__ = [
    "Adjacency",
    "Aggregation",
    "Dropout",
    "GATConv",
    "GCNConv",
    "GINConv",
    "Gate",
    "Linear",
    "MeanGINConv",
    "NodeFeatures",
    "NormName",
    "ReluDropout",
    "SAGEConv",
    "SparseMatrix",
    "make_norm",
    "unit_rows",
]
