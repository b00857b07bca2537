"""Each plain network against PyG's layers holding the same weights."""

import pytest
import torch
import torch.nn.functional as F
from torch.func import functional_call
from torch_geometric import nn as pyg

from tests.toys import EDGES, affine, assert_same_function, dense_adjacency, toy_inputs, toy_model

EDGE_INDEX = torch.from_numpy(EDGES)


def call(oracle, weights, h):
    return functional_call(oracle.double(), weights, (h, EDGE_INDEX), strict=True)


def mlp(layer, h):
    return affine(layer, h)


def gcn(layer, h):
    oracle = pyg.GCNConv(*layer.linear.matrix.shape, add_self_loops=False)
    return call(oracle, {"lin.weight": layer.linear.matrix.T, "bias": layer.linear.bias[0]}, h)


def sage(layer, h):
    weights = {
        "lin_l.weight": layer.neighbors.matrix.T,
        "lin_l.bias": layer.neighbors.bias[0],
        "lin_r.weight": layer.own.matrix.T,
    }
    return call(pyg.SAGEConv(*layer.own.matrix.shape), weights, h)


def gat(layer, h):
    for_reader, for_read = layer.attention.matrix.T[:, None, None]
    weights = {
        "lin.weight": layer.linear.matrix.T,
        "bias": layer.linear.bias[0],
        "att_dst": for_reader,
        "att_src": for_read,
    }
    return call(pyg.GATConv(*layer.linear.matrix.shape, add_self_loops=False), weights, h)


def gin(layer, h):
    oracle = pyg.GINConv(lambda summed: affine(layer.second, affine(layer.first, summed).relu()), train_eps=True)
    return call(oracle, {"eps": layer.epsilon[0]}, h)


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("hidden", [8, 32])  # narrower and wider than the input
@pytest.mark.parametrize("oracle", [mlp, gcn, sage, gat, gin])
def test_network_equals_pyg(oracle, hidden, sparse):
    model = toy_model(oracle.__name__, hidden=hidden, layers=3)
    h, inputs = toy_inputs(sparse)
    activation = F.elu if oracle is gat else F.relu
    for depth, layer in enumerate(model.layers):
        h = oracle(layer, activation(h) if depth else h)
    assert_same_function(model, model(*inputs), h)


def test_gcn_can_take_the_mean():
    model = toy_model("gcn", layers=1, aggregation="mean")
    x, inputs = toy_inputs()
    mean = F.normalize(dense_adjacency(), p=1)
    assert_same_function(model, model(*inputs), affine(model.layers[0].linear, mean @ x))


@pytest.mark.parametrize("input_dropout", [False, True])
def test_input_dropout_can_be_turned_off(input_dropout):
    model = toy_model("mlp", layers=1, input_dropout=input_dropout)
    _, inputs = toy_inputs()
    assert torch.equal(model(*inputs), model.train()(*inputs)) != input_dropout
