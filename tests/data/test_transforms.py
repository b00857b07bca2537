import numpy as np
import pytest

from hetero_bench.base.errors import UserError
from hetero_bench.data.graph import Graph, dense
from hetero_bench.data.transforms import GraphSettings, add_noise, model_inputs, scale_features
from tests.toys import small_graph

X = np.array([[1.0, 3.0, 5.0], [0.0, 0.0, 0.0], [2.0, 0.0, 0.0]])
PATH = Graph.create(X, np.array([0, 1, 0]), np.array([(0, 1), (0, 1), (1, 2), (2, 2)]).T, directed=True)


def pairs(edge_index):
    return sorted(map(tuple, edge_index.T.tolist()))


@pytest.mark.parametrize("self_loops", [False, True])
@pytest.mark.parametrize(
    ("neighbors", "expected"),
    [("in", [(0, 1), (1, 2)]), ("out", [(1, 0), (2, 1)]), ("both", [(0, 1), (1, 0), (1, 2), (2, 1)])],
)
def test_neighbors_and_self_loops_decide_who_reads_whom(neighbors, expected, self_loops):
    _, reads = model_inputs(PATH, GraphSettings(neighbors=neighbors, self_loops=self_loops))
    assert pairs(reads.edge_index) == sorted(expected + [(0, 0), (1, 1), (2, 2)] * self_loops)


def test_row_normalisation_keeps_a_zero_row_and_refuses_negative_values():
    np.testing.assert_allclose(scale_features(X, "row_normalized"), [[1 / 9, 3 / 9, 5 / 9], [0, 0, 0], [1, 0, 0]])
    with pytest.raises(UserError, match="negative"):
        scale_features(-X, "row_normalized")


def test_standardisation_keeps_a_constant_column_finite():
    x = scale_features(np.c_[X, np.ones(3)], "standardized")
    np.testing.assert_allclose([x.mean(axis=0), x.std(axis=0)], [[0, 0, 0, 0], [1, 1, 1, 0]], atol=1e-6)


@pytest.mark.parametrize("scaling", ["row_normalized", "standardized"])
def test_sparse_and_dense_features_scale_alike(scaling):
    x = small_graph().x
    np.testing.assert_allclose(dense(scale_features(x, scaling)), dense(scale_features(dense(x), scaling)))


@pytest.mark.parametrize("share", [0.25, 5])
def test_noise_adds_its_share_of_new_edges(share):
    graph = small_graph()
    noisy = add_noise(graph, share, seed=0)
    assert noisy.num_edges == graph.num_edges + round(share * graph.num_edges)
    assert set(pairs(graph.edge_index)) < set(pairs(noisy.edge_index)) == set(pairs(noisy.edge_index[::-1]))
    assert noisy.fingerprint == add_noise(graph, share, seed=0).fingerprint != add_noise(graph, share, 1).fingerprint


def test_noise_can_fill_a_graph_but_no_more():
    assert add_noise(PATH, 0.5, seed=0).num_edges == 3
    with pytest.raises(UserError, match="only 1 pairs"):
        add_noise(PATH, 1, seed=0)
