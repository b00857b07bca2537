"""`make gpu-check` runs these, the most telling first. They need neither Hydra nor MLflow."""

import numpy as np
import pytest
import torch

from hetero_bench.nn import sparse
from hetero_bench.training.hardware import replay
from hetero_bench.training.loop import Trainer
from hetero_bench.training.task import Variant
from tests.toys import MODELS, factory, small_graph, small_task, trained

pytestmark = [pytest.mark.cuda, pytest.mark.filterwarnings("error:The epoch cannot be a CUDA graph")]
GPU = "cuda:0"


def curves(model, device, graph=None, variants=None, on_epoch=None, **settings):
    task = small_task(model, graph, gpu_check=False, **settings)
    outcomes = Trainer(task, device).train(tuple(task.replicates), on_epoch, variants)
    return np.concatenate([curve for outcome in outcomes for curve in outcome.curves.values()])


def losses(model, device, graph=None, **settings):
    task = small_task(model, graph, optimizer="sgd", lr=0.1, gpu_check=False, **settings)
    outcomes = Trainer(task, device).train(tuple(task.replicates))
    return np.array([[outcome.curves[name] for name in ("train_loss", "val_loss")] for outcome in outcomes])


def without_dropout(model):
    return factory(model, **{key: 0 for key in factory(model).keywords if key.endswith("dropout")})


def test_a_job_passes_its_self_check_and_learns():
    task = small_task("cagnn_gcn", device=GPU, epochs=100)
    job = trained(task)
    assert job.facts["gpu_check"] == "passed"
    assert min(outcome.val for outcome in job.outcomes.values()) > 0.45


def test_each_replay_draws_fresh_masks():
    task = small_task("mlp", lr=1e-12, epochs=12)  # the weights stand still
    training = Trainer(task, GPU).build(tuple(task.replicates))
    epoch = replay.Replayed(training.epoch, torch.device(GPU), training.model)
    for _ in range(12):
        epoch()
    assert epoch.graph is not None
    for outcome in training.history.outcomes():
        assert len(set(outcome.curves["train_loss"])) == 12
        assert np.ptp(outcome.curves["val_loss"]) < 1e-6


@pytest.mark.parametrize(
    "settings",
    [
        {"optimizer": "adam"},
        {"optimizer": "adamw", "schedule": "linear", "schedule_every": 3, "no_decay": ("*bias",)},
        {"optimizer": "sgd", "schedule": "plateau", "schedule_every": 1},
        {"patience": 3, "select": "val_loss", "epochs": 30},
        {"score": "roc_auc"},
    ],
)
def test_a_shared_stack_that_narrows_agrees_with_the_cpu(settings):
    model = without_dropout("gcn")
    shared = {
        "graph": small_graph(sparse=False, classes=2),
        "variants": [Variant(model, lr, decay) for lr, decay in [(0.05, 0), (0.01, 0.01), (0.02, 0.001)]],
        "on_epoch": lambda done, history: history.stop([0] if done == 6 else []),
        **{"epochs": 14} | settings,
    }
    np.testing.assert_allclose(curves(model, GPU, **shared), curves(model, "cpu", **shared), rtol=5e-3)


@pytest.mark.parametrize("is_sparse", [True, False])
@pytest.mark.parametrize("model", MODELS)
def test_cpu_and_replayed_cuda_agree(model, is_sparse, monkeypatch):
    monkeypatch.setattr(sparse, "DENSE_FROM", 1 if is_sparse else 0)  # both kinds of product
    cpu, cuda = (losses(without_dropout(model), device, small_graph(is_sparse)) for device in ("cpu", GPU))
    assert np.isfinite(cpu).all()
    np.testing.assert_allclose(cuda, cpu, rtol=5e-3)


def test_an_epoch_that_waits_for_the_gpu_runs_eagerly():
    total = torch.zeros((), device=GPU)

    def waits():
        total.add_(1 + 0 * total.item())

    epoch = replay.Replayed(waits, total.device, torch.nn.Identity())
    with pytest.warns(UserWarning, match="runs eagerly"):  # noqa: PT031
        for _ in range(6):
            epoch()
    assert total.item() == 6
