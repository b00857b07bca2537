"""PyG's most used layers, on cached matrices. Each function takes the arguments of its layer's `forward`.

It returns None, before it has done anything, for a call that it does not recognise.
"""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch_geometric import nn as pyg
from torch_geometric.nn.conv.gcn_conv import gcn_norm

from hetero_bench.nn.accelerated.features import NeighborSum, is_sparse, spread
from hetero_bench.nn.accelerated.lazy import true_values
from hetero_bench.nn.accelerated.messages import by_head, is_hooked, is_linear, matrix_of
from hetero_bench.nn.accelerated.patterns import EdgeList
from hetero_bench.nn.accelerated.state import State, first_order, is_plain, product
from hetero_bench.nn.sparse import SparseMatrix
from hetero_bench.nn.switch import fused_for

STEPS = frozenset({"propagate", "message", "aggregate", "update", "edge_updater", "edge_update"})
HOOKED_STEPS = ("propagate", "message", "aggregate", "edge_update")
HOOKS = [f"_{step}_forward_{kind}" for step in HOOKED_STEPS for kind in ("hooks", "pre_hooks")]


def gcn(state: State, layer: Any, x: Any, edge_index: Any, edge_weight: Any = None) -> Tensor | None:
    if not (matrix := _gcn_matrix(state, layer, x, edge_index, edge_weight)):
        return None
    lin = layer.lin
    if is_plain(x) and _is_bare(lin) and lin.bias is None and x.shape[1] < lin.out_channels:
        return F.linear(product(matrix, x), lin.weight, layer.bias)
    return product(matrix, true_values(lin(x), "GCNConv"), layer.bias)


def sage(state: State, layer: Any, x: Any, edge_index: Any, size: Any = None) -> Tensor | None:
    if size is not None or not (edges := _edges(state, x, edge_index)):
        return None
    sent = layer.lin(x).relu() if layer.project else x
    out = _linear_of_spread(state, layer.lin_l, sent, [matrix_of(state, layer, edges, None)])
    if layer.root_weight:
        out = out + layer.lin_r(x)
    return F.normalize(out, dim=-1) if layer.normalize else out


def graph_conv(
    state: State, layer: Any, x: Any, edge_index: Any, edge_weight: Any = None, size: Any = None
) -> Tensor | None:
    if size is not None or not (edges := _edges(state, x, edge_index, edge_weight)):
        return None
    return _linear_of_spread(state, layer.lin_rel, x, [matrix_of(state, layer, edges, edge_weight)]) + layer.lin_root(x)


def gin(state: State, layer: Any, x: Any, edge_index: Any, size: Any = None) -> Tensor | None:
    if size is not None or not (edges := _edges(state, x, edge_index)):
        return None
    hops, own = [matrix_of(state, layer, edges, None)], 1 + layer.eps
    return layer.nn(
        NeighborSum.of(state, x, hops, own) if is_sparse(x) else spread(true_values(x, "GINConv"), hops, own)
    )


def sgc(state: State, layer: Any, x: Any, edge_index: Any, edge_weight: Any = None) -> Tensor | None:
    if layer._cached_x is not None or layer.K < 1 or not (edges := _edges(state, x, edge_index, edge_weight)):
        return None
    hops = [_normalized(state, layer, edges, edge_weight)] * layer.K
    if not layer.cached:
        return _linear_of_spread(state, layer.lin, x, hops)
    layer._cached_x = spread(true_values(x, "SGConv's cache"), hops)
    return layer.lin(layer._cached_x)


def appnp(state: State, layer: Any, x: Any, edge_index: Any, edge_weight: Any = None) -> Tensor | None:
    drops = layer.dropout > 0 and layer.training
    if (drops and not layer.normalize) or not (matrix := _gcn_matrix(state, layer, x, edge_index, edge_weight)):
        return None
    start = true_values(x, "APPNP")
    for _ in range(layer.K):
        if drops:  # as in PyG, an edge stays dropped for the later hops
            matrix = matrix.with_values(F.dropout(matrix.values, layer.dropout))
        x = torch.lerp(product(matrix, true_values(x, "APPNP")), start, layer.alpha)
    return x


def gcn2(state: State, layer: Any, x: Any, x_0: Any, edge_index: Any, edge_weight: Any = None) -> Tensor | None:
    if not (matrix := _gcn_matrix(state, layer, x, edge_index, edge_weight)):
        return None

    def mapped(h: Tensor, weight: Tensor) -> Tensor:
        return torch.addmm(h, h, weight, beta=1 - layer.beta, alpha=layer.beta)

    heard = (1 - layer.alpha) * product(matrix, true_values(x, "GCN2Conv"))
    start = layer.alpha * x_0[: len(x)]
    if layer.weight2 is None:
        return mapped(heard + start, layer.weight1)
    return mapped(heard, layer.weight1) + mapped(start, layer.weight2)


