"""Weights and attributes stay with their edges."""

from dataclasses import replace

import numpy as np
import pytest

from hetero_bench.base.errors import UserError
from hetero_bench.data.graph import Graph
from hetero_bench.data.transforms import GraphSettings, add_noise, read_edges

X, Y = np.eye(4), np.array([0, 1, 0, 1])
# source, target, weight, attribute
ROWS = [(1, 0, 3, 30), (0, 1, 2, 10), (2, 2, 7, 70), (0, 1, 4, 20), (1, 2, 0.5, 50), (2, 3, 0, 60)]


def create(rows=ROWS, directed=True):
    source, target, weight, attr = np.array(rows, dtype=float).reshape(-1, 4).T
    edge_index = np.stack([source, target]).astype(int)
    return Graph.create(X, Y, edge_index, directed=directed, edge_weight=weight, edge_attr=attr)


def rows_of(edges):
    return [tuple(row) for row in np.c_[edges.edge_index.T, edges.edge_weight, edges.edge_attr].tolist()]


def test_repeats_add_their_weights_and_average_their_attributes_and_weight_0_is_no_edge():
    assert rows_of(create()) == [(0, 1, 6, 15), (1, 0, 3, 30), (1, 2, 0.5, 50), (2, 2, 7, 70)]


def test_without_direction_the_two_ways_are_repeats_and_a_loop_counts_once():
    expected = [(0, 1, 9, 20), (1, 0, 9, 20), (1, 2, 0.5, 50), (2, 1, 0.5, 50), (2, 2, 7, 70)]
    assert rows_of(create(directed=False)) == expected
    assert create(expected, directed=False).fingerprint == create(directed=False).fingerprint


@pytest.mark.parametrize(
    ("neighbors", "pairs"),
    [
        ("in", [(0, 1, 6, 15), (1, 0, 3, 30), (1, 2, 0.5, 50)]),
        ("out", [(0, 1, 3, 30), (1, 0, 6, 15), (2, 1, 0.5, 50)]),
        ("both", [(0, 1, 9, 22.5), (1, 0, 9, 22.5), (1, 2, 0.5, 50), (2, 1, 0.5, 50)]),
    ],
)
def test_each_message_has_the_weight_of_its_edge(neighbors, pairs):
    assert rows_of(read_edges(create(), GraphSettings(neighbors, self_loops=False))) == pairs
    loops = [(0, 0, 1, 0), (1, 1, 1, 0), (2, 2, 7, 70), (3, 3, 1, 0)]
    assert rows_of(read_edges(create(), GraphSettings(neighbors, self_loops=True))) == sorted(pairs + loops)


@pytest.mark.parametrize("directed", [False, True])
def test_a_graph_may_lose_all_its_edges(directed):
    graph = create([(0, 1, 0, 1)], directed)
    assert graph.num_edges == 0
    assert read_edges(graph, GraphSettings()).edge_attr.shape == (4, 1)


def test_the_fingerprint_holds_the_values_but_not_the_order_of_the_rows():
    graph = create()
    assert create(ROWS[::-1]).fingerprint == graph.fingerprint
    others = replace(graph, edge_weight=2 * graph.edge_weight), replace(graph, edge_attr=None)
    assert len({graph.fingerprint, *(other.fingerprint for other in others)}) == 3
    plain = Graph.create(X, Y, graph.edge_index, directed=True)
    assert Graph.create(X, Y, graph.edge_index, directed=True, edge_weight=np.ones(4)).fingerprint == plain.fingerprint


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"edge_weight": [1, -2]}, "weight -2"),
        ({"edge_weight": [1, np.nan]}, "weight nan"),
        ({"edge_weight": [1, np.inf]}, "weight inf"),
        ({"edge_weight": [1e37, 1e37]}, "add up"),
        ({"edge_weight": [1, 2, 3]}, "each of the 2 edges"),
        ({"edge_attr": np.ones((3, 2))}, "each of the 2 edges"),
    ],
)
def test_values_that_cannot_be_used_are_refused(values, words):
    with pytest.raises(UserError, match=words):
        Graph.create(X, Y, np.array([[0, 1], [1, 2]]), directed=True, **values)


def test_noise_looks_like_the_real_edges():
    graph = create(directed=False)
    added = set(rows_of(add_noise(graph, 2, seed=0))) - set(rows_of(graph))
    assert len(added) == 8
    assert {row[2:] for row in added} == {(9, 20), (0.5, 50)}
    assert added == {(target, source, *values) for source, target, *values in added}
