"""`train.gpu_check`: the CPU checks a GPU's values, before the first stack and after each one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import scipy.sparse as sp
import torch
from torch import nn

from hetero_bench.models import GCN
from hetero_bench.nn import Dropout
from hetero_bench.training.building import blank_model, build_model, is_built_in
from hetero_bench.training.failures import GpuCheckError
from hetero_bench.training.hardware import replay
from hetero_bench.training.hardware.machine import WHEEL_ADVICE
from hetero_bench.training.scoring.decisions import loss_of
from hetero_bench.training.scoring.labeled import Labeled
from hetero_bench.training.scoring.scores import ACCURACY
from hetero_bench.training.settings import TrainSettings
from hetero_bench.training.task import Outcome, Task, Variant
from hetero_bench.training.traits import ModelFactory

PASSED, PASSED_EAGERLY = "passed", "passed without replay"
NODES, FEATURES, CLASSES, EPOCHS = 100, 128, 3, replay.EAGER_EPOCHS + 4
TOLERANCE, LOWERED_TOLERANCE = 2e-3, 2e-2  # of a loss, relative: in float32, and in a lower precision
# A model is fit for the check if changing its input by NUDGE, a few roundings, moves no loss by more than CALM.
NUDGE, CALM = 1e-6, TOLERANCE / 20
RATES = (0.01, 0.01), (0.005, 0.02)  # each row's learning rate and weight decay
SPARE_MODEL = partial(GCN, hidden=16, layers=2, dropout=0.5, input_dropout=True, aggregation="symmetric")

Train = Callable[[Task, str, Sequence[Variant]], list[Outcome]]  # all replicates as one stack, on a device

_verdicts: dict[object, str] = {}


def check_gpu(task: Task, device: torch.device, train: Train) -> str:
    """Check once in a process for each kind of model. A wrong replay ends replaying, and a wrong GPU raises."""
    model = blank_model(task.model, task.x.shape[1], task.num_classes)
    kinds = frozenset(type(module) for module in model.modules())
    key = device, kinds, type(task.x), task.settings.replay, task.settings.precision
    if key not in _verdicts:
        if task.settings.precision != "float32":
            _check_precision(task, str(device), train)
        # A user's code may draw random numbers of its own, which differ between the devices.
        _verdicts[key] = _verdict(_probe(task, is_built_in(model)), str(device), train)
    return PASSED_EAGERLY if PASSED_EAGERLY in _verdicts.values() else PASSED


def confirm(outcomes: Sequence[Outcome], task: Task, device: torch.device) -> None:
    """The logits that came back must give the validation loss that came back with them."""
    for outcome in outcomes:
        if outcome.state == "diverged":
            continue
        best = slice(outcome.best_epoch, outcome.best_epoch + 1)
        loss = np.array([loss_of(outcome.logits, task.val[outcome.replicate.split], task)])
        if not _agree(outcome.curves["val_loss"][best], loss, CALM):
            raise _failure(str(device), "the logits of a training do not give its validation loss")


def _verdict(probe: Task, device: str, train: Train) -> str:
    expected = _losses(probe, "cpu", train)
    factors = 1 + NUDGE * np.random.default_rng(1).normal(size=FEATURES)
    nudged = replace(probe, x=probe.x @ sp.diags_array(factors.astype(np.float32)))
    if not _agree(_losses(nudged, "cpu", train), expected, CALM):
        probe = replace(probe, model=_WithoutDropout(SPARE_MODEL))
        expected = _losses(probe, "cpu", train)

    replay_agrees = probe.settings.replay and _agree(_losses(probe, device, train), expected)
    if replay_agrees and _masks_differ(probe, device, train):
        return PASSED
    eager = replace(probe, settings=replace(probe.settings, replay=False))
    if not _agree(_losses(eager, device, train), expected):
        raise _failure(device, f"{EPOCHS} epochs on a tiny graph gave other losses than on the CPU")
    if not _masks_differ(eager, device, train):
        raise _failure(device, "dropout drew the same mask twice")
    if not probe.settings.replay:
        return PASSED
    replay.give_up("a replay failed the self-check")
    return PASSED_EAGERLY


def _check_precision(task: Task, device: str, train: Train) -> None:
    """The other checks stay in float32, where a small error shows."""
    probe, precision = _probe(task, with_its_model=False), task.settings.precision
    lowered = replace(probe, settings=replace(probe.settings, precision=precision, replay=False))
    if not _agree(_losses(lowered, device, train), _losses(probe, "cpu", train), LOWERED_TOLERANCE):
        raise _failure(device, f"its losses in {precision} are far from the CPU's")


def _losses(probe: Task, device: str, train: Train) -> np.ndarray:
    outcomes = train(probe, device, [Variant(probe.model, *rates) for rates in RATES])
    return np.concatenate([outcome.curves[name] for outcome in outcomes for name in ("train_loss", "val_loss")])


def _masks_differ(probe: Task, device: str, train: Train) -> bool:
    """While the weights stand still, only fresh masks can change the training loss."""
    outcomes = train(replace(probe, model=SPARE_MODEL), device, [Variant(SPARE_MODEL, 0.0, 0.0)] * len(RATES))
    replayed = np.concatenate([outcome.curves["train_loss"][replay.EAGER_EPOCHS :] for outcome in outcomes])
    return len(set(replayed)) > len(RATES) * 2  # not all: two losses may be equal by chance


def _agree(found: np.ndarray, expected: np.ndarray, tolerance: float = TOLERANCE) -> bool:
    return found.shape == expected.shape and np.allclose(found, expected, rtol=tolerance, atol=1e-5)


def _failure(device: str, what: str) -> GpuCheckError:
    return GpuCheckError(
        f"{device} failed its self-check: {what}. Use another GPU, or train.device=cpu. "
        f"If no GPU passes: {WHEEL_ADVICE}"
    )


def _probe(task: Task, with_its_model: bool) -> Task:
    random = np.random.default_rng(0)
    x = random.random((NODES, FEATURES)) * (random.random((NODES, FEATURES)) < 0.03) + np.eye(NODES, FEATURES)
    x = x.astype(np.float32)
    pairs = np.stack(np.nonzero((random.random((NODES, NODES)) < 0.03) | np.eye(NODES, dtype=bool)))
    relations = random.choice(task.edge_index[2:], pairs.shape[1], axis=1) if len(task.edge_index) > 2 else pairs[:0]
    labels, is_training = random.integers(CLASSES, size=NODES), np.arange(NODES) % 2 == 0
    return Task(
        x if isinstance(task.x, np.ndarray) else sp.csr_array(x),
        np.concatenate([pairs, relations]),
        CLASSES,
        train={0: Labeled.where(is_training, labels)},
        val={0: Labeled.where(~is_training, labels)},
        score=ACCURACY.key,
        model=_WithoutDropout(task.model if with_its_model else SPARE_MODEL),
        settings=TrainSettings(epochs=EPOCHS, seeds=len(RATES), replay=task.settings.replay, gpu_check=False),
        seed=0,
    )


@dataclass(frozen=True)
class _WithoutDropout:
    factory: ModelFactory
    takes_num_nodes = True

    def __call__(self, features: int, classes: int, nodes: int) -> nn.Module:
        model = build_model(self.factory, features, classes, nodes)
        for module in model.modules():
            if isinstance(module, Dropout):
                module.rate = 0
        return model
