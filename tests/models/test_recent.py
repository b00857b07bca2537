"""The seven recent baselines, each against its dense formula or PyG's layer, gradients included."""

import pytest
import torch
import torch.nn.functional as F
from torch_geometric import nn as pyg

from hetero_bench.training.loop import Trainer
from hetero_bench.training.stack_training import StackTraining
from tests.config.test_recipes import configure
from tests.toys import (
    CLASSES,
    EDGES,
    NODES,
    affine,
    assert_same_function,
    dense_adjacency,
    factory,
    small_task,
    toy_inputs,
    toy_model,
)

A = dense_adjacency()
EYE = torch.eye(NODES, dtype=torch.float64)
PLAIN = A * (1 - EYE)
P = A / A.sum(1, keepdim=True).clamp_min(1)

either_features = pytest.mark.parametrize("sparse", [False, True])


def layer_norm(norm, h):
    return F.layer_norm(h, h.shape[-1:]) * norm.weight + norm.bias


@either_features
def test_sgc_follows_its_equations(sparse):
    model, (x, inputs) = toy_model("sgc", hops=3), toy_inputs(sparse)
    propagated = pyg.APPNP(K=3, alpha=0, add_self_loops=False)(x, torch.from_numpy(EDGES))
    assert_same_function(model, model(*inputs), affine(model.linear, propagated))


@either_features
def test_appnp_follows_its_equations(sparse):
    model, (x, inputs) = toy_model("appnp", hops=4, alpha=0.2), toy_inputs(sparse)
    first, second = model.mlp.layers
    h = affine(second, affine(first, x).relu())
    expected = pyg.APPNP(K=4, alpha=0.2, add_self_loops=False)(h, torch.from_numpy(EDGES))
    assert_same_function(model, model(*inputs), expected)


@either_features
def test_fsgnn_follows_its_equations(sparse):
    model, (x, inputs) = toy_model("fsgnn", hops=2, hidden=5), toy_inputs(sparse)

    def normalised(matrix):
        scale = matrix.sum(1).clamp_min(1) ** -0.5
        return scale[:, None] * matrix * scale

    powers = [EYE, *(normalised(matrix).matrix_power(k) for k in (1, 2) for matrix in (PLAIN, PLAIN + EYE))]
    weights = model.selector.flatten().softmax(0)
    parts = [w * F.normalize(affine(b, s @ x)) for w, b, s in zip(weights, model.branches, powers, strict=True)]
    assert_same_function(model, model(*inputs), affine(model.decoder, torch.cat(parts, 1).relu()))


@pytest.mark.parametrize(("plus", "structure"), [(False, False), (True, False), (True, True)])
@either_features
def test_acm_gcn_follows_its_equations(sparse, plus, structure):
    model, (x, inputs) = toy_model("acm_gcn", hidden=5, plus=plus, structure=structure), toy_inputs(sparse)

    def layer(block, h):
        channels = [P @ affine(block.low, h), (EYE - P) @ affine(block.high, h), affine(block.identity, h)]
        if structure:
            channels.append(affine(block.structure, PLAIN))
        channels = [channel.relu() for channel in channels]
        seen = [layer_norm(n, c) if plus else c for n, c in zip(block.norms, channels, strict=True)]
        scores = torch.cat([affine(score, c) for score, c in zip(block.scores, seen, strict=True)], 1)
        shares = (scores.sigmoid() @ block.mix.matrix / len(channels)).softmax(1)
        return (1 if structure else 3) * sum(shares[:, [i]] * c for i, c in enumerate(channels))

    assert_same_function(model, model(*inputs), layer(model.second, layer(model.first, x).relu()))


@either_features
def test_linkx_follows_its_equations(sparse):
    model, (x, inputs) = toy_model("linkx", hidden=5, layers=2, edge_layers=2), toy_inputs(sparse)

    def mlp(blocks, h):
        first, _, norm, _, last = blocks
        return affine(last, affine(first, h).relu() / (1 + 1e-5) ** 0.5 * norm.weight + norm.bias)

    a, h = mlp(model.edges, A), affine(model.features[0], x)
    expected = mlp(model.decoder, (affine(model.mix, torch.cat([a, h], 1)) + a + h).relu())
    assert_same_function(model, model(*inputs), expected)


@pytest.mark.parametrize("delta", [0.0, 0.7, 1.0])
@either_features
def test_glognn_as_its_authors_write_it(sparse, delta):
    alpha, beta, gamma = 0.5, 2.0, 0.3
    model = toy_model("glognn", hidden=5, layers=2, hops=3, alpha=alpha, beta=beta, gamma=gamma, delta=delta)
    x, inputs = toy_inputs(sparse)
    mixed = (delta * affine(model.features, x) if delta else 0) + (
        (1 - delta) * affine(model.edges, P) if delta < 1 else 0
    )
    h = h0 = affine(model.decoder, mixed.relu())
    s, g = alpha + beta, 1 - gamma
    for _ in range(2):
        gram = h.T @ h
        q = g / s * (h - h @ torch.inverse(torch.eye(CLASSES, dtype=h.dtype) / g**2 + gram / s) @ gram / s)
        near = sum(weight * P.matrix_power(k + 1) @ q for k, weight in enumerate(model.hop_weights.flatten()))
        h = g * (h - gamma * h0) @ (h.T @ q) + beta * near + gamma * h0
    assert_same_function(model, model(*inputs), h)


