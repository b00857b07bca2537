"""Losses are taken in float32, and products are taken without TF32."""

from functools import partial

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from hetero_bench.models import MLP
from hetero_bench.models.custom import Custom
from hetero_bench.training.hardware import gpu_check
from hetero_bench.training.loop import Trainer
from tests.toys import CLASSES, FEATURES, factory, small_task, toy_inputs

USUAL = {"hidden": 64, "layers": 2, "dropout": 0.5}
cudnn, mkldnn, matmul = torch.backends.cudnn, torch.backends.mkldnn, torch.backends.cuda.matmul


class Net(nn.Module):
    def __init__(self, in_channels, out_channels, around):
        super().__init__()
        self.linear, self.around = nn.Linear(in_channels, out_channels), around
        nn.init.constant_(self.linear.bias, 300)  # the sum of 360 such logits is too large for float16

    def forward(self, x, edge_index):
        with self.around():
            return self.linear(x)


class RoundedMLP(MLP):
    def forward(self, x, graph):
        return super().forward(x, graph).bfloat16()


def custom(around):
    return partial(Custom, cls=Net, usual=USUAL, around=around, **USUAL)


BFLOAT16, FLOAT16 = (custom(partial(torch.autocast, "cpu", dtype)) for dtype in (torch.bfloat16, torch.float16))


@pytest.mark.parametrize("model", [BFLOAT16, FLOAT16, partial(RoundedMLP, **factory("mlp").keywords)])
def test_the_loss_of_16_bit_logits_is_exact_and_is_confirmed(model):
    task = small_task(model)
    for replicate in task.replicates:
        (outcome,) = Trainer(task).train((replicate,))
        val = task.val[replicate.split]
        exact = F.cross_entropy(torch.tensor(outcome.logits[val.nodes]).double(), torch.tensor(val.labels))
        assert outcome.state == "complete"
        assert outcome.curves["val_loss"][outcome.best_epoch] == pytest.approx(exact.item(), rel=1e-5)
        gpu_check.confirm([outcome], task, torch.device("cuda:0"))


def test_a_model_under_autocast_predicts_in_float32():
    x, (_, graph) = toy_inputs()
    assert BFLOAT16(FEATURES, CLASSES)(x.float(), graph).dtype == torch.float32


def switches():
    """The new ones, and then the old ones, which raise if they disagree with the new."""
    found = [backend.fp32_precision for backend in (cudnn.conv, cudnn.rnn, matmul)]
    for read in (lambda: cudnn.allow_tf32, lambda: matmul.allow_tf32):
        try:
            found.append(read())
        except RuntimeError:
            found.append("raises")
    return found


@pytest.fixture
def _torchs_defaults_afterwards():
    yield
    torch.set_float32_matmul_precision("highest")
    for backend in (torch.backends, cudnn, matmul, mkldnn.conv, mkldnn.rnn, mkldnn.matmul):
        backend.fp32_precision = "none"
    cudnn.allow_tf32 = True


@pytest.mark.usefixtures("_torchs_defaults_afterwards")
@pytest.mark.parametrize(
    "callers_setting",
    [
        lambda: None,
        lambda: torch.set_float32_matmul_precision("high"),
        lambda: setattr(torch.backends, "fp32_precision", "tf32"),
        lambda: setattr(cudnn.conv, "fp32_precision", "ieee"),
    ],
    ids=["default", "old switch", "new switch", "mixed"],
)
def test_tf32_is_off_before_and_after_cudnn_flags_and_the_callers_setting_comes_back(callers_setting):
    def flags():
        seen.append(switches())
        return cudnn.flags(enabled=False)

    callers_setting()
    before, seen = switches(), []
    task = small_task(custom(flags), epochs=1)
    Trainer(task).train((task.replicates[0],))
    assert seen == [["ieee", "ieee", "ieee", False, False]] * 6  # two passes each: tried both ways, and trained
    assert switches() == before
