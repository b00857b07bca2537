"""What the baselines ask of the trainer, as options that any model can use."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from hetero_bench.base.errors import UserError
from hetero_bench.training.inspection import check_model
from hetero_bench.training.loop import Trainer
from hetero_bench.training.stack import build_stack
from tests.toys import factory, small_task


def trained(task):
    training = Trainer(task).build(tuple(task.replicates))
    for _ in range(task.settings.epochs):
        training.epoch()
    return training


@pytest.mark.parametrize("schedule", ["linear", "plateau"])
def test_each_replicate_follows_torchs_scheduler_with_a_penalty_and_an_undecayed_parameter(schedule):
    model = factory("mixhop", penalty=5.0)
    options = {"schedule": schedule, "schedule_every": 2, "schedule_cut": 0.1, "no_decay": ("q", "norm.*")}
    task = small_task(model, epochs=25, optimizer="sgd", lr=0.8, weight_decay=0.05, **options)
    stack, trainer = trained(task), Trainer(task)
    assert stack.schedule.factor.min() < 1

    for outcome in stack.history.outcomes():
        model, _ = build_stack(task, [outcome.replicate])
        groups = [
            {"params": [model.q, *model.norm.parameters()]},
            {"params": [*model.first.parameters(), *model.second.parameters()], "weight_decay": 0.05},
        ]
        optimizer, schedulers = torch.optim.SGD(groups, lr=0.8), torch.optim.lr_scheduler
        if schedule == "linear":
            scheduler = schedulers.LambdaLR(optimizer, lambda epoch: max(0, 1 - 0.1 * (epoch // 2)))
        else:
            scheduler = schedulers.ReduceLROnPlateau(optimizer, factor=0.9, patience=2)

        def loss(model, part):
            return F.cross_entropy(
                model(trainer.whole.x, trainer.whole.graph)[part.nodes], torch.from_numpy(part.labels)
            )

        for expected in outcome.curves["val_loss"]:
            optimizer.zero_grad()
            (loss(model.train(), task.train[outcome.replicate.split]) + 5 * model.q.square().mean()).backward()
            optimizer.step()
            val_loss = loss(model.eval(), task.val[outcome.replicate.split]).item()
            scheduler.step(*[val_loss] * (schedule == "plateau"))
            assert val_loss == pytest.approx(expected, rel=1e-3)


def test_stop_when_neither_loss_nor_score_improves():
    for outcome in trained(small_task(epochs=150, patience=6, stop="either")).history.outcomes():
        loss, score = outcome.curves["val_loss"], outcome.curves["val_score"]
        records = np.array([np.minimum.accumulate(loss), np.maximum.accumulate(score)])
        improved = np.flatnonzero(np.diff(records, prepend=np.inf).any(axis=0))
        assert np.diff(improved).max() <= 6 == len(loss) - 1 - improved[-1]


@pytest.mark.parametrize("min_epochs", [0, 70])
def test_stop_when_the_loss_rises_above_its_recent_mean(min_epochs):
    for outcome in trained(small_task(epochs=120, patience=5, stop="trend", min_epochs=min_epochs)).history.outcomes():
        loss = outcome.curves["val_loss"]
        rising = [e for e in range(max(5, min_epochs - 1), len(loss)) if loss[e] > loss[e - 5 : e].mean()]
        assert rising == [len(loss) - 1]


def test_no_decay_must_name_a_parameter():
    with pytest.raises(UserError, match="Did you mean gamma"):
        check_model(small_task("gprgnn", no_decay=("gama",)))
