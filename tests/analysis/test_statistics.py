import numpy as np
import pytest
from scipy import stats

from hetero_bench.analysis.statistics import Difference, Sizes, holm, p_against_best, spearman

SIZES = Sizes(train=480, test=200)


def test_the_corrected_test_is_the_paired_one_with_a_wider_error():
    first, second = np.random.default_rng(0).normal([[0.8], [0.75]], 0.02, size=(2, 10))
    t = stats.ttest_rel(first, second).statistic / np.sqrt(1 + 10 * 200 / 480)
    difference = Difference.between(dict(enumerate(first)), dict(enumerate(second)), SIZES)
    assert difference.p == pytest.approx(2 * stats.t.sf(t, 9))
    assert difference.interval(difference.p)[0] == pytest.approx(0, abs=1e-9)


def test_two_equal_gaps_of_one_node_prove_nothing():
    assert Difference.between({0: 0.805, 1: 0.705}, {0: 0.8, 1: 0.7}, SIZES).p > 0.05


def test_holm():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])


def test_spearman_with_ties():
    x, y = np.random.default_rng(0).integers(5, size=(2, 30))
    assert spearman(x, y) == pytest.approx(stats.spearmanr(x, y).statistic)


def resampled(random, skills):
    """Ten test sets from one graph of 1,000 nodes, on each of which a model is right or wrong by its skill."""
    right = random.random((len(skills), 1000)) < np.array(skills)[:, None]
    tests = [random.permutation(1000)[:200] for _ in range(10)]
    return {model: {split: own[nodes].mean() for split, nodes in enumerate(tests)} for model, own in enumerate(right)}


@pytest.mark.parametrize("models", [2, 6])
def test_equal_models_are_seldom_told_apart(models):
    random = np.random.default_rng(0)
    graphs = [resampled(random, [0.7] * models) for _ in range(400)]
    assert np.mean([min(p_against_best(scores, SIZES).values()) < 0.05 for scores in graphs]) <= 0.05
    plain = [stats.ttest_rel(*(list(scores[model].values()) for model in (0, 1))).pvalue for scores in graphs]
    assert np.mean(np.array(plain) < 0.05) > 0.15  # which is why the usual test will not do


def test_a_real_gap_is_found():
    random = np.random.default_rng(0)
    found = [p_against_best(resampled(random, [0.8, 0.8, 0.6]), SIZES)[2] < 0.05 for _ in range(50)]
    assert np.mean(found) > 0.9
