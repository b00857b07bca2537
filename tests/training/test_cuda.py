"""`make gpu-check` runs these. They need neither Hydra nor MLflow."""

import numpy as np
import pytest
import torch

from hetero_bench.running.replicates import run_plan
from hetero_bench.training.loop import StackTraining, Trainer
from hetero_bench.training.plan import make_plan
from hetero_bench.training.replay import Replayed
from tests.toys import MODELS, factory, small_graph, small_task

pytestmark = [pytest.mark.cuda, pytest.mark.filterwarnings("error:The epoch cannot be a CUDA graph")]


def losses(model, graph=None, **settings):
    task = small_task(model, graph, optimizer="sgd", lr=0.1, **settings)
    outcomes = [outcome for stack in run_plan(task, make_plan(task)) for outcome in stack]
    return np.array([[outcome.curves[name] for name in ("train_loss", "val_loss")] for outcome in outcomes])


def without_dropout(model):
    return factory(model, **{key: 0 for key in factory(model).keywords if key.endswith("dropout")})


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("model", MODELS)
def test_cpu_and_cuda_agree(model, sparse):
    cpu, cuda = (losses(without_dropout(model), small_graph(sparse), device=device) for device in ("cpu", "cuda"))
    np.testing.assert_allclose(cuda, cpu, rtol=5e-3)


@pytest.mark.parametrize("model", MODELS)
def test_replayed_and_eager_agree(model):
    eager, replayed = (losses(without_dropout(model), device="cuda", replay=replay) for replay in (False, True))
    np.testing.assert_allclose(replayed, eager, rtol=1e-3)


def test_each_replay_draws_fresh_masks():
    task = small_task("mlp", device="cuda", lr=1e-12, epochs=12)  # the weights stand still
    training = StackTraining(Trainer(task, "cuda"), tuple(task.replicates))
    epoch = Replayed(training.epoch, torch.device("cuda"))
    for _ in range(12):
        epoch()
    assert epoch.graph is not None
    for outcome in training.history.outcomes():
        assert len(set(outcome.curves["train_loss"])) == 12
        assert np.ptp(outcome.curves["val_loss"]) < 1e-6


def test_a_failed_capture_falls_back_to_eager():
    total = torch.zeros((), device="cuda")

    def waits():
        total.add_(1 + 0 * torch.rand((), device="cuda").item())

    epoch = Replayed(waits, total.device)
    with pytest.warns(UserWarning, match="runs eagerly"):  # noqa: PT031
        for _ in range(6):
            epoch()
    assert total.item() == 6
