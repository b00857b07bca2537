import numpy as np
import pytest
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from hetero_bench.data.edges import Edges
from tests.toys import factory, small_graph, weighted

GRAPH = weighted(small_graph(sparse=False))
KNOWN = np.where(np.arange(120) < 80, GRAPH.y, -1)


def dense_links():
    links = np.zeros((120, 120))
    links[tuple(GRAPH.edge_index[::-1])] = GRAPH.edge_weight
    np.fill_diagonal(links, 0)
    return links


def probabilities(name, edges=GRAPH.edges, **changes):
    model = factory(name, **changes)(16, 3)
    return softmax(model.logits(model.fit(GRAPH.x, edges, KNOWN, None, 0), GRAPH.x, edges, KNOWN), axis=1)


@pytest.mark.parametrize(("name", "changes"), [("link", {}), ("svd", {"rank": 120})])
def test_link_and_an_svd_of_full_rank_are_logistic_regression_on_the_scaled_rows(name, changes):
    rows = dense_links() ** 0.5 / (dense_links() > 0).sum(axis=0) ** 0.25
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    expected = LogisticRegression(C=10).fit(rows[:80], GRAPH.y[:80]).predict_proba(rows)
    np.testing.assert_allclose(probabilities(name, **changes), expected, atol=1e-4)


def test_the_vote_follows_its_formula_in_which_no_path_returns():
    steps = dense_links() / dense_links().sum(axis=1, keepdims=True)
    two_steps, labels = steps @ steps, KNOWN[:, None] == np.arange(3)
    np.fill_diagonal(two_steps, 0)
    far = two_steps @ labels + 1e-3 * labels.sum(axis=0) / 80
    votes = (steps > 0).sum(axis=1, keepdims=True) * steps @ labels + far / far.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(probabilities("vote"), votes / votes.sum(axis=1, keepdims=True), atol=1e-4)


@pytest.mark.parametrize("name", ["link", "svd", "vote"])
def test_loops_alone_show_no_node_its_label(name):
    found = probabilities(name, Edges(np.stack([np.arange(120)] * 2)))
    np.testing.assert_allclose(found, np.tile(np.bincount(GRAPH.y[:80]) / 80, (120, 1)), atol=1e-3)


@pytest.mark.parametrize("name", ["link", "svd", "vote"])
def test_nodes_in_another_order_and_a_new_twin_get_the_same_answers(name):
    model = factory(name)(16, 3)
    state = model.fit(GRAPH.x, GRAPH.edges, KNOWN, None, 0)
    twin = GRAPH.edges.take(GRAPH.edge_index[1] == 100)
    twin.edge_index[1] = 120
    edges = GRAPH.edges.followed_by(twin)
    edges, places = edges._replace(edge_index=120 - edges.edge_index), np.append(-1, np.arange(120)[::-1])
    found = model.logits(model.carried_over(state, places), None, edges, np.append(-1, KNOWN[::-1]))
    expected = model.logits(state, GRAPH.x, GRAPH.edges, KNOWN)
    np.testing.assert_allclose(found[::-1], expected[[*range(120), 100]], atol=1e-6)
