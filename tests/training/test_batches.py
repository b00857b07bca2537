"""`train.batch_size`, `train.fanout` and `train.steps`."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn
from torch_geometric import nn as pyg

from hetero_bench.base.errors import UserError
from hetero_bench.config import builtin
from hetero_bench.data.edges import Edges
from hetero_bench.data.graph import Graph
from hetero_bench.data.splits import SplitSettings, random_splits
from hetero_bench.data.transforms import GraphSettings, read_edges
from hetero_bench.models.custom import Custom
from hetero_bench.nn import Adjacency, Dropout
from hetero_bench.nn.switch import using_kernels
from hetero_bench.training.batching.sampling import Sampler
from hetero_bench.training.loop import Trainer
from hetero_bench.training.plan import make_plan
from hetero_bench.training.settings import TrainSettings
from hetero_bench.training.task import Replicate, Task
from tests.toys import factory, small_graph, small_task, weighted

PAGE = (Path(__file__).parents[2] / "docs/speed.md").read_text(encoding="utf-8")
REFUSING = re.findall(r"`(\w+)`", re.search(r"These models refuse batches:(.*?)\.\s", PAGE, re.DOTALL)[1])
TAKING = sorted(set(builtin.options("model")) - {*REFUSING, "custom", "auto"})
FIRST = (Replicate(0, 0),)


def ring_task(model, nodes=300, **settings):
    """A directed, weighted graph that is so long, and has so few training nodes, that a batch is only a part of it."""
    random, ring = np.random.default_rng(0), np.arange(nodes)
    edge_index = np.concatenate([[ring, (ring + step) % nodes] for step in (-1, 1, 2)], axis=1)
    x, y = random.normal(size=(nodes, 6)), ring % 2
    weights = random.uniform(0.2, 2, 3 * nodes) * (random.random(3 * nodes) < 0.9)
    graph = Graph.create(x, y, edge_index, directed=True, edge_weight=weights)
    splits = random_splits(y, SplitSettings(count=1, train=0.015, val=0.3))
    settings = TrainSettings(**{"epochs": 1, "device": "cpu", "class_weight": "balanced"} | settings)
    return Task.create(graph, splits, model, GraphSettings(neighbors="in"), settings)


def first_step(task):
    """The loss, and how one step of plain gradient descent changes the weights."""
    training = Trainer(task).build(FIRST)
    for module in training.model.modules():
        if isinstance(module, Dropout):
            module.rate = 0
    before = {name: value.clone() for name, value in training.model.state_dict().items()}
    training.epoch()
    changes = {name: value - before[name] for name, value in training.model.state_dict().items()}
    return training.history.curves[0, 0].float(), changes


def assert_one_batch_gives_the_full_step(model):
    descent = {"optimizer": "sgd", "lr": 1, "weight_decay": 0}
    whole = first_step(ring_task(model, **descent))
    assert max(change.abs().max() for change in whole[1].values()) > 1e-3
    in_a_batch = first_step(ring_task(model, batch_size=4, fanout=None, **descent))
    torch.testing.assert_close(in_a_batch, whole, rtol=1e-3, atol=2e-5)


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        *((name, {}) for name in TAKING),
        ("acm_gcn_plus", {"structure": True}),
        ("cagnn_gcn", {"norm": "batch", "variant": "paper"}),
        ("dir_gnn", {"alpha": 0.3}),
        ("linkx", {"layers": 2, "edge_layers": 2}),
    ],
)
def test_one_batch_of_all_training_nodes_and_neighbours_gives_the_full_step(name, changes):
    assert_one_batch_gives_the_full_step(factory(name, **changes))


@pytest.mark.parametrize("name", sorted(set(REFUSING) - {"geom_gcn_p", "geom_gcn_s"}))
def test_models_that_cannot_take_batches_refuse_by_name_before_any_training(name):
    model = factory(name)
    with pytest.raises(UserError, match=rf"{model.func.__name__} cannot train in batches.*train\.batch_size=null"):
        make_plan(small_task(model, small_graph(nodes=30), batch_size=8))


class Net(nn.Module):
    def __init__(self, in_channels, out_channels, make):
        super().__init__()
        self.convs = nn.ModuleList(make(width, 6) for width in (in_channels, 6, 6))
        self.out = nn.Linear(6, out_channels)

    def forward(self, x, edge_index, edge_weight, train_mask):
        for conv in self.convs:
            x = conv(x, edge_index, edge_weight) if isinstance(conv, pyg.GCNConv) else conv(x, edge_index).tanh()
        return self.out(x + train_mask[:, None])


class Precomputing(nn.Module):
    def __init__(self, in_channels, out_channels):
        super().__init__()
        self.out = nn.Linear(in_channels, out_channels)

    @staticmethod
    def precompute(x, edge_index):
        return {"hops": torch.stack([x, pyg.SimpleConv()(x, edge_index)])}

    def forward(self, hops):
        return self.out(hops.sum(dim=0))


class Centred(nn.Linear):
    def forward(self, x, edge_index):
        return super().forward(x - x.mean(dim=0))


def custom(cls, **keys):
    usual = {"hidden": 64, "layers": 2, "dropout": 0.5}
    return partial(Custom, cls=cls, usual=usual, **usual | keys)


@pytest.mark.parametrize(
    ("model", "hops"),
    [
        (custom(Net, make=pyg.GCNConv), 3),
        (custom(Net, make=pyg.SAGEConv), 3),
        (custom(Precomputing), 0),
        (factory("cagnn_gcn", conv="torch_geometric.nn.TAGConv", conv_args={"K": 2}), 4),
    ],
)
def test_a_users_class_gets_batches_that_reach_as_far_as_it_reads(model, hops):
    assert_one_batch_gives_the_full_step(model)
    assert len(Trainer(ring_task(model, batch_size=2)).build(FIRST).batches.sampler.fanout) == hops


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (partial(pyg.GCNConv, cached=True), "cached=True"),
        (Centred, "100 hops away"),
        (lambda *widths: pyg.DirGNNConv(pyg.SAGEConv(*widths)), "against the direction"),
    ],
)
def test_a_users_class_that_a_batch_would_mislead_is_refused(make, words):
    with pytest.raises(UserError, match=f"Net cannot train in batches.*{words}"):
        Trainer(ring_task(custom(Net, make=make), batch_size=2)).train(FIRST)


def star(leaves, weights=None):
    """Node 2 is the hub."""
    others = np.delete(np.arange(leaves + 1), 2)
    edges = Edges(np.stack([others, np.full(leaves, 2)]), weights)
    return Adjacency(edges.messages(leaves + 1, "both", self_loops=True), leaves + 1)


def test_each_neighbour_has_the_same_chance_and_the_loop_is_always_read():
    sampler, random, times = Sampler(star(7), [3]), np.random.default_rng(0), np.zeros(8)
    for _ in range(700):
        batch = sampler.around(np.array([2]), random)
        assert batch.edges.shape[1] == batch.num_nodes == 4
        times[batch.members[batch.edges[0]]] += 1
    assert times[2] == 700
    np.testing.assert_allclose(np.delete(times, 2), 300, atol=45)


@pytest.mark.parametrize("weights", [None, np.arange(1, 21, dtype=np.float32)])
def test_the_sampled_neighbours_share_the_weight_of_all(weights):
    graph = star(20, weights)
    batch = Sampler(graph, [4]).around(np.array([2]), np.random.default_rng(0))
    row = batch.sum.to_dense()[0]
    torch.testing.assert_close((row[0], row.sum()), (torch.tensor(1.0), graph.degree[2]))
    torch.testing.assert_close(batch.degree, graph.degree[batch.nodes])


def test_a_batchs_edges_keep_their_weights_and_attributes():
    plain = weighted(small_graph())
    graph = replace(plain, edge_attr=plain.edge_index.T.astype(np.float32))
    whole = Adjacency(read_edges(graph, GraphSettings(self_loops=False)), graph.num_nodes)
    batch = Sampler(whole, [2, 2]).around(np.array([5, 50]), np.random.default_rng(0))
    ends = batch.nodes[batch.edge_index]
    torch.testing.assert_close(batch.edge_attr, ends.T.float())
    torch.testing.assert_close(batch.edge_weight, 0.25 + ends.sum(dim=0) % 5)


def test_a_hub_with_a_million_neighbours_makes_a_small_batch():
    sampler = Sampler(star(1_000_000), TrainSettings().fanout_over(3))
    assert sampler.around(np.array([2]), np.random.default_rng(0)).num_nodes == 2001
    assert sampler.around(np.array([7]), np.random.default_rng(0)).num_nodes <= 12


def test_epochs_of_a_few_steps_pass_over_every_training_node_in_turn():
    task = small_task("mlp", batch_size=13, steps=2)
    batches, taken = Trainer(task).build(FIRST).batches, []
    for epoch in range(6):
        with batches.after_epoch(epoch, lambda step: taken.append(step.graph.members) or torch.zeros(1), []):
            assert len(taken) == 2 * (epoch + 1)
    nodes = task.train[0].nodes
    assert (len(nodes), len(taken), max(map(len, taken))) == (73, 12, 13)
    passes = np.concatenate(taken).reshape(2, -1)
    assert sorted(passes[0]) == sorted(passes[1]) == sorted(nodes)
    assert list(passes[0]) != list(passes[1])


def test_an_epoch_is_scored_by_its_mean_weights_and_the_next_goes_on_from_its_last():
    batches, weight = Trainer(small_task("mlp", batch_size=5, steps=3)).build(FIRST).batches, torch.zeros(1)
    with batches.after_epoch(0, lambda step: weight.add_(6).clone(), [weight]) as loss:
        assert (weight.item(), loss.item()) == pytest.approx(((6 + 2 * 12 + 3 * 18) / 6, 12))
    assert weight == 18


def test_a_step_depends_only_on_the_seeds_and_its_number():
    def members(numbers, seed=0):
        batches = Trainer(small_task(seed=seed, batch_size=10, fanout=2)).build(FIRST).batches
        return [batches.step(number).graph.members.tolist() for number in numbers][-1]

    assert members([9]) == members(range(10)) != members([9], seed=1)


def test_batches_learn_and_no_stack_has_a_say():
    task = small_task("sage", small_graph(nodes=300), splits=2, epochs=4, batch_size=32, fanout=(5, 2), stack=2)
    assert make_plan(task).stack_size == 1
    with using_kernels():
        outcomes = Trainer(task).train(tuple(task.replicates))
        (alone,) = Trainer(task).train((task.replicates[1],))
    assert [outcome.replicate for outcome in outcomes] == task.replicates
    np.testing.assert_array_equal(outcomes[1].logits, alone.logits)
    assert alone.logits.shape == (300, 3)
    assert alone.val > 0.6


def test_the_fanout_may_be_written_as_in_pyg_and_its_last_entry_goes_on():
    for fanout, expected in {(-1, 5): [None, 5, 5], 7: [7, 7, 7], None: [None] * 3, (4, 3, 2, 1): [4, 3, 2]}.items():
        assert TrainSettings(batch_size=1, fanout=fanout).fanout_over(3) == expected


@pytest.mark.parametrize("settings", [{"fanout": 5}, {"steps": 5}, {"batch_size": 5, "fanout": ()}])
def test_keys_that_would_change_nothing_are_refused(settings):
    with pytest.raises(UserError, match=f"train.{list(settings)[-1]}"):
        TrainSettings(**settings)
