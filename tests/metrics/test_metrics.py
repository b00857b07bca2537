import math
from dataclasses import asdict

import networkx as nx
import numpy as np
import pytest
import torch
from torch_geometric.data import Data
from torch_geometric.utils import homophily

import hetero_bench
from hetero_bench import graph_metrics, h_neighbor, h_neighbor_by_class, nic
from hetero_bench.base.errors import UserError
from hetero_bench.data.graph import dense
from tests.data.test_readers import read
from tests.toys import small_graph

NAMES = ("nic", "nic_no_loops", "h_neighbor", "h_edge", "h_node", "h_adjusted", "label_informativeness")
# From an independent implementation.
CHECKED = {
    "texas": (0.3584, 0.3083, 0.7417, 0.0609, 0.0567, -0.2936, 0.1923),
    "wisconsin": (0.2885, 0.2163, 0.7825, 0.1778, 0.1552, -0.1733, 0.1311),
    "cornell": (0.2478, 0.0733, 0.8388, 0.2960, 0.3009, -0.0790, 0.0169),
    "actor": (0.1350, 0.0138, 0.9729, 0.2167, 0.2199, 0.0028, 0.0002),
    "chameleon": (0.5922, 0.5623, 0.9216, 0.2299, 0.2471, 0.0324, 0.0480),
    "squirrel": (0.2520, 0.2352, 0.9193, 0.2221, 0.2172, 0.0067, 0.0015),
    "cora": (1.5544, 1.2043, 0.7095, 0.8100, 0.8252, 0.7711, 0.5904),
    "citeseer": (1.2077, 0.7275, 0.8564, 0.7355, 0.7062, 0.6707, 0.4508),
    "pubmed": (0.6855, 0.4550, 0.8420, 0.8024, 0.7924, 0.6860, 0.4093),
}


def as_data(graph):
    x, y, edge_index = map(torch.from_numpy, (dense(graph.x), graph.y, graph.edge_index))
    return Data(x=x, y=y, edge_index=edge_index)


def data_of(labels, edges):
    return Data(y=torch.tensor(labels), edge_index=torch.tensor(edges, dtype=torch.long).view(-1, 2).T)


def scalars(data):
    return {name: value for name, value in asdict(graph_metrics(data)).items() if not isinstance(value, list)}


@pytest.mark.parametrize("name", CHECKED)
def test_the_papers_graphs_have_their_known_metrics(name, real_data):
    dataset, graph, _ = read(name, real_data)
    metrics = graph_metrics(as_data(graph), dataset.nic_neighbors)
    assert [getattr(metrics, key) for key in NAMES] == pytest.approx(CHECKED[name], abs=1e-4)


@pytest.mark.parametrize(
    ("name", "printed"), {"actor": 0.98, "squirrel": 0.92, "chameleon": 0.91, "citeseer": 0.87, "pubmed": 0.85}.items()
)
def test_h_neighbor_as_published_rounds_to_the_papers_value(name, printed, real_data):
    assert round(graph_metrics(read(name, real_data)[1]).h_neighbor_as_published, 2) == printed


def test_h_neighbor_as_published_follows_the_edges_and_weighs_the_classes_alike():
    metrics = graph_metrics(data_of([0, 0, 0, 2, 2], [(0, 1), (2, 3), (3, 4)]))
    assert metrics.h_neighbor_as_published_by_class == pytest.approx([1, math.nan, 0], nan_ok=True)
    assert metrics.h_neighbor_as_published == pytest.approx(0.5)


def test_homophily_equals_pyg_and_networkx():
    data = as_data(small_graph())
    metrics = graph_metrics(data)
    for ours, method in ((metrics.h_edge, "edge"), (metrics.h_node, "node"), (metrics.h_class, "edge_insensitive")):
        assert ours == pytest.approx(homophily(data.edge_index, data.y, method=method), abs=1e-6)
    graph = nx.Graph(data.edge_index.T.tolist())
    nx.set_node_attributes(graph, dict(enumerate(data.y.tolist())), "y")
    assert metrics.h_adjusted == pytest.approx(nx.attribute_assortativity_coefficient(graph, "y"))


def test_a_bipartite_graph_is_wholly_heterophilic_and_wholly_informative():
    data = data_of([0, 0, 1, 1], [(0, 2), (0, 3), (1, 2), (1, 3)])
    metrics = graph_metrics(data)
    assert nic(data, "both", self_loops=False) == pytest.approx(math.log(2))
    assert (h_neighbor(data), metrics.h_edge, metrics.h_adjusted) == pytest.approx((0, 0, -1), abs=1e-12)
    assert (metrics.label_informativeness, metrics.compatibility) == (1, [[0, 1], [1, 0]])


def test_h_neighbor_is_one_for_a_class_whose_nodes_see_different_labels():
    data = data_of([0, 0, 0, 0, 1, 1], [(0, 1), (2, 4), (3, 5)])
    assert h_neighbor_by_class(data) == pytest.approx([1, 0])
    assert h_neighbor(data) == pytest.approx(4 / 6)


def test_renumbering_nodes_and_classes_changes_nothing():
    data, order = as_data(small_graph()), torch.randperm(120)
    renumbered = Data(y=(data.y[order] + 1) % 3, edge_index=order.argsort()[data.edge_index])
    assert scalars(renumbered) == pytest.approx(scalars(data))


@pytest.mark.parametrize("unlabeled", [-1, math.nan])
def test_unlabelled_nodes_and_their_edges_are_left_out(unlabeled):
    with_them = data_of([[unlabeled], [0], [1], [1]], [(0, 1), (3, 0), (1, 2), (2, 3)])
    assert scalars(with_them) == pytest.approx(scalars(data_of([0, 1, 1], [(0, 1), (1, 2)])))


def test_undefined_values_are_nan():
    one_class, no_edges = graph_metrics(data_of([0, 0], [(0, 1)])), graph_metrics(data_of([0, 1], []))
    assert (one_class.nic, one_class.h_edge, no_edges.nic_no_loops, no_edges.h_node) == (0, 1, 0, 0)
    assert np.isnan([one_class.h_neighbor, one_class.h_adjusted, no_edges.h_edge]).all()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (Data(edge_index=torch.tensor([[0], [1]])), "Set data.y"),
        (data_of([[0, 1], [1, 0]], [(0, 1)]), "one-hot"),
        (data_of([0.5, 1], [(0, 1)]), "whole numbers"),
        (data_of([-1, -1], [(0, 1)]), "No node has a label"),
        (data_of([0, 1], [(0, 2)]), "names nodes from 0 to 2"),
    ],
)
def test_bad_input_is_explained(data, message):
    with pytest.raises(UserError, match=message):
        nic(data)


def test_the_metrics_are_public_functions():
    metrics = {"GraphMetrics", "graph_metrics", "h_neighbor", "h_neighbor_by_class", "nic"}
    assert set(hetero_bench.__all__) == metrics | {"UserError", "load", "predict", "results", "train"}
