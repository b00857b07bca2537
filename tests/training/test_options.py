"""What the baselines ask of the trainer, as options that any model can use."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch
import torch.nn.functional as F
from torch import nn

from hetero_bench.base.errors import UserError
from hetero_bench.models.custom import Custom
from hetero_bench.training.inspection import check_model
from hetero_bench.training.loop import Trainer
from hetero_bench.training.settings import ParameterGroup
from hetero_bench.training.stack import build_stack
from tests.running import UNTRACKED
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


class Net(nn.Module):
    def __init__(self, in_channels, out_channels, extra=0.0):
        super().__init__()
        self.fc, self.lin, self.extra = nn.Linear(in_channels, 8), nn.Linear(8, out_channels), extra

    def forward(self, x, edge_index):
        return self.lin(self.fc(x).relu()), self.extra + self.lin.weight.square().sum() / 100


def users(**keys):
    usual = {"hidden": 64, "layers": 2, "dropout": 0.5}
    return partial(Custom, cls=Net, usual=usual, **usual, **keys)


@pytest.mark.parametrize("optimizer", ["SGD", "Adam", "AdamW"])
@pytest.mark.parametrize("way", ["stack", "batches", "users"])
def test_groups_clipping_smoothing_and_a_warm_cosine_give_the_losses_of_torchs_own(way, optimizer):
    model = users() if way == "users" else factory("mlp", dropout=0.0, layers=2)
    special, lr = "lin." if way == "users" else "layers.1.", 1.0 if optimizer == "SGD" else 0.02
    options = {"clip": 0.05, "label_smoothing": 0.2, "warmup": 4, "schedule": "cosine", "optimizer": optimizer.lower()}
    options |= {"groups": {"last": ParameterGroup(f"{special}*", lr=2 * lr, weight_decay=0.1)}}
    task = small_task(model, epochs=12, lr=lr, batch_size=1000 if way == "batches" else None, **options)
    trainer, schedulers = Trainer(task), torch.optim.lr_scheduler

    for outcome in trainer.train(tuple(task.replicates[: 1 if way == "users" else 3])):
        model, _ = build_stack(task, [outcome.replicate])
        last = [parameter for name, parameter in model.named_parameters() if special in name]
        others = [parameter for name, parameter in model.named_parameters() if special not in name]
        groups = [{"params": last, "lr": 2 * lr, "weight_decay": 0.1}, {"params": others}]
        torchs = getattr(torch.optim, optimizer)(groups, lr=lr, weight_decay=5e-4)
        phases = [schedulers.LinearLR(torchs, 1 / 4, total_iters=3), schedulers.CosineAnnealingLR(torchs, 8)]
        scheduler = schedulers.SequentialLR(torchs, phases, [4])
        train, norms = task.train[outcome.replicate.split], []
        for expected in outcome.curves["train_loss"]:
            torchs.zero_grad()
            logits = model.train()(trainer.whole.x, trainer.whole.graph)[train.nodes]
            loss = F.cross_entropy(logits, torch.from_numpy(train.labels), label_smoothing=0.2)
            loss = loss + (model.penalty() if way == "users" else 0)
            loss.backward()
            norms.append(nn.utils.clip_grad_norm_(model.parameters(), 0.05))
            torchs.step()
            scheduler.step()
            assert loss.item() == pytest.approx(expected, rel=2e-5)
        assert max(norms) > 0.05


def test_an_infinite_extra_loss_is_a_divergence():
    task = small_task(users(extra=float("inf")), splits=1)
    assert Trainer(task).train(tuple(task.replicates))[0].state == "diverged"


@pytest.mark.parametrize(
    ("pattern", "exempt"), [("lin.bias", [3]), ("foreign.module.lin.bias", [3]), ("*.bias", [1, 3]), ("f*", [0, 1])]
)
def test_no_decay_takes_the_names_that_a_class_gives_its_parameters(pattern, exempt):
    groups = trained(small_task(users(), splits=1, epochs=1, no_decay=(pattern,))).optimizer.groups
    assert [group.indices for group in groups if group.rates[0][1] == 0] == [exempt]


@pytest.mark.parametrize("pattern", ["lin.bais", "*.bias"])
def test_a_group_must_name_parameters_that_no_other_has(pattern):
    with pytest.raises(UserError) as raised:
        check_model(small_task(users(), groups={"a": ParameterGroup("lin.*"), "b": ParameterGroup((pattern,))}))
    assert raised.value.key == "train.groups.b.params"


@pytest.mark.parametrize(
    "swept", ["groups.g.lr=[0.001,0.1]", "clip=[null,1e-9]", "label_smoothing=[0,1]", "warmup=[0,99]"]
)
def test_a_sweep_varies_the_optimisers_keys(cli, swept):
    words = "model=mlp", "+train.groups.g.params=[layers.*]", f"+sweep.space.train.{swept}", "sweep.workers=1"
    trials = pd.read_csv(cli(*UNTRACKED, *words).folder / "trials.csv")
    assert trials.val.nunique() == 2
