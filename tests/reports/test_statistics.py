from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from benchmarks.significance import SIGNAL, WEAK_SIGNAL, loses_its_mark, simulated_table
from hetero_bench.reports.significance import Answers, compare, reading_matrix
from hetero_bench.reports.statistics import spearman
from hetero_bench.training.scoring.credits import Guesses
from hetero_bench.training.scoring.scores import SCORES
from hetero_bench.training.task import Replicate

LIBRARY_SCORES = {
    "accuracy": lambda labels, p: metrics.accuracy_score(labels, p.argmax(axis=1)),
    "roc_auc": lambda labels, p: metrics.roc_auc_score(labels, p[:, 1]),
    "balanced_accuracy": lambda labels, p: metrics.balanced_accuracy_score(labels, p.argmax(axis=1)),
    "f1_macro": lambda labels, p: metrics.f1_score(labels, p.argmax(axis=1), average="macro"),
    "average_precision": lambda labels, p: metrics.average_precision_score(labels, p[:, 1]),
}


def scores_only(scores):
    return Answers({Replicate(split, 0): score for split, score in enumerate(scores)}, train_size=480, test_size=200)


def test_without_predictions_the_paired_test_is_corrected_for_overlap():
    first, second = np.random.default_rng(0).normal([[0.8], [0.75]], 0.02, size=(2, 10))
    t = stats.ttest_rel(first, second).statistic / np.sqrt(1 + 10 * 200 / 480)
    difference = compare(scores_only(first), scores_only(second))
    assert difference.p == pytest.approx(stats.t.sf(t, 9))
    assert difference.interval(2 * difference.p)[0] == pytest.approx(0, abs=1e-9)


def test_two_equal_gaps_of_one_node_prove_nothing():
    assert compare(scores_only([0.805, 0.705]), scores_only([0.8, 0.7])).p > 0.05


def test_the_variance_is_that_of_nodes_or_neighbours_plus_that_of_splits():
    random = np.random.default_rng(0)
    first, second = simulated_table(random, 60, 4, [2, 1]).values()
    leads = np.zeros((4, 60))
    gap = np.mean([first.scores[r] - second.scores[r] for r in first.scores])
    for replicate in first.scores:
        nodes = first.test_nodes[replicate.split]
        leads[replicate.split, nodes] = (first.credits[replicate] - second.credits[replicate] - gap) / (4 * len(nodes))
    by_node, of_splits = leads.sum(axis=0), 4 / 3 * (leads.sum(axis=1) ** 2).sum()
    assert compare(first, second).error ** 2 == pytest.approx(by_node @ by_node + of_splits)

    ahead = np.flatnonzero(by_node > 0)
    reads = reading_matrix(np.stack([np.full_like(ahead, ahead[0]), ahead]), 60, "in", loops=False)  # all read one hub
    of_neighbors = ((reads.toarray().T @ by_node) ** 2).sum()
    assert of_neighbors > 2 * by_node @ by_node
    assert compare(replace(first, reads=reads), second).error ** 2 == pytest.approx(of_neighbors + of_splits)


def test_on_a_single_split_seeds_stand_in():
    labels, test = np.arange(200) % 2, {0: np.arange(200) < 100}
    random = np.random.default_rng(0)

    def answers(skill, seeds):
        guesses = {Replicate(0, seed): np.eye(2)[labels ^ (random.random(200) > skill)] for seed in range(seeds)}
        return Answers.of(guesses, test, labels, "accuracy", 100, None)

    assert compare(answers(0.9, 4), answers(0.6, 4)).verdict == "better"
    assert compare(answers(0.9, 1), answers(0.6, 1)).verdict == "not tested"


@pytest.mark.parametrize("score", SCORES)
def test_credits_give_the_score_and_the_error_of_a_bootstrap(score):
    random = np.random.default_rng(0)
    labels = (random.random(600) < 0.25).astype(int)
    chance = stats.norm.cdf(random.normal(labels - 0.7))
    probabilities = np.stack([1 - chance, chance], axis=1)
    credits = SCORES[score].credits(Guesses(probabilities, probabilities.argmax(axis=1), labels, 1))
    assert credits.mean() == pytest.approx(LIBRARY_SCORES[score](labels, probabilities))
    resampled = [LIBRARY_SCORES[score](labels[i], probabilities[i]) for i in random.integers(600, size=(300, 600))]
    assert credits.std() / np.sqrt(600) == pytest.approx(np.std(resampled), rel=0.15)


@pytest.mark.parametrize(("models", "tables"), [(2, 300), (14, 60)])
def test_an_equal_model_seldom_loses_its_mark(models, tables):
    random = np.random.default_rng(0)
    assert np.mean([loses_its_mark(simulated_table(random, 183, 10, [SIGNAL] * models)) for _ in range(tables)]) <= 0.05


def test_a_model_15_points_behind_loses_it():
    random = np.random.default_rng(0)
    signals = [WEAK_SIGNAL, *[SIGNAL] * 13]
    assert np.mean([loses_its_mark(simulated_table(random, 183, 10, signals)) for _ in range(60)]) >= 0.9


def test_spearman_with_ties():
    x, y = np.random.default_rng(0).integers(5, size=(2, 30))
    assert spearman(x, y) == pytest.approx(stats.spearmanr(x, y).statistic)
