import numpy as np
import pytest

from hetero_bench import graph_metrics
from hetero_bench.base.errors import UserError
from hetero_bench.data.synthetic import Synthetic


@pytest.mark.parametrize("homophily", [0, 0.3, 0.8, 1])
def test_the_graph_has_its_homophily_and_m_edges_a_new_node(homophily):
    graph = Synthetic(num_nodes=3000, homophily=homophily).generate()
    assert graph_metrics(graph).h_edge == pytest.approx(homophily, abs=0.02)
    assert graph.num_edges == 20 + 5 * (3000 - 20)


def test_attachment_is_preferential():
    degrees = np.bincount(Synthetic(num_nodes=3000).generate().edge_index[0])
    assert degrees.max() > 100  # uniform attachment gives about 40


def test_circular_mixing_falls_off_with_distance():
    graph = Synthetic(num_nodes=6000, num_classes=6, homophily=0.2, mixing="circular").generate()
    rows = [np.roll(row, -label) for label, row in enumerate(graph_metrics(graph).compatibility)]
    np.testing.assert_allclose(np.mean(rows, axis=0), [0.2, *(0.8 * np.array([4, 2, 1, 2, 4]) / 13)], atol=0.01)


def test_the_seed_decides_the_graph():
    assert len({Synthetic(seed=seed).generate().fingerprint for seed in (0, 0, 1)}) == 2


@pytest.mark.parametrize("settings", [{"num_classes": 1}, {"num_nodes": 20}])
def test_impossible_graphs_are_refused(settings):
    with pytest.raises(UserError, match=next(iter(settings))):
        Synthetic(**settings)
