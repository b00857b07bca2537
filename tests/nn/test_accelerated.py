"""Accelerated, a class gives what it gives as written. No trial or second training stands behind these tests."""

import copy
from functools import partial

import numpy as np
import pytest
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.functional import dropout
from torch.utils.checkpoint import checkpoint
from torch_geometric import nn as pyg
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import dropout_edge

from hetero_bench.models.custom import Custom
from hetero_bench.nn import Adjacency, SparseMatrix
from hetero_bench.nn.accelerated.accelerator import Accelerator
from hetero_bench.nn.accelerated.state import SpeedNotes, UnfitError
from hetero_bench.nn.foreign import accelerate
from hetero_bench.nn.switch import using_kernels
from tests.toys import EDGES, FEATURES, NODES, toy_inputs

USUAL = {"hidden": 64, "layers": 2, "dropout": 0.5}
X = toy_inputs()[0].float()
WEIGHTS = torch.linspace(0.5, 2, EDGES.shape[1])
SPARSE = "linear layers on the sparse features"


class Net(nn.Module):
    def __init__(self, in_channels, out_channels, make, call):
        super().__init__()
        self.conv, self.call, self.passes = make(), call, 0
        self.linear, self.weights = nn.Linear(FEATURES, FEATURES), nn.Parameter(WEIGHTS.clone())

    def forward(self, x, edge_index):
        self.passes += 1
        out = self.call(self, x, edge_index)
        return F.pad(out.mul_(2), (0, 64 - out.shape[1])) + self.linear.bias[0]


def plainly(net, x, edge_index):
    return net.conv(x, edge_index)


def passes(make, call, sparse, notes):
    """Outputs and gradients of three training steps, with an evaluation after each."""
    torch.manual_seed(0)
    model = Custom(FEATURES, 64, cls=Net, usual=USUAL, make=make, call=call, **USUAL)
    if notes:
        accelerate(model, notes)
    inputs = SparseMatrix.from_scipy(sp.csr_array(X.numpy())) if sparse else X, Adjacency(EDGES, NODES)
    results = []
    for _ in range(3):
        out = model.train()(*inputs)
        gradients = torch.autograd.grad(out, list(model.parameters()), torch.randn_like(out), materialize_grads=True)
        with torch.no_grad():
            for parameter in model.parameters():
                parameter += 0.2 * torch.randn_like(parameter)
            results.append([out, gradients, model.eval()(*inputs), copy.deepcopy(model.state_dict())])
    return results


def notes_if_same(make, call=plainly, sparse=True):
    notes = SpeedNotes()
    torch.testing.assert_close(
        passes(make, call, sparse, notes), passes(make, call, sparse, None), rtol=2e-4, atol=1e-4
    )
    return notes


def layer(name, *widths, **options):
    return pytest.param(partial(getattr(pyg, name), *widths, **options), id=f"{name}{widths}{options}")


def gin(**options):
    return pytest.param(lambda: pyg.GINConv(pyg.MLP([FEATURES, 8, 4], norm=None), **options), id=f"GINConv{options}")


NORMALIZING = [{}, {"cached": True}, {"add_self_loops": False}, {"aggr": "mean"}]
WEIGHTED = [
    *(layer("GCNConv", FEATURES, 4, **o) for o in [*NORMALIZING, {"improved": True}, {"normalize": False}]),
    layer("GCNConv", FEATURES, 30),
    layer("GCNConv", -1, 30, bias=False),
    *(layer("GraphConv", FEATURES, width, aggr=aggr) for width, aggr in [(4, "add"), (30, "mean")]),
    *(layer("SGConv", FEATURES, 4, K=2, **options) for options in NORMALIZING),
    *(layer("APPNP", 3, 0.2, **options) for options in [*NORMALIZING, {"normalize": False}]),
]
UNWEIGHTED = [
    layer("SAGEConv", FEATURES, 4),
    layer("SAGEConv", -1, 30, aggr="sum", bias=False),
    layer("SAGEConv", FEATURES, 4, normalize=True, root_weight=False, project=True),
    gin(),
    gin(eps=0.3, train_eps=True, aggr="mean"),
    layer("GATConv", FEATURES, 4),
    layer("GATConv", -1, 4, heads=3, residual=True, edge_dim=2),
    layer("GATConv", (FEATURES, FEATURES), 4, heads=2, concat=False, add_self_loops=False, bias=False),
    layer("GATConv", FEATURES, 4, negative_slope=1.5),
]


