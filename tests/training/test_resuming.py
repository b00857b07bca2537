"""A stack that is cut short goes on from its saved state, to the same numbers."""

import os
import signal
import time
from collections import deque
from functools import partial

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch_geometric.nn import GCNConv, GraphSAGE

from hetero_bench.base import interrupts
from hetero_bench.models.custom import Custom
from hetero_bench.nn.switch import using_kernels
from hetero_bench.records.formats import NewerFormatError
from hetero_bench.records.running_stacks import RunningStack, saved_stacks
from hetero_bench.training.loop import Trainer
from hetero_bench.training.stack_training import StackTraining
from tests.toys import factory, small_task

USUAL = {"hidden": 64, "layers": 2, "dropout": 0.5}


class Killed(BaseException):
    pass


def custom(cls):
    return partial(Custom, cls=cls, usual=USUAL, **USUAL)


def train(task, folder=None, killed_at=None, seconds=0, rows=None, on_epoch=lambda done: None):
    """The outcomes, or None if it is killed; and the epochs that it reported."""
    stack, heard = tuple(task.replicates[:rows]), []

    def hear(done, history):
        heard.append(done)
        on_epoch(done)
        if done == killed_at:
            raise Killed

    store = RunningStack(folder, tuple(map(str, stack)), seconds) if folder else None
    try:
        return Trainer(task).train(stack, hear, store=store), heard
    except Killed:
        return None, heard


def assert_same(found, expected):
    np.testing.assert_equal([vars(outcome) for outcome in found], [vars(outcome) for outcome in expected])


def assert_survives(task, folder, kills, rows=None):
    starts = [train(task, folder, epoch, rows=rows)[1][0] for epoch in kills]
    found, heard = train(task, folder, seconds=1e9, rows=rows)
    assert [*starts, heard[0]] == [1, *kills]
    assert_same(found, train(task, rows=rows)[0])
    return found


@pytest.mark.parametrize("model", ["mlp", "cagnn_gat", "res_gcn", "gprgnn", "linkx", "fsgnn", "dir_gnn"])
def test_a_built_in_model_resumes(model, tmp_path):
    assert_survives(small_task(model, splits=2, epochs=4, save=True), tmp_path, [2])


@pytest.mark.parametrize(
    "settings",
    [
        {"select": "val_loss", "schedule": "plateau", "schedule_every": 1},
        {"schedule": "cosine", "warmup": 3, "clip": 0.1, "label_smoothing": 0.1, "select": "val_loss"},
        {"stop": "either", "optimizer": "sgd", "lr": 3.0},
    ],
)
def test_a_stack_that_has_lost_rows_to_early_stopping_resumes(settings, tmp_path):
    task = small_task("gcn", splits=5, **{"epochs": 40, "patience": 3, "lr": 0.05} | settings)
    with using_kernels():
        first, *_, last = sorted(outcome.epochs for outcome in train(task)[0])
        assert first + 1 < last
        assert_survives(task, tmp_path, [first, last - 1])


@pytest.mark.parametrize("model", ["res_sage", "custom"])
def test_a_training_in_batches_resumes(model, tmp_path):
    model = custom(GraphSAGE) if model == "custom" else model
    assert_survives(small_task(model, splits=1, epochs=5, batch_size=16, steps=2, fanout=(2, 2)), tmp_path, [3])


def test_a_training_in_stages_resumes(tmp_path):
    assert_survives(small_task(factory("polynormer", local_epochs=4, hidden=8), splits=2), tmp_path, [3, 4, 6])


class Average:
    def __init__(self):
        self.value = 0.0


class Stateful(nn.Module):
    """Everything here bears on its next epoch."""

    stage_epochs = (3,)

    def __init__(self, in_channels, out_channels):
        super().__init__()
        self.conv, self.norm = GCNConv(-1, 8, cached=True), nn.BatchNorm1d(8)
        self.drop, self.last = nn.Dropout(0.5), nn.Linear(8, out_channels)
        self.last.register_forward_hook(lambda module, inputs, out: 2 * out)
        self.register_buffer("hidden", torch.zeros(8, dtype=torch.bfloat16), persistent=False)
        self.steps, self.recent, self.average, self.previous = 0, deque(maxlen=2), Average(), None
        self.random, self.generator = np.random.default_rng(0), torch.Generator().manual_seed(0)
        self.shared = torch.zeros(8)
        self.by_name = {"shared": self.shared}

    def begin_stage(self, stage):
        self.scale = 1 + stage

    def forward(self, x, edge_index):
        h = self.norm(self.conv(F.dropout(x + 0, 0.2, self.training), edge_index)) * self.scale
        if self.training:
            self.steps += 1
            x.mul_(0.9)
            self.drop.p = 1 / (1 + self.steps)
            self.recent.append(np.float32(self.random.random()))
            self.hidden += torch.rand(8, generator=self.generator)
            self.by_name["shared"] += torch.randn(8)
            self.average.value = 0.5 * self.average.value + h.std().item()
            h, self.previous = h + (0 if self.previous is None else self.previous), h.detach()
        return self.last(self.drop(h + self.hidden + self.shared + float(sum(self.recent)) + self.average.value))


