"""What a CUDA graph and a full GPU ask of the loop, checked without one. test_cuda.py has the real thing."""

from contextlib import nullcontext

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from hetero_bench.base.errors import SettingsError
from hetero_bench.training.hardware import replay
from hetero_bench.training.loop import Trainer
from hetero_bench.training.stack_training import StackTraining
from tests.toys import MODELS, factory, small_graph, small_task

WAITS_FOR_THE_DEVICE = (torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape)


class Tape(TorchDispatchMode):
    """Like a CUDA graph, this replays operations on the tensors that they first had, and none of the Python."""

    def __init__(self):
        super().__init__()
        self.steps = []

    def __torch_dispatch__(self, operation, _, arguments=(), keywords=None):
        assert not set(operation.tags) & set(WAITS_FOR_THE_DEVICE), operation
        assert operation is not torch.ops.aten.lift_fresh.default, "a tensor was made from host data"
        result = operation(*arguments, **keywords or {})
        self.steps.append((operation, arguments, keywords or {}, result))
        return result

    @torch.no_grad()
    def replay(self):
        for operation, arguments, keywords, result in self.steps:
            again = operation(*arguments, **keywords)
            for old, new in zip(tree_leaves(result), tree_leaves(again), strict=True):
                if isinstance(old, torch.Tensor) and not operation.is_view and old is not new:
                    (old.values() if old.is_sparse_csr else old).copy_(new.values() if new.is_sparse_csr else new)


def as_on_a_gpu(task):
    training = Trainer(task).build(tuple(task.replicates))
    training.masks.on_device = training.history.on_device = True
    training.reuses_pass = training.focused = False
    torch.manual_seed(0)
    return training


@pytest.mark.parametrize("model", [*MODELS, "roc_auc"])
def test_an_epoch_is_a_fixed_sequence_of_operations_on_the_device(model):
    if model == "roc_auc":
        task = small_task(factory("cagnn_gcn", norm="batch"), small_graph(classes=2), score="roc_auc", patience=3)
    else:
        task = small_task(model)
    eager = as_on_a_gpu(task)
    for _ in range(8):
        eager.epoch()

    replayed = as_on_a_gpu(task)
    for _ in range(replay.EAGER_EPOCHS):
        replayed.epoch()
    with Tape() as tape:
        replayed.epoch()
    for _ in range(8 - replay.EAGER_EPOCHS - 1):
        tape.replay()
    for expected, ours in zip(eager.history.outcomes(), replayed.history.outcomes(), strict=True):
        np.testing.assert_equal(vars(ours), vars(expected))


@pytest.mark.parametrize("room", [2, 0])
def test_a_stack_is_halved_until_it_fits(monkeypatch, room):
    tried, real_epoch = [], StackTraining.epoch

    def epoch(training):
        tried.append(len(training.history.stack))
        if tried[-1] > room:
            raise torch.OutOfMemoryError
        real_epoch(training)

    monkeypatch.setattr(StackTraining, "epoch", epoch)
    task = small_task(splits=8, epochs=1)
    with (
        pytest.warns(UserWarning, match="halved"),
        nullcontext() if room else pytest.raises(SettingsError, match="Lower"),
    ):
        outcomes = Trainer(task).train(tuple(task.replicates))
    assert tried == ([8, 4, 2, 2, 2, 2] if room else [8, 4, 2, 1, 1])  # the last try spills
    assert not room or [outcome.replicate for outcome in outcomes] == task.replicates