@pytest.mark.parametrize("sparse", [True, False])
@pytest.mark.parametrize("make", WEIGHTED + UNWEIGHTED)
def test_an_accelerated_layer_equals_pygs(make, sparse):
    with using_kernels(sparse):
        notes = notes_if_same(make, sparse=sparse)
    assert type(make()).__name__ in notes.faster
    assert not any("row for each edge" in cause for cause in notes.slow)


@pytest.mark.parametrize("kernels", [True, False])
@pytest.mark.parametrize("make", WEIGHTED)
def test_an_accelerated_layer_with_edge_weights_equals_pygs(make, kernels):
    def call(net, x, edge_index):
        is_learned = not getattr(net.conv, "cached", False)
        weights = net.weights.exp() if is_learned and net.passes > 3 else WEIGHTS * (1 + net.passes // 3)
        return net.conv(x=x, edge_weight=weights**2, edge_index=edge_index)

    with using_kernels(kernels):
        assert type(make()).__name__ in notes_if_same(make, call).faster


@pytest.mark.parametrize("options", [*NORMALIZING, {"shared_weights": False}, {"theta": 0.5, "layer": 2}])
def test_accelerated_gcn2_equals_pygs(options):
    make = partial(pyg.GCN2Conv, FEATURES, 0.2, **options)
    assert "GCN2Conv" in notes_if_same(make, lambda net, x, edges: net.conv(net.linear(x), x, edges)).faster


class Own(pyg.MessagePassing):
    def __init__(self, step=lambda x_j, norm: norm.view(-1, 1) * x_j, **options):
        super().__init__(**options)
        self.step, self.linear = step, nn.Linear(FEATURES, 4)

    def forward(self, x, edge_index):
        edge_index, norm = gcn_norm(edge_index, num_nodes=len(x))
        before = self.propagate(edge_index, x=self.linear(x), norm=norm)
        return before + self.linear(self.propagate(edge_index, x=x, norm=norm))

    def message(self, x_j, norm):
        return self.step(x_j, norm)


class WithHeads(pyg.MessagePassing):
    def __init__(self):
        super().__init__(aggr="mean", node_dim=0)
        self.linear = nn.Linear(FEATURES, 12)

    def forward(self, x, edge_index):
        h = self.linear(x).view(-1, 3, 4)
        return self.propagate(edge_index, h=h, gate=h.sum(dim=-1, keepdim=True)).flatten(1)

    def message(self, h_j, gate_i, gate_j):
        return h_j * (gate_i - gate_j).tanh()


class Doubled(pyg.GCNConv):
    def message(self, x_j, edge_weight):
        return 2 * super().message(x_j, edge_weight).tanh()


@pytest.mark.parametrize(
    "make",
    [
        Own,
        WithHeads,
        partial(Own, lambda x_j, _: x_j, aggr="mean", flow="target_to_source"),
        partial(Own, lambda x_j, norm: x_j * norm[:, None] * norm[:, None]),
        layer("ChebConv", FEATURES, 4, K=3),
        layer("TAGConv", FEATURES, 4),
        layer("MixHopConv", FEATURES, 4),
        layer("GCNConv", FEATURES, 4, flow="target_to_source"),
    ],
)
@pytest.mark.parametrize("kernels", [True, False])
def test_any_layer_that_scales_and_adds_rows_holds_none_for_each_edge(make, kernels):
    with using_kernels(kernels):
        notes = notes_if_same(make)
    assert type(make()).__name__ in notes.faster
    assert not any("row for each edge" in cause for cause in notes.slow)


@pytest.mark.parametrize(
    "make",
    [
        partial(Doubled, FEATURES, 4),
        partial(Own, lambda x_j, norm: x_j.mul_(norm[:, None])),
        partial(Own, aggr="max"),
        layer("SAGEConv", FEATURES, 4, aggr="max"),
        layer("SAGEConv", FEATURES, 4, aggr=["mean", "std"]),
        layer("GATv2Conv", FEATURES, 4, heads=2),
    ],
)
def test_a_layer_that_needs_a_row_for_each_edge_runs_as_written_and_is_named(make):
    assert f"{type(make()).__name__} holds a row for each edge" in notes_if_same(make).slow


def late(edit):
    """A class that behaves until its third pass."""

    def call(net, x, edge_index):
        if net.passes >= 3:
            edit(net, x, edge_index)
        return net.conv(x, edge_index)

    return call


def hook(register, function, part=lambda conv: conv):
    return lambda net, *_: net.passes == 3 and getattr(part(net.conv), register)(function)


def edit_a_kept_view(net, x, edge_index):
    if net.passes == 3:
        net.views = x[:2].detach().numpy(), edge_index[1].numpy()
    else:
        net.views[0][:] = net.passes
        net.views[1][0] = net.passes


EDITS = {
    "features": lambda net, x, edges: x.mul_(0.9),
    "a row": lambda net, x, edges: x[0].fill_(1),
    "an item": lambda net, x, edges: x.__setitem__((0, 0), 5),
    "data": lambda net, x, edges: x.data.add_(0.1),
    "other data": lambda net, x, edges: setattr(x, "data", x.flip(0)),
    "out": lambda net, x, edges: torch.add(X, 1, out=x),
    "after a cast": lambda net, x, edges: x.to(x.device).float().contiguous().add_(1),
    "kept views": edit_a_kept_view,
    "edges": lambda net, x, edges: edges.copy_(edges.flip(0)),
    "edges' data": lambda net, x, edges: edges.data[0].copy_(edges[0].roll(1)),
    "fewer edges": lambda net, x, edges: setattr(edges, "data", edges[:, 1:]),
    "a message hook": hook("register_message_forward_hook", lambda _, __, out: out.sin()),
    "a propagate hook": hook("register_propagate_forward_pre_hook", lambda _, a: (a[0].flip(0), *a[1:])),
    "a forward hook": hook("register_forward_pre_hook", lambda _, args: (args[0] + 1, args[1])),
    "a hook on the sum": hook("register_forward_hook", lambda _, __, out: -out, lambda conv: conv.aggr_module),
    "a hook on a part": hook("register_forward_pre_hook", lambda _, a: a[0].cos(), lambda conv: [*conv.children()][1]),
    "its own update": lambda net, *_: setattr(net.conv, "update", torch.sin),
    "a copy": lambda net, *_: net.passes == 3 and setattr(net, "conv", copy.deepcopy(net.conv)),
}


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize(
    "make", [layer("GCNConv", FEATURES, 4), layer("GCNConv", FEATURES, 30, cached=True), layer("SAGEConv", FEATURES, 4)]
)
def test_a_class_that_changes_things_in_a_later_pass_computes_the_same(make, edit):
    assert SPARSE in notes_if_same(make, late(EDITS[edit])).faster


def with_attention(net, x, edge_index):
    out, (_, attention) = net.conv(x, edge_index, return_attention_weights=True)
    return out * attention.square().sum()


def under_autocast(net, x, edge_index):
    with torch.autocast("cpu"):
        return net.conv(x, edge_index).float()


def dropping(net, x, edge_index):
    return net.conv(F.dropout(x, training=net.training), edge_index)


class Negated(torch.autograd.Function):
    forward = staticmethod(lambda ctx, x: -x)
    backward = staticmethod(lambda ctx, grad: -grad)


CALLS = {
    "twice": lambda net, x, edges: net.conv(x, edges) + net.conv(net.linear(x), edges.flip(0)),
    "dropped edges": lambda net, x, edges: net.conv(x, dropout_edge(edges, training=net.training)[0]),
    "repeated edges": lambda net, x, edges: net.conv(x, edges.repeat(1, 2)[:, 3:]),
    "no edges": lambda net, x, edges: net.conv(x, edges[:, :0]),
    "a pair": lambda net, x, edges: net.conv((x, net.linear(x)), edges),
    "attributes": lambda net, x, edges: net.conv(x, edges, WEIGHTS[:, None]),
    "attention": with_attention,
    "autocast": under_autocast,
    "a checkpoint": lambda net, x, e: checkpoint(partial(dropping, net), x, e, use_reentrant=False),
    "products": lambda net, x, edges: x @ net.linear.weight + torch.mm(x, net.linear.weight) + net.linear(x.clone()),
    "other uses": lambda net, x, e: torch.cat([net.linear(x), x, F.normalize(x), x / x.sum()], dim=1)[:, 30:],
    "a function": lambda net, x, edges: net.conv(Negated.apply(x), edges),
    "a new tensor": lambda net, x, edges: net.conv(torch.as_tensor(np.asarray(x)) + copy.deepcopy(x), edges),
}


@pytest.mark.parametrize("call", CALLS)
def test_unusual_calls_of_a_layer_compute_the_same(call):
    notes_if_same(partial(pyg.GATConv, FEATURES, 4, heads=2, edge_dim=1), CALLS[call])


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_torchscript_sees_the_true_features():
    notes_if_same(lambda: torch.jit.script(nn.Linear(FEATURES, 4)), lambda net, x, _: net.conv(x))


def test_a_second_derivative_is_never_taken_for_zero():
    def call(net, x, edge_index):
        h = net.linear(x)
        return torch.autograd.grad(net.conv(h, edge_index).square().sum(), h, create_graph=True)[0]

    with pytest.raises(UnfitError, match="gradient of a gradient"):
        passes(partial(pyg.GCNConv, FEATURES, 4), call, True, SpeedNotes())


def test_edges_that_lead_nowhere_are_refused_and_all_is_put_back():
    before = F.dropout, pyg.GCNConv.forward, pyg.MessagePassing.aggregate
    with pytest.raises(IndexError):
        passes(partial(pyg.SAGEConv, FEATURES, 4), lambda net, x, edges: net.conv(x, edges + 5), True, SpeedNotes())
    assert before == (F.dropout, pyg.GCNConv.forward, pyg.MessagePassing.aggregate)


@pytest.mark.parametrize("kernels", [True, False])
@pytest.mark.parametrize("sparse", [True, False])
@pytest.mark.parametrize("drop", [nn.Dropout(0.3), lambda x: dropout(x, 0.3)], ids=["module", "imported"])
def test_dropout_has_the_distribution_of_torchs(drop, sparse, kernels):
    """Each value is kept with chance 0.7, whatever happens to its neighbour or in another pass, and is scaled up."""
    stored = sp.random_array((400, 250), density=0.4, format="csr", dtype=np.float32, rng=0)
    x, identity, accelerator = torch.tensor(stored.toarray()), torch.eye(250), Accelerator(nn.Identity(), SpeedNotes())
    given = accelerator.features(SparseMatrix.from_scipy(stored)) if sparse else x

    def forward():
        dropped = drop(given)
        return F.linear(dropped, identity), dropped + 0

    torch.manual_seed(0)
    with using_kernels(kernels):
        (first, as_dense), (second, _) = (accelerator.run(forward, "cpu", []) for _ in range(2))
        torch.manual_seed(0)
        assert torch.equal(accelerator.run(forward, "cpu", [])[0], first)
    assert torch.equal(first, as_dense)
    torch.testing.assert_close(first, torch.where(first == 0, 0, x / 0.7), rtol=1e-4, atol=0)
    kept, again = first[x != 0] != 0, second[x != 0] != 0
    shares = [each.float().mean().item() for each in (kept, kept & again, kept[1:] & kept[:-1])]
    assert shares == pytest.approx([0.7, 0.49, 0.49], abs=0.01)  # four standard errors


@pytest.mark.parametrize("make", [layer("GATConv", 1, 1, heads=2, dropout=0.5), layer("APPNP", 2, 0.1, dropout=0.5)])
def test_dropout_on_edges_has_the_distribution_of_pygs(make):
    """Many copies of one graph stand for many passes."""
    copies = 3000
    edges = torch.cat([torch.tensor(EDGES) + NODES * index for index in range(copies)], dim=1)
    torch.manual_seed(0)
    conv, x, notes = make(), torch.linspace(1, 2, NODES).repeat(copies)[:, None], SpeedNotes()
    with using_kernels(), torch.no_grad():
        both = Accelerator(conv, notes).run(lambda: conv(x, edges), "cpu", []), conv(x, edges)
    assert notes.faster == {"dropout", type(conv).__name__}
    ours, pygs = (torch.std_mean(out.view(copies, -1), dim=0) for out in both)
    torch.testing.assert_close(ours, pygs, rtol=0.15, atol=0.02)
