"""The scores and the class weights, against scikit-learn and torch."""

from dataclasses import replace

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from sklearn import metrics
from sklearn.utils.class_weight import compute_class_weight

from hetero_bench.training.loop import Trainer
from hetero_bench.training.scoring.decisions import Decision
from hetero_bench.training.scoring.labeled import Labeled
from hetero_bench.training.scoring.scores import SCORES
from hetero_bench.training.scoring.targets import Targets
from tests.toys import small_graph, small_task


def best_macro_f1(labels, margins):
    return max(metrics.f1_score(labels, margins >= least, average="macro") for least in margins)


@pytest.mark.filterwarnings("ignore:y_pred contains classes")
@pytest.mark.parametrize(
    ("score", "classes", "rare", "expected"),
    [
        ("balanced_accuracy", 4, 1, lambda y, z: metrics.balanced_accuracy_score(y, z.argmax(1))),
        ("f1_macro", 4, 1, lambda y, z: metrics.f1_score(y, z.argmax(1), average="macro")),
        ("f1_macro", 2, 1, lambda y, z: best_macro_f1(y, z[:, 1] - z[:, 0])),
        ("average_precision", 2, 1, lambda y, z: metrics.average_precision_score(y, z[:, 1] - z[:, 0])),
        ("average_precision", 2, 0, lambda y, z: metrics.average_precision_score(y == 0, z[:, 0] - z[:, 1])),
    ],
)
def test_scores_are_right_for_a_stack_of_unequal_parts_with_ties(score, classes, rare, expected):
    random = np.random.default_rng(0)
    labels = random.integers(min(classes, 3), size=60)  # of four classes, one has no node
    logits = random.integers(4, size=(2, 60, classes)).astype(np.float32)
    parts = [Labeled.where(np.arange(60) < size, labels, rare) for size in (50, 31)]
    targets = Targets(parts, 60)
    found = SCORES[score].formula(targets, targets.pick(torch.from_numpy(logits)))
    assert found.tolist() == pytest.approx([expected(p.labels, z[p.nodes]) for p, z in zip(parts, logits, strict=True)])


def test_balanced_weights_are_scikit_learns():
    labels, logits = np.array([0] * 17 + [1] * 3 + [2] * 5), torch.randn(2, 25, 3)
    parts = [Labeled.where(np.arange(25) >= start, labels) for start in (0, 9)]
    targets = Targets(parts, 25, balanced=True)
    for found, part, rows in zip(targets.loss(targets.pick(logits)), parts, logits, strict=True):
        weights = torch.tensor(compute_class_weight("balanced", classes=np.arange(3), y=part.labels)).float()
        torch.testing.assert_close(found, F.cross_entropy(rows[part.nodes], torch.tensor(part.labels), weights))


def test_the_threshold_comes_from_validation_alone():
    task = small_task("mlp", small_graph(classes=2), score="f1_macro")
    margins = np.zeros(120, dtype=np.float32)
    margins[:8] = [-5, -4, -3, -2.5, -2, -1, -2.2, -2.3]
    logits = np.stack([np.zeros_like(margins), margins], axis=1)
    decision = Decision(task, logits, Labeled(np.arange(6), np.array([0, 0, 0, 0, 1, 1])))
    assert decision.threshold == pytest.approx(1 / (1 + np.exp(2.25)))
    assert decision.predicted[:8].tolist() == [0, 0, 0, 0, 1, 1, 1, 0]
    assert decision.score(Labeled(np.array([6, 7]), np.array([0, 1]))) == 0


def test_on_a_users_graph_a_tie_goes_to_the_lower_loss():
    graph = small_graph(classes=2)
    graph = replace(graph, y=(np.arange(120) % 15 == 0).astype(int))
    task = small_task("mlp", graph, epochs=15, lr=0.003)
    benchmarks, users = (
        Trainer(replace(task, ties_by_loss=flag)).train(tuple(task.replicates)) for flag in (False, True)
    )
    for first, lowest in zip(benchmarks, users, strict=True):
        tied = np.flatnonzero(first.curves["val_score"] == first.val)
        assert len(tied) > 1
        assert (first.best_epoch, lowest.best_epoch) == (tied[0], tied[first.curves["val_loss"][tied].argmin()])