@pytest.mark.parametrize("beta", [None, 0.4])
@pytest.mark.parametrize("stage", [0, 1])
@either_features
def test_polynormer_follows_its_equations(sparse, beta, stage):
    model = toy_model("polynormer", hidden=3, heads=2, layers=2, global_layers=2, beta=beta, pre_norm=True)
    x, inputs = toy_inputs(sparse)
    model.begin_stage(stage)
    model.local_decoder.requires_grad_(stage == 0)
    for part in (model.norm, model.global_layers, model.shared, model.global_decoder):
        part.requires_grad_(stage == 1)

    def beta_of(layer):
        return layer.beta.values.sigmoid() if beta is None else layer.beta.values

    h, total = affine(model.encoder[1], x), 0
    for layer in model.local_layers:
        h, heads = layer_norm(layer.pre_norm, h), []
        for attention, values in zip(layer.attention, affine(layer.values, h).chunk(2, 1), strict=True):
            scores = affine(attention, values)
            weights = F.leaky_relu(scores[:, [0]] + scores[:, 1], 0.2).exp() * A
            heads.append(weights / weights.sum(1, keepdim=True).clamp_min(1e-300) @ values)
        v = (torch.cat(heads, 1) + affine(layer.shortcut, h)).relu()
        h = (1 - beta_of(layer)) * layer_norm(layer.norm, affine(layer.gate, h).relu() * v) + beta_of(layer) * v
        total = total + h
    h = layer_norm(model.norm, total)
    for layer in model.global_layers:
        pairs = zip(affine(layer.keys, h).sigmoid().chunk(2, 1), affine(layer.values, h).chunk(2, 1), strict=True)
        heard = torch.cat([F.normalize(keys @ keys.T, p=1) @ values for keys, values in pairs], 1)
        h = affine(model.shared, layer_norm(layer.norm, heard) * (affine(layer.gate, h) + beta_of(layer))).relu()
    expected = affine(model.global_decoder, h) if stage else affine(model.local_decoder, total)
    assert_same_function(model, model(*inputs), expected)


def test_groups_are_stepped_as_torch_steps_them():
    keys = {"dropout": 0.0, "selector_lr": 0.04, "selector_decay": 0.1, "output_decay": 0.0}
    task = small_task(factory("fsgnn", hidden=4, hops=1, **keys), lr=0.005, weight_decay=0.01)
    ours, theirs = (Trainer(task).build((task.replicates[0],)) for _ in range(2))
    model = theirs.model
    groups = [
        {"params": [model.selector], "lr": 0.04, "weight_decay": 0.1},
        {"params": model.branches.parameters(), "weight_decay": 0.01},
        {"params": model.decoder.parameters()},
    ]
    optimizer, (nodes, labels) = torch.optim.Adam(groups, lr=0.005), task.train[0][:2]
    for _ in range(5):
        ours.epoch()
        optimizer.zero_grad()
        F.cross_entropy(model(theirs.whole.x, theirs.whole.graph)[nodes], torch.from_numpy(labels)).backward()
        optimizer.step()
    torch.testing.assert_close(ours.model.state_dict(), model.state_dict())


@pytest.mark.parametrize("rows", [1, 3])
def test_a_stage_starts_from_each_rows_best_epoch(rows, monkeypatch):
    task = small_task(factory("polynormer", hidden=4, layers=1, local_epochs=12), lr=0.3, epochs=14)
    found, begin_stage = [], StackTraining.begin_stage

    def spy(training, stage):
        best_epochs = training.history.best_epoch.tolist()
        begin_stage(training, stage)
        assert training.model.is_global
        training.model.is_global = False
        found.append((best_epochs, training.forward(training=False), training.history.kept["logits"].clone()))
        training.model.is_global = True

    monkeypatch.setattr(StackTraining, "begin_stage", spy)
    Trainer(task).train(tuple(task.replicates[:rows]))
    ((best_epochs, restored, best),) = found
    assert min(best_epochs) < 11
    torch.testing.assert_close(restored.view_as(best), best)


@pytest.mark.parametrize("plus", [False, True])
def test_the_plus_key_takes_its_own_recipe(cli, plus):
    config = configure("model=acm_gcn", "dataset=texas", "recipe=authors", f"model.plus={plus}")
    found = config.model.name, config.train.lr, config.model.arguments["structure"], config.graph.features
    assert found == (("acm_gcn_plus", 0.01, True, "raw") if plus else ("acm_gcn", 0.05, False, "row_normalized"))
