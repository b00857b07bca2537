from dataclasses import replace

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from hetero_bench.base.errors import UserError
from hetero_bench.data.splits import SplitSettings, random_splits
from hetero_bench.nn.switch import using_kernels
from hetero_bench.training.loop import Trainer
from hetero_bench.training.scoring.decisions import score_nodes
from hetero_bench.training.scoring.labeled import Labeled
from hetero_bench.training.stack import build_stack
from hetero_bench.training.task import Replicate
from tests.toys import MODELS, factory, small_graph, small_task


@pytest.fixture(autouse=True, params=["plain", "fused"])
def path(request):
    with using_kernels(request.param == "fused"):
        yield


def train(task):
    return Trainer(task).train(tuple(task.replicates))


@pytest.mark.parametrize("dropout", [0, 0.5])
@pytest.mark.parametrize("optimizer", ["Adam", "AdamW", "SGD"])
def test_the_loop_equals_a_plain_one(optimizer, dropout):
    task = small_task(factory("cagnn_gcn", dropout=dropout), splits=1, optimizer=optimizer.lower(), weight_decay=0.01)
    trainer, model = Trainer(task), build_stack(task, task.replicates)[0]
    steps = getattr(torch.optim, optimizer)(model.parameters(), lr=0.01, weight_decay=0.01)
    (train_nodes, train_labels), (val_nodes, val_labels) = (map(torch.tensor, p[0][:2]) for p in (task.train, task.val))
    rows, outputs = [], []
    for _ in range(task.settings.epochs):
        steps.zero_grad()
        loss = F.cross_entropy(model.train()(trainer.whole.x, trainer.whole.graph)[train_nodes], train_labels)
        loss.backward()
        steps.step()
        outputs.append(model.eval()(trainer.whole.x, trainer.whole.graph).detach())
        val = outputs[-1][val_nodes]
        rows.append((loss.item(), F.cross_entropy(val, val_labels), (val.argmax(1) == val_labels).double().mean()))

    (outcome,) = train(task)
    np.testing.assert_allclose(np.array(list(outcome.curves.values())).T, rows, rtol=1e-4)
    assert outcome.best_epoch == np.argmax([row[2] for row in rows])
    np.testing.assert_allclose(outcome.logits, outputs[outcome.best_epoch], atol=1e-4)


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("model", MODELS)
def test_stacked_and_single_replicates_agree(model, sparse):
    assert_stacks_agree(small_task(model, small_graph(sparse), splits=2, seeds=2, epochs=4))


@pytest.mark.parametrize("choice", [{"norm": "batch"}, {"norm": "layer"}, {"mixer": "global"}, {"mixer": "concat"}])
def test_stacks_share_no_statistics_or_gates(choice):
    assert_stacks_agree(small_task(factory("cagnn_gcn", **choice), optimizer="sgd", lr=0.1))


def assert_stacks_agree(task):
    for stacked in train(task):
        (single,) = Trainer(task).train((stacked.replicate,))
        for name in ("train_loss", "val_loss"):
            np.testing.assert_allclose(stacked.curves[name], single.curves[name], rtol=2e-3)
        if stacked.best_epoch == single.best_epoch:
            np.testing.assert_allclose(stacked.logits, single.logits, rtol=2e-2, atol=2e-2)


def test_replicates_differ_by_split_seed_index_and_seed():
    def first_weights(seed, replicate):
        return next(build_stack(small_task(seed=seed), [replicate])[0].parameters()).sum().item()

    cases = [(0, Replicate(0, 0)), (0, Replicate(1, 0)), (0, Replicate(0, 1)), (1, Replicate(0, 0))]
    assert len({first_weights(*case) for case in cases * 2}) == len(cases)


@pytest.mark.parametrize("model", ["mlp", "cagnn_gcn"])
def test_scrambled_test_labels_change_no_prediction(model):
    graph = small_graph()
    splits = random_splits(graph.y, SplitSettings(count=1))
    scrambled = np.where(splits.members[0].test, np.random.default_rng(0).permutation(graph.y), graph.y)
    assert (scrambled != graph.y).any()
    (first,), (second,) = (train(small_task(model, replace(graph, y=y), splits)) for y in (graph.y, scrambled))
    assert first.best_epoch == second.best_epoch
    np.testing.assert_array_equal(first.logits, second.logits)


@pytest.mark.parametrize("model", ["mlp", "gcn", "cagnn_gcn", "cagnn_gat"])
def test_a_diverged_replicate_does_not_spoil_its_stack(model):
    task = small_task(model)
    training = Trainer(task).build(tuple(task.replicates))
    for epoch in range(task.settings.epochs):
        if epoch == 3:
            next(training.model.parameters()).data[1] = torch.nan
        training.epoch()
    outcomes, healthy = training.history.outcomes(), train(task)
    assert [outcome.state for outcome in outcomes] == ["complete", "diverged", "complete"]
    for index in (0, 2):
        np.testing.assert_array_equal(outcomes[index].logits, healthy[index].logits)


def test_patience_stops_each_replicate_on_its_own():
    for outcome in train(small_task(epochs=200, patience=5)):
        scores = outcome.curves["val_score"]
        assert len(scores) == outcome.best_epoch + 6
        assert outcome.best_epoch == scores.argmax()


def test_the_epoch_can_be_chosen_by_validation_loss():
    for outcome in train(small_task(epochs=60, select="val_loss")):
        assert outcome.best_epoch == outcome.curves["val_loss"].argmin()
        assert outcome.val == outcome.curves["val_score"][outcome.best_epoch]


def test_roc_auc_counts_ranked_pairs_and_half_of_the_ties():
    random = np.random.default_rng(0)
    logits, labels = random.integers(3, size=(40, 2)).astype(np.float32), random.integers(2, size=40)
    margin = logits[:, 1] - logits[:, 0]
    expected = np.mean((1 + np.sign(margin[labels == 1, None] - margin[labels == 0])) / 2)
    assert score_nodes(logits, Labeled(np.arange(40), labels), "roc_auc") == pytest.approx(expected)


def test_roc_auc_needs_two_classes():
    with pytest.raises(UserError, match=r"dataset\.score=accuracy"):
        small_task(score="roc_auc")