def test_a_users_class_with_state_of_its_own_resumes(tmp_path):
    assert_survives(small_task(custom(Stateful), save=True), tmp_path, [2, 5], rows=1)
    (path,) = tmp_path.iterdir()
    with np.load(path, allow_pickle=False) as stored:
        assert dict(stored)["format"] == 1


SEEN = []


class Global(nn.Linear):
    def __init__(self, in_channels, out_channels):
        super().__init__(in_channels, out_channels)

    def forward(self, x):
        SEEN.append(0)
        return super().forward(x) * len(SEEN)


def test_a_class_whose_state_cannot_be_saved_is_not_resumed_without_it(tmp_path):
    with pytest.warns(UserWarning, match="changes SEEN in Global.forward, which cannot be saved"):
        train(small_task(custom(Global)), tmp_path, killed_at=3, rows=1)
    assert not saved_stacks(tmp_path)


def test_a_state_that_is_damaged_or_misfits_starts_again_and_a_newer_one_is_left(tmp_path, capfd):
    task = small_task("gcn", splits=1, epochs=4)
    expected, _ = train(task)
    train(small_task("gat", splits=1, epochs=4), tmp_path, killed_at=2)
    with pytest.warns(UserWarning, match="does not fit"):
        assert_same(train(task, tmp_path)[0], expected)
    (path,) = tmp_path.iterdir()
    path.write_bytes(path.read_bytes()[:-99])
    assert_same(train(task, tmp_path)[0], expected)
    assert "is damaged, so its training starts again" in capfd.readouterr().err
    np.savez(path, format=2)
    with pytest.raises(NewerFormatError):
        train(task, tmp_path)


def test_a_full_disk_does_not_end_the_training(tmp_path, monkeypatch):
    def full(*_, **__):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(np, "savez", full)
    with pytest.warns(UserWarning, match=r"could not be saved \(No space"):
        assert train(small_task("gcn", epochs=3), tmp_path)[0]
    assert not list(tmp_path.iterdir())


@pytest.fixture
def requeues(tmp_path):
    """What was saved when Slurm's signal reached the launcher's handler, which ends the job."""
    found = []

    def requeue(*_):
        found.append(list(saved_stacks(tmp_path).values()))
        raise Killed

    with interrupts.handling(requeue, signal.SIGUSR2):
        yield found


def signal_in_epoch(monkeypatch, number, then=lambda: None):
    usual = StackTraining.forward

    def forward(self, **keys):
        if int(self.history.epoch) == number - 1 and keys["training"]:
            os.kill(os.getpid(), signal.SIGUSR2)
            then()
        return usual(self, **keys)

    monkeypatch.setattr(StackTraining, "forward", forward)


def test_a_signal_waits_for_the_epochs_end_and_the_save(tmp_path, monkeypatch, requeues):
    task = small_task()
    with monkeypatch.context() as patch:
        signal_in_epoch(patch, 3)
        train(task, tmp_path, seconds=1e9)
    train(task, tmp_path, seconds=1e9, on_epoch=lambda done: done == 5 and os.kill(os.getpid(), signal.SIGUSR2))
    assert requeues == [[3], [5]]
    assert_same(train(task, tmp_path)[0], train(task)[0])


def test_an_epoch_that_outlasts_the_warning_does_not_cost_the_requeue(tmp_path, monkeypatch, requeues):
    monkeypatch.setattr(interrupts, "SECONDS_TO_SAVE", 0.01)
    signal_in_epoch(monkeypatch, 4, then=lambda: time.sleep(30))
    train(small_task(), tmp_path)
    assert requeues == [[3]]
