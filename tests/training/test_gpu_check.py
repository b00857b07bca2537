"""The self-check's verdicts. The CPU's other path plays the GPU, and is then made to go wrong."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from hetero_bench.nn.switch import using_kernels
from hetero_bench.training.failures import GpuCheckError
from hetero_bench.training.hardware import gpu_check, replay
from hetero_bench.training.loop import Trainer
from tests.toys import MODELS, factory, small_graph, small_task

GPU = torch.device("cuda:0")


@pytest.fixture(autouse=True)
def _as_in_a_new_process(monkeypatch):
    monkeypatch.setattr(gpu_check, "_verdicts", {})
    monkeypatch.setattr(replay, "_given_up", False)


def gpu(spoil=lambda curves: None, only_replays=False):
    def train(task, device, variants):
        with using_kernels(device != "cpu"):
            outcomes = Trainer(task).train(tuple(task.replicates), variants=variants)
        if device != "cpu" and (task.settings.replay or not only_replays):
            for outcome in outcomes:
                spoil(outcome.curves)
        return outcomes

    return train


def drifts(curves):
    curves["val_loss"][-1] *= 1.01


def gives_nan(curves):
    curves["train_loss"][-1] = np.nan


def repeats_masks(curves):
    if np.ptp(curves["val_loss"]) == 0:
        curves["train_loss"][replay.EAGER_EPOCHS :] = curves["train_loss"][replay.EAGER_EPOCHS]


@pytest.mark.parametrize("model", [*MODELS, factory("gin", layers=60), factory("res_gcn", norm="batch", layers=12)])
def test_a_gpu_that_only_rounds_differently_passes(model):
    assert gpu_check.check_gpu(small_task(model, small_graph(sparse=model != "gcn")), GPU, gpu()) == "passed"


@pytest.mark.parametrize("spoil", [drifts, gives_nan, repeats_masks])
def test_a_wrong_gpu_is_refused_every_time(spoil):
    for _ in range(2):
        with pytest.raises(GpuCheckError, match=r"cuda:0 failed its self-check.*train\.device=cpu"):
            gpu_check.check_gpu(small_task("gcn"), GPU, gpu(spoil))


@pytest.mark.parametrize("spoil", [drifts, repeats_masks])
def test_a_wrong_replay_ends_replaying(spoil):
    with pytest.warns(UserWarning, match="failed the self-check.*eagerly"):
        assert gpu_check.check_gpu(small_task("gcn"), GPU, gpu(spoil, only_replays=True)) == "passed without replay"
    assert replay._given_up
    assert gpu_check.check_gpu(small_task("gcn"), GPU, train=None) == "passed without replay"


def test_bf16_passes_by_its_rounding_and_is_refused_if_only_it_is_wrong():
    def wrong_in_bf16(task, device, variants):
        spoils = task.settings.precision == "bf16"
        return (gpu(gives_nan) if spoils else gpu())(task, device, variants)

    task = small_task("gcn", precision="bf16")
    with pytest.raises(GpuCheckError):
        gpu_check.check_gpu(task, GPU, wrong_in_bf16)
    assert gpu_check.check_gpu(task, GPU, gpu()) == gpu_check.PASSED


def test_logits_that_do_not_fit_their_curve_are_no_result():
    task = small_task("gcn")
    outcomes = Trainer(task).train(tuple(task.replicates))
    gpu_check.confirm(outcomes, task, GPU)
    with pytest.raises(GpuCheckError, match="logits"):
        gpu_check.confirm([replace(outcomes[0], logits=outcomes[0].logits[::-1].copy())], task, GPU)
