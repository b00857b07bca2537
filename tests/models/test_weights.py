"""Edge weights, from the matrices to a saved model's answers."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from torch_geometric import nn as pyg
from torch_geometric.utils import scatter

from hetero_bench.config import builtin
from hetero_bench.data.edges import Edges
from hetero_bench.data.graph import Graph
from hetero_bench.data.splits import SplitSettings, random_splits
from hetero_bench.data.transforms import GraphSettings, read_edges
from hetero_bench.nn import Adjacency, GCNConv
from hetero_bench.nn.switch import using_kernels
from hetero_bench.predicting.origin import Origin, TrainingGraph
from hetero_bench.training.loop import Trainer
from tests.toys import EDGES, NODES, factory, small_graph, small_task, toy_inputs, toy_model, weighted

PAGE = (Path(__file__).parents[2] / "docs/models.md").read_text(encoding="utf-8")
WEIGHTS = np.random.default_rng(0).uniform(0.05, 3, EDGES.shape[1]).astype(np.float32)
EDGE_INDEX, EDGE_WEIGHT = torch.from_numpy(EDGES), torch.from_numpy(WEIGHTS).double()


def adjacency(weights=WEIGHTS):
    return Adjacency(Edges(EDGES, weights), NODES, dtype=np.float64)


@pytest.mark.parametrize("self_loops", [False, True])
def test_gcn_is_pygs(self_loops):
    x, _ = toy_inputs()
    graph = Graph.create(x.numpy(), np.zeros(NODES), EDGES, directed=True, edge_weight=WEIGHTS)
    reads = Adjacency(read_edges(graph, GraphSettings("in", self_loops)), NODES, dtype=np.float64)
    ours, theirs = GCNConv(20, 4).double(), pyg.GCNConv(20, 4, add_self_loops=self_loops).double()
    theirs.load_state_dict({"lin.weight": ours.linear.matrix.T, "bias": ours.linear.bias[0]})
    pairs = EDGE_INDEX[0] != EDGE_INDEX[1] if not self_loops else slice(None)
    torch.testing.assert_close(ours(x, reads), theirs(x, EDGE_INDEX[:, pairs], EDGE_WEIGHT[pairs]))


def test_the_sum_and_the_mean_are_pygs():
    (x, _), graph = toy_inputs(), adjacency()
    summed = pyg.SimpleConv()
    torch.testing.assert_close(graph.sum @ x, summed(x, graph.edge_index, graph.edge_weight))
    shares = EDGE_WEIGHT / scatter(EDGE_WEIGHT, EDGE_INDEX[1])[EDGE_INDEX[1]]
    torch.testing.assert_close(graph.mean @ x, summed(x, EDGE_INDEX, shares))
    unweighted = Adjacency(graph.edges, graph.num_nodes, dtype=graph.dtype)
    torch.testing.assert_close(unweighted.mean @ x, pyg.SimpleConv("mean")(x, EDGE_INDEX))


@pytest.mark.parametrize("name", ["gcn", "sage", "dir_gnn", "acm_gcn"])
def test_a_normalised_model_does_not_depend_on_the_weights_unit(name):
    (x, _), model = toy_inputs(), toy_model(name)
    torch.testing.assert_close(model(x, adjacency(WEIGHTS / 1024)), model(x, adjacency()))


@pytest.mark.slow
def test_the_manual_lists_the_models_that_use_weights():
    listed = {
        row: set(re.findall(r"`(\w+)`", re.search(rf"(?m)^\| {row} the weights \|(.*)", PAGE)[1]))
        for row in ("Use", "Ignore")
    }
    assert listed["Use"] | listed["Ignore"] == set(builtin.options("model")) - {"custom", "auto"}
    graph = small_graph(sparse=False, nodes=30)
    using = set()
    for name in (listed["Use"] | listed["Ignore"]) - {"geom_gcn_p", "geom_gcn_s"}:  # which differ only in a file
        model = factory(name, trees=2) if name == "trees" else name
        tasks = (small_task(model, each, splits=1, epochs=1) for each in (graph, weighted(graph)))
        plain, weighed = (Trainer(task).train(tuple(task.replicates))[0].logits for task in tasks)
        if not np.array_equal(plain, weighed):
            using.add(name)
    assert using == listed["Use"]


@pytest.mark.parametrize("name", ["cagnn_gcn", "gin"])
def test_a_stack_in_the_kernels_trains_as_one_replicate_in_torch(name):
    task = small_task(name, weighted(small_graph()), epochs=3)
    (alone,) = Trainer(task).train((task.replicates[1],))
    with using_kernels():
        stacked = Trainer(task).train(tuple(task.replicates))[1]
    np.testing.assert_allclose(stacked.logits, alone.logits, atol=1e-3)
    (plain,) = Trainer(replace(task, edge_weight=None)).train((task.replicates[1],))
    assert not np.allclose(plain.logits, alone.logits, atol=1e-3)


def test_a_saved_model_finds_each_weight_again_and_notices_other_ones():
    graph = weighted(small_graph(sparse=False))
    training = TrainingGraph.of(graph, random_splits(graph.y, SplitSettings(count=1)).members)
    order = np.random.default_rng(0).permutation(graph.num_nodes)
    renumbered = graph.edges._replace(edge_index=np.argsort(order)[graph.edge_index])
    shuffled = Graph.create(graph.x[order], graph.y[order], directed=False, **renumbered._asdict())
    origin = Origin.find(training, shuffled)
    assert origin.is_unchanged
    np.testing.assert_array_equal(origin.graph.edge_weight, graph.edge_weight)
    assert not Origin.find(training, replace(graph, edge_weight=2 * graph.edge_weight)).is_unchanged
