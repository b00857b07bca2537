"""Losses are taken in float32, and products are taken in the precision that was asked for."""

from functools import partial

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.checkpoint import checkpoint

from hetero_bench.base.errors import MachineError
from hetero_bench.experiment.identity import key_of_result
from hetero_bench.models import MLP
from hetero_bench.models.custom import Custom
from hetero_bench.records.result import read_result
from hetero_bench.training.hardware import gpu_check, machine
from hetero_bench.training.loop import Trainer
from hetero_bench.training.plan import make_plan
from tests.running import UNTRACKED
from tests.toys import CLASSES, FEATURES, MODELS, factory, small_graph, small_task, toy_inputs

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


class ProductTypes(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.seen = set()

    def __torch_dispatch__(self, operation, types, arguments=(), keywords=None):
        if operation.overloadpacket in (torch.ops.aten.mm, torch.ops.aten.bmm, torch.ops.aten.addmm):
            self.seen.add(arguments[0].dtype)
        return operation(*arguments, **(keywords or {}))


def in_both_precisions(model, rows, **settings):
    """Return the types of the products under bf16, having seen that it changes the losses by rounding alone."""
    outcomes = []
    for precision in ("float32", "bf16"):
        task = small_task(model, small_graph(sparse=False), epochs=2, precision=precision, save=True, **settings)
        with ProductTypes() as products:
            outcomes.append(Trainer(task).train(tuple(task.replicates[:rows]))[0])
    exact, lowered = (outcome.curves["train_loss"] for outcome in outcomes)
    assert (lowered != exact).any()
    np.testing.assert_allclose(lowered, exact, rtol=0.05)
    assert {each.dtype.name for each in (outcomes[1].logits, *outcomes[1].weights.values())} <= {"float32", "int64"}
    return products.seen


@pytest.mark.parametrize("model", MODELS)
def test_every_model_trains_a_stack_in_bf16(model):
    assert torch.bfloat16 in in_both_precisions(model, rows=2)


class Mixed(nn.Module):
    """Autocast would break its `index_add`."""

    def __init__(self, in_channels, out_channels, checkpoints):
        super().__init__()
        self.first, self.second, self.checkpoints = nn.Linear(in_channels, 8), nn.Linear(8, 8), checkpoints
        self.last = nn.Parameter(torch.randn(8, out_channels) / 8)

    def forward(self, x, edge_index):
        h = F.dropout(self.first(x), 0.5, self.training)
        h = checkpoint(self.second, h, use_reentrant=False) if self.checkpoints else self.second(h)
        return torch.zeros(len(x), 8).index_add(0, edge_index[1], h[edge_index[0]]) @ self.last


@pytest.mark.parametrize("checkpoints", [False, True])
@pytest.mark.parametrize("kernels", [False, "auto"])
def test_all_products_of_a_users_class_are_in_bf16_but_a_checkpoints(kernels, checkpoints):
    model = partial(Custom, cls=Mixed, usual=USUAL, checkpoints=checkpoints, **USUAL)
    expected = {torch.bfloat16, torch.float32} if checkpoints else {torch.bfloat16}
    assert in_both_precisions(model, rows=1, kernels=kernels) == expected


@pytest.mark.parametrize(("precision", "feature"), [("bf16", "avx2"), ("tf32", "avx512_bf16")])
def test_a_processor_without_the_precision_is_refused(monkeypatch, precision, feature):
    monkeypatch.setattr(machine, "processor_words", lambda: frozenset([feature]))
    with pytest.raises(MachineError) as raised:
        make_plan(small_task(precision=precision))
    assert raised.value.key == "train.precision"


def test_a_gpu_before_ampere_is_refused(monkeypatch):
    monkeypatch.setattr(torch.cuda, "get_device_capability", {"cuda:0": (8, 0), "cuda:1": (7, 5)}.get)
    machine.require_precision("tf32", "cuda:0")
    with pytest.raises(MachineError):
        machine.require_precision("bf16", "cuda:1")


def test_bf16_is_a_run_of_its_own_which_the_caption_names(cli, monkeypatch):
    monkeypatch.setattr(machine, "processor_words", lambda: frozenset(["avx512_bf16"]))
    job = *UNTRACKED, "model=gcn"
    lowered = cli(*job, "train.precision=bf16")
    cli(*UNTRACKED, "model=mlp")
    cli("report")
    assert "Dense products in bf16: GCN." in " ".join(next(cli.output.glob("report/*.html")).read_text().split())
    assert key_of_result(read_result(cli(*job).folder)) != key_of_result(read_result(lowered.folder))
    assert "train.precision" in cli.error(*job, "+sweep.space.train.precision=[float32,bf16]")
