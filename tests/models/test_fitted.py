import numpy as np
import pytest
from scipy.special import softmax
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression

from hetero_bench.models import fitted
from tests.toys import factory, small_graph


@pytest.mark.parametrize("classes", [2, 3])
def test_the_arrays_of_logistic_regression_give_its_probabilities(classes):
    graph = small_graph(classes=classes)
    known = np.where(np.arange(120) < 80, graph.y, -1)
    model = factory("logreg")(90, classes + 1)
    logits = model.logits(model.fit(graph.x, graph.edges, known, None, 0), graph.x, graph.edges, known)
    expected = LogisticRegression().fit(graph.x[:80], graph.y[:80]).predict_proba(graph.x)
    np.testing.assert_allclose(softmax(logits, axis=1), np.pad(expected, [(0, 0), (0, 1)]), atol=1e-5)


def test_the_arrays_of_a_forest_give_its_probabilities():
    random = np.random.default_rng(0)
    table, labels = random.normal(size=(200, 6)).astype(np.float32), random.choice([0, 2, 3], 200)
    forest = ExtraTreesClassifier(7, min_samples_leaf=2, random_state=0).fit(table[:150], labels[:150])
    votes = fitted.votes(fitted.as_arrays([forest], 4), table, 4)
    np.testing.assert_allclose(votes[:, [0, 2, 3]], forest.predict_proba(table), atol=1e-6)


@pytest.mark.parametrize("classes", [3, 30])
def test_trees_grown_in_batches_are_the_forest_of_their_seed(monkeypatch, classes):
    monkeypatch.setattr(fitted, "BATCH_BYTES", 30_000)
    graph = small_graph(sparse=False)
    random = np.random.default_rng(0)
    known = np.where(np.arange(120) < 80, random.integers(classes, size=120), -1)
    weights = random.random(80)
    model = factory("trees", trees=11)(16, classes)
    state = model.fit(graph.x, graph.edges, known, weights, 5)
    table = model.table(state, graph.x, graph.edges, known)
    forest = ExtraTreesClassifier(11, min_samples_leaf=2, random_state=5).fit(table[:80], known[:80], weights)
    votes = fitted.votes(state, table, classes)
    np.testing.assert_allclose(votes[:, forest.classes_], forest.predict_proba(table), atol=1e-6)


@pytest.mark.filterwarnings("ignore:The number of unique classes")
def test_a_forest_of_many_classes_is_hardly_larger_than_one_of_few():
    graph = small_graph(sparse=False)

    def stored_bytes(classes):
        known = np.random.default_rng(0).integers(classes, size=120)
        state = factory("trees", trees=10)(16, classes).fit(graph.x, graph.edges, known, None, 0)
        return sum(array.nbytes for array in state.values())

    assert stored_bytes(100) < 2 * stored_bytes(5)


@pytest.mark.parametrize("directed", [False, True])
def test_no_column_of_a_node_shows_its_own_label(directed):
    graph, model = small_graph(sparse=False), factory("trees")(16, 3)
    edges = graph.edges.take(np.random.default_rng(0).random(graph.edge_index.shape[1]) < 0.7)
    state, other = {"is_directed": directed}, graph.y.copy()
    other[0] = (other[0] + 1) % 3
    before, after = (model.table(state, graph.x, edges, known) for known in (graph.y, other))
    assert np.array_equal(before[0], after[0])
    assert not np.array_equal(before, after)


def test_the_summaries_of_the_edges_neither_are_reduced_nor_crowd_out_other_features():
    graph = small_graph()
    summaries = np.random.default_rng(0).normal(size=(120, 40)).astype(np.float32)
    x, model = np.hstack([graph.x.toarray(), summaries]), factory("trees", trees=1)(130, 3)
    alone = model.fit(x[:, :90], graph.edges, graph.y, None, 0)["components"]
    together = model.fit(x, graph.edges, graph.y, None, 0, summaries=40)["components"]
    np.testing.assert_allclose(x @ together, np.hstack([x[:, :90] @ alone, summaries]), atol=1e-5)