def gat(
    state: State,
    layer: Any,
    x: Any,
    edge_index: Any,
    edge_attr: Any = None,
    size: Any = None,
    return_attention_weights: Any = None,
) -> Tensor | None:
    reads_attributes = edge_attr is not None and layer.lin_edge is not None
    if reads_attributes or size is not None or return_attention_weights is not None:
        return None
    if type(layer.aggr_module) is not pyg.SumAggregation or not (edges := _edges(state, x, edge_index)):
        return None
    residual = None if layer.res is None else layer.res(x)
    by_heads = -1, layer.heads, layer.out_channels
    sent = (layer.lin_src if layer.lin is None else layer.lin)(x).view(by_heads)
    own = layer.lin_dst(x).view(by_heads) if layer.lin is None else sent
    as_reader, as_read = (own * layer.att_dst).sum(dim=-1), (sent * layer.att_src).sum(dim=-1)
    attention = _attention(layer, edges.with_loops if layer.add_self_loops else edges, as_reader, as_read)
    out = by_head(attention, sent)
    out = out.flatten(1) if layer.concat else out.mean(dim=1)
    if residual is not None:
        out = out + residual
    return out if layer.bias is None else out + layer.bias


REPLACED: dict[Any, Callable[..., Tensor | None]] = {
    pyg.GCNConv: gcn,
    pyg.SAGEConv: sage,
    pyg.GraphConv: graph_conv,
    pyg.GINConv: gin,
    pyg.SGConv: sgc,
    pyg.APPNP: appnp,
    pyg.GCN2Conv: gcn2,
    pyg.GATConv: gat,
}


def forward(state: State, as_written: Callable[..., Any], layer: Any, *args: Any, **kwargs: Any) -> Any:
    """Stand in for the `forward` of each class in `REPLACED`."""
    replacement = REPLACED.get(type(layer))
    if replacement and _is_usual(layer) and state.applies_to(args[0] if args else kwargs.get("x")):
        out = replacement(state, layer, *args, **kwargs)
        if out is not None:
            state.notes.faster.add(type(layer).__name__)
            return out
    return as_written(layer, *args, **kwargs)


def _is_usual(layer: Any) -> bool:
    own = vars(layer)
    if not STEPS.isdisjoint(own) or any(own[name] for name in HOOKS) or layer.explain:
        return False
    return layer.flow == "source_to_target" and layer.node_dim in (0, -2) and is_linear(layer)


def _is_bare(linear: Any) -> bool:
    return type(linear) is pyg.Linear and not is_hooked(linear)


def _linear_of_spread(state: State, linear: Any, x: Any, hops: list[SparseMatrix]) -> Tensor:
    if is_sparse(x):
        return linear(NeighborSum.of(state, x, hops))
    x = true_values(x, "a layer")
    if _is_bare(linear) and linear.out_channels < x.shape[1]:
        return spread(F.linear(x, linear.weight), hops, bias=linear.bias)
    return linear(spread(x, hops))


def _edges(state: State, x: Any, edge_index: Any, weights: Any = None) -> EdgeList | None:
    if not (is_sparse(x) or is_plain(true_values(x, "a layer"))) or len(shape := x.shape) != 2:
        return None
    if type(edge_index) is not Tensor or edge_index.layout is not torch.strided:
        return None
    if edge_index.shape[:-1] != (2,):
        return None
    if weights is not None and not (is_plain(weights) and weights.shape == edge_index.shape[1:]):
        return None
    read, reader = edge_index.unbind()
    return state.known.find(read, reader, shape[0])


def _normalized(state: State, layer: Any, edges: EdgeList, weights: Tensor | None) -> SparseMatrix:
    options = getattr(layer, "improved", False), layer.add_self_loops
    mean = type(layer.aggr_module) is pyg.MeanAggregation

    def build() -> SparseMatrix:
        edge_index = torch.stack([edges.read, edges.reader])
        _, values = gcn_norm(edge_index, weights, edges.nodes, *options, dtype=torch.float32)
        return (edges.with_loops if layer.add_self_loops else edges).matrix(values, mean)

    return state.known.matrix(edges, weights, (*options, mean), build)


def _gcn_matrix(state: State, layer: Any, x: Any, edge_index: Any, weights: Any) -> SparseMatrix | None:
    """A layer with `cached=True` keeps to the first edges that it saw. Its cache is filled and read as PyG does it."""
    cache = layer._cached_edge_index if layer.normalize else None
    if cache is not None and type(edge_index) is Tensor:
        edge_index, weights = cache
    if not (edges := _edges(state, x, edge_index, weights)):
        return None
    if cache is not None or not layer.normalize:
        return matrix_of(state, layer, edges, weights)
    if layer.cached:
        options = getattr(layer, "improved", False), layer.add_self_loops
        layer._cached_edge_index = gcn_norm(edge_index, weights, len(x), *options, dtype=torch.float32)
        for tensor in layer._cached_edge_index:
            state.known.watch(tensor)
        return _gcn_matrix(state, layer, x, edge_index, weights)
    return _normalized(state, layer, edges, weights)


def _attention(layer: Any, edges: EdgeList, as_reader: Tensor, as_read: Tensor) -> SparseMatrix:
    fused = fused_for(as_read)
    if not fused or not 0 <= layer.negative_slope <= 1:
        ends = as_read.index_select(0, edges.read), as_reader.index_select(0, edges.reader)
        return edges.matrix(layer.edge_update(*ends, None, edges.reader, None, edges.nodes).T, mean=False)
    scores = torch.stack([as_reader.T, as_read.T], dim=-1).squeeze(0)
    weights = first_order(fused.FusedAttention.apply(scores, edges.pattern, layer.negative_slope))
    return SparseMatrix(edges.pattern, F.dropout(weights, layer.dropout, layer.training))
