"""Rows with settings of their own in one stack, and stacks that narrow."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from hetero_bench.models import MLP
from hetero_bench.nn.switch import using_kernels
from hetero_bench.training import loop
from hetero_bench.training.loop import Trainer
from hetero_bench.training.stack import can_share_stack
from hetero_bench.training.stack_training import StackTraining
from hetero_bench.training.task import Replicate, Variant
from tests.toys import MODELS, factory, small_graph, small_task

POINTS = [(0.01, 0.0, 0.5), (0.05, 0.005, 0.0), (0.002, 0.05, 0.1), (0.05, 0.0, 0.5)]  # lr, weight decay, dropout
ROWS = (Replicate(0, 0), Replicate(0, 0), Replicate(1, 0), Replicate(1, 0))


@pytest.fixture(params=["plain", "fused"])
def path(request):
    with using_kernels(request.param == "fused"):
        yield


def variants_of(model, lr_scale=1, **changes):
    return [Variant(factory(model, dropout=rate, **changes), lr_scale * lr, decay) for lr, decay, rate in POINTS]


def alone(task, replicate, variant):
    settings = replace(task.settings, lr=variant.lr, weight_decay=variant.weight_decay)
    return Trainer(replace(task, model=variant.model, settings=settings)).train((replicate,))[0]


def assert_same_training(ours, expected, rtol=1e-3):
    assert (ours.replicate, ours.state) == (expected.replicate, expected.state)
    for name in ("train_loss", "val_loss"):
        np.testing.assert_allclose(ours.curves[name], expected.curves[name], rtol=rtol)
    if ours.best_epoch == expected.best_epoch:
        np.testing.assert_allclose(ours.logits, expected.logits, rtol=2e-2, atol=2e-2)


@pytest.mark.usefixtures("path")
@pytest.mark.parametrize("optimizer", ["adam", "adamw", "sgd"])
@pytest.mark.parametrize(
    "options",
    [
        {"no_decay": ("*bias",)},
        {"schedule": "linear", "schedule_every": 3, "patience": 3, "stop": "either"},
        {"schedule": "plateau", "schedule_every": 1, "patience": 4, "select": "val_loss"},
    ],
)
def test_a_row_of_a_shared_stack_gets_the_curve_that_it_gets_alone(optimizer, options):
    task = small_task("gcn", optimizer=optimizer, epochs=20, **options)
    variants = variants_of("gcn", 20 if optimizer == "sgd" else 1, hidden=16)
    outcomes = Trainer(task).train(ROWS, variants=variants)
    for outcome, replicate, variant in zip(outcomes, ROWS, variants, strict=True):
        assert_same_training(outcome, alone(task, replicate, variant))


@pytest.mark.parametrize("model", MODELS)
def test_every_model_shares_a_stack_and_narrows_down_to_one_row(model):
    task = small_task(model, optimizer="sgd", epochs=5)
    variants = variants_of(model, 5, **({"hidden": 128} if model in ("mlp", "gcn") else {}))
    assert can_share_stack([variant.model for variant in variants], task.size.features, task.size.classes)
    last_epochs = [3, 2, 5, 2]

    def prune(done, history):
        history.stop(row for row, last in enumerate(last_epochs) if last == done)

    with using_kernels():
        outcomes = Trainer(task).train(ROWS, prune, variants)
        for outcome, replicate, variant, epochs in zip(outcomes, ROWS, variants, last_epochs, strict=True):
            shortened = replace(task, settings=replace(task.settings, epochs=epochs))
            assert_same_training(outcome, alone(shortened, replicate, variant))


@pytest.mark.usefixtures("path")
@pytest.mark.parametrize("stop", ["best", "either", "trend"])
def test_narrowing_saves_epochs_and_changes_no_outcome(monkeypatch, stop):
    options = {"epochs": 40, "patience": 4, "stop": stop, "schedule": "plateau", "schedule_every": 1, "lr": 0.03}
    task = small_task(factory("cagnn_gcn", hidden=8), small_graph(sparse=False), splits=6, **options)
    sizes, scores = [], []

    def watch(_, history):
        sizes.append(len(history.live))
        scores[:] = history.best_scores().tolist()

    narrowed = Trainer(task).train(tuple(task.replicates), watch)
    assert len(set(sizes)) > 2
    assert scores == [outcome.val for outcome in narrowed]
    monkeypatch.setattr(loop, "NARROW_AT", 0)
    for ours, expected in zip(narrowed, Trainer(task).train(tuple(task.replicates)), strict=True):
        assert_same_training(ours, expected)
        np.testing.assert_allclose(ours.readings["alpha"], expected.readings["alpha"], atol=1e-3)


def test_a_row_that_diverges_leaves_its_stack():
    task = small_task("gcn", optimizer="sgd")
    variants = [replace(task.variant, lr=lr) for lr in (1e30, 0.1)]
    sizes = []
    wild, calm = Trainer(task).train(ROWS[:2], lambda _, history: sizes.append(len(history.live)), variants)
    assert (wild.state, sizes[-1]) == ("diverged", 1)
    assert_same_training(calm, alone(task, ROWS[1], variants[1]))


def test_the_halves_of_a_stack_keep_the_callers_positions(monkeypatch):
    real_epoch, covered = StackTraining.epoch, set()

    def epoch(training):
        if len(training.history.stack) > 2:
            raise RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`")
        real_epoch(training)

    def prune(done, history):
        covered.add(tuple(history.rows))
        history.stop([3] if done == 2 else [])

    monkeypatch.setattr(StackTraining, "epoch", epoch)
    task, variants = small_task("mlp"), variants_of("mlp")
    with pytest.warns(UserWarning, match="halved"):
        outcomes = Trainer(task).train(ROWS, prune, variants)
    assert covered == {(0, 1), (2, 3)}
    assert [len(outcome.curves["val_loss"]) for outcome in outcomes] == [8, 8, 8, 2]
    assert_same_training(outcomes[2], alone(task, ROWS[2], variants[2]))


class Keeping(MLP):
    allows_mixed_dropout = True

    def __init__(self, *sides, keep, **size):
        super().__init__(*sides, **size)
        self.kept = keep(size["dropout"])


class Peeking(MLP):
    def forward(self, x, graph):
        return F.dropout(super().forward(x, graph), self.between.rate, self.training)


@pytest.mark.parametrize(
    ("kind", "shares"),
    [
        (partial(Keeping, keep=lambda _: "the same"), True),
        (partial(Keeping, keep=float), False),
        (partial(Keeping, keep=torch.nn.Dropout), False),
        (partial(Keeping, keep=torch.tensor), False),
        (partial(Keeping, keep=lambda rate: np.full(3, rate)), False),
        (partial(Keeping, keep=lambda rate: lambda x: F.dropout(x, rate)), False),
        (Peeking, False),
    ],
)
def test_a_model_that_has_its_dropout_elsewhere_shares_no_stack(kind, shares):
    factories = [partial(kind, **factory("mlp", dropout=rate).keywords) for rate in (0.1, 0.5)]
    assert can_share_stack(factories, 10, 3) == shares


@pytest.mark.parametrize("change", [{"hidden": 32}, {"layers": 3}, {"aggregation": "symmetric"}, {"norm": "none"}])
def test_models_of_another_shape_or_formula_share_no_stack(change):
    assert not can_share_stack([factory("cagnn_gcn"), factory("cagnn_gcn", **change)], 10, 3)
