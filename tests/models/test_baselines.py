"""Each baseline against a dense formula or PyG's layer, gradients included, on a graph with an isolated node."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from scipy.sparse.csgraph import shortest_path
from torch.func import functional_call
from torch_geometric import nn as pyg

from hetero_bench.data import edges
from hetero_bench.nn import Adjacency
from tests.models.test_cagnn import normalize
from tests.models.test_plain import gat, gcn, mlp, sage
from tests.toys import (
    CLASSES,
    EDGES,
    FEATURES,
    NODES,
    affine,
    assert_same_function,
    dense_adjacency,
    factory,
    toy_inputs,
    toy_model,
)

pytestmark = pytest.mark.parametrize("sparse", [False, True])

SIMPLE = edges.simple(EDGES, NODES)
LOOPED = edges.messages(EDGES, NODES, "both", self_loops=True)


def symmetric(matrix):
    scale = matrix.sum(dim=1).rsqrt().nan_to_num(posinf=0)
    return scale[:, None] * matrix * scale


def test_geom_gcn_follows_its_equations(sparse):
    relation = np.arange(LOOPED.shape[1]) % 8  # and no edge of the ninth kind
    x, (features, _) = toy_inputs(sparse)
    model, weights = toy_model("geom_gcn_i", hidden=4), symmetric(dense_adjacency(LOOPED))

    def messages(layer, h):
        return [
            weights * dense_adjacency(LOOPED[:, relation == r]) @ h @ w
            for r, w in enumerate(layer.matrix.chunk(9, dim=1))
        ]

    hidden = torch.cat(messages(model.layers[0], x), dim=1).relu()
    graph = Adjacency(np.vstack([LOOPED, relation]), NODES, dtype=np.float64)
    assert_same_function(model, model(features, graph), sum(messages(model.layers[1], hidden)) / 9)


@pytest.mark.parametrize(("whole_graph_norm", "is_training"), [(False, True), (True, True), (True, False)])
def test_mixhop_follows_its_equations(sparse, whole_graph_norm, is_training):
    model = toy_model("mixhop", hidden=12, dropout=0, input_dropout=False, whole_graph_norm=whole_graph_norm)
    model.train(is_training)
    x, inputs = toy_inputs(sparse, LOOPED)

    def layer(linears, h):
        weights = {f"lins.{power}.weight": linear.matrix.T for power, linear in enumerate(linears)}
        oracle = pyg.MixHopConv(*linears[0].matrix.shape, bias=False)
        return functional_call(oracle, weights, (h, torch.from_numpy(SIMPLE)), strict=True)

    first = layer(model.first, F.normalize(x))
    if whole_graph_norm:  # as tf.contrib.layers.batch_norm with its defaults
        hidden = F.batch_norm(first, None, None, torch.ones(12).double(), model.norm.bias[0], training=True, eps=1e-3)
    else:
        hidden = normalize("batch", model.norm, first)
    blocks = layer(model.second, hidden.relu()).view(NODES, 3, -1)
    assert_same_function(model, model(*inputs), torch.einsum("p,npc->nc", model.q.flatten().softmax(0), blocks))
    assert model.penalty().item() == pytest.approx(1e-3 * (model.q**2).mean().item())


@pytest.mark.parametrize(("name", "relu"), [("h2gcn1", False), ("h2gcn2", True)])
def test_h2gcn_follows_its_equations(name, relu, sparse):
    model = toy_model(name, hidden=4, relu=relu)
    x, inputs = toy_inputs(sparse, LOOPED)
    distance = torch.from_numpy(shortest_path(dense_adjacency(SIMPLE).numpy()))
    one, two = (symmetric((distance == hops).double()) for hops in (1, 2))
    r0 = (x @ model.encoder.matrix).clamp_min(0 if relu else -torch.inf)
    r1 = torch.cat([one @ r0, two @ r0], dim=1)
    states = [r0, r1] if name == "h2gcn1" else [r0, r1, one @ r1, two @ r1]
    assert_same_function(model, model(*inputs), torch.cat(states, dim=1) @ model.decoder.matrix)


def test_gprgnn_follows_its_equations(sparse):
    model, matrix = toy_model("gprgnn"), symmetric(dense_adjacency())
    x, inputs = toy_inputs(sparse)
    h = affine(model.mlp.layers[1], affine(model.mlp.layers[0], x).relu())
    expected = sum(gamma * matrix.matrix_power(k) @ h for k, gamma in enumerate(model.gamma))
    assert_same_function(model, model(*inputs), expected)


def test_gprgnn_starts_as_appnp(sparse):
    model = factory("gprgnn", alpha=0.2)(FEATURES, CLASSES).double().eval()
    x, inputs = toy_inputs(sparse, LOOPED)
    torch.testing.assert_close(model(*inputs), pyg.APPNP(K=10, alpha=0.2)(model.mlp(x, None), torch.from_numpy(SIMPLE)))


def test_fagcn_follows_its_equations(sparse):
    model = toy_model("fagcn", hidden=8)
    x, inputs = toy_inputs(sparse, SIMPLE)
    h = first = affine(model.encoder, x).relu()
    for gate in model.gates:
        pairs = torch.cat(torch.broadcast_tensors(h[:, None], h[None]), dim=2)
        signs = (pairs @ gate.matrix.T.flatten() + gate.bias.sum()).tanh()
        h = 0.3 * first + signs * symmetric(dense_adjacency(SIMPLE)) @ h
    assert_same_function(model, model(*inputs), affine(model.decoder, h))


def test_gcnii_follows_its_equations(sparse):
    model = toy_model("gcnii", hidden=8, layers=3, alpha=0.2, theta=1.5)
    x, inputs = toy_inputs(sparse)
    h = first = affine(model.encoder, x).relu()
    for depth, linear in enumerate(model.layers, start=1):
        oracle = pyg.GCN2Conv(8, alpha=0.2, theta=1.5, layer=depth, add_self_loops=False)
        h = functional_call(oracle, {"weight1": linear.matrix}, (h, first, torch.from_numpy(EDGES))).relu()
    assert_same_function(model, model(*inputs), affine(model.decoder, h))


@pytest.mark.parametrize("layer", [mlp, gcn, gat])
def test_nlgnn_follows_its_equations(layer, sparse):
    model = toy_model(f"nl{layer.__name__}", hidden=4, kernel=3)
    x, inputs = toy_inputs(sparse)
    assert len(model.first) == (8 if layer is gat else 1)
    z = layer(model.second, torch.cat([layer(head, x) for head in model.first], dim=1).relu())
    score = affine(model.score, z)
    order = score[:, 0].argsort(stable=True)

    def convolve(conv, sequence):
        return F.conv1d(sequence, conv.linear.matrix.view(3, 3, 3).permute(2, 1, 0), conv.linear.bias[0], padding=1)

    sequence = convolve(model.convs[3], convolve(model.convs[0], (score * z)[order].T).relu())
    assert_same_function(model, model(*inputs), affine(model.decoder, torch.cat([z, sequence.T[order.argsort()]], 1)))


def test_the_ph_gcn_reconstruction_follows_its_equations(sparse):
    model = toy_model("ph_gcn", hidden=4, heads=2, sharpness=2)
    x, inputs = toy_inputs(sparse)

    def attend(head, h):
        u = affine(head.linear, h)
        p = affine(head.embed, u)
        distance = ((p[:, None] - p).square().sum(dim=2) + 1e-6).sqrt()
        return F.normalize((-distance).exp() * dense_adjacency(), p=1) @ u, (-2 * distance).softmax(dim=1) @ u

    hidden = F.elu(torch.cat([part for head in model.layers[0] for part in attend(head, x)], dim=1))
    assert_same_function(model, model(*inputs), sum(attend(model.last, hidden)))


@pytest.mark.parametrize("alpha", [0, 0.3, 1])
def test_dir_gnn_follows_its_equations(alpha, sparse):
    model, matrix = toy_model("dir_gnn", hidden=8, layers=3, alpha=alpha), dense_adjacency()
    h, inputs = toy_inputs(sparse)
    s = (matrix / (matrix.sum(dim=1, keepdim=True) * matrix.sum(dim=0)).sqrt()).nan_to_num()
    states = []
    for layer in model.layers:
        along = alpha * affine(layer["along"], s @ h) if alpha > 0 else 0
        against = (1 - alpha) * affine(layer["against"], s.T @ h) if alpha < 1 else 0
        states.append(h := normalize("l2", None, (along + against).relu()))
    assert_same_function(model, model(*inputs), affine(model.decoder, pyg.JumpingKnowledge("max")(states)))


@pytest.mark.parametrize(("norm", "residual", "input_linear"), [("batch", 1, 0), ("layer", 1, 1), ("none", 0, 0)])
@pytest.mark.parametrize("conv", [gcn, sage, gat])
def test_residual_networks_follow_their_equations(conv, norm, residual, input_linear, sparse):
    options = {"norm": norm, "residual": residual, "input_linear": input_linear}
    model = toy_model(f"res_{conv.__name__}", hidden=8, dropout=0, **options).train()
    h, inputs = toy_inputs(sparse)
    h = affine(model.encoder[0], h) if input_linear else h
    for depth in range(2):
        shortcut = affine(model.shortcuts[depth], h) if residual else 0
        h = normalize(norm, model.norms[depth], conv(model.convs[depth], h) + shortcut).relu()
    assert_same_function(model, model(*inputs), affine(model.decoder, h))
