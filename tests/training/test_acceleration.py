"""When a user's class is accelerated, when it runs as written, and what its user is told."""

import inspect
import pkgutil
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch_geometric.nn import GCN, GCNConv

from hetero_bench.base.errors import MachineError, UserError
from hetero_bench.models.custom import Custom
from hetero_bench.nn.accelerated import layers, support
from hetero_bench.training.foreign import both_ways
from hetero_bench.training.foreign.acceleration import Acceleration
from hetero_bench.training.loop import Trainer
from tests.toys import factory, small_task

USUAL = {"hidden": 64, "layers": 2, "dropout": 0.5}
SPARSE = "linear layers on the sparse features"


class Net(nn.Module):
    def __init__(self, in_channels, out_channels, step):
        super().__init__()
        self.conv, self.step, self.passes = GCNConv(in_channels, out_channels), step, 0

    def forward(self, x, edge_index):
        self.passes += 1
        return self.step(self, x, edge_index)


def plainly(net, x, edge_index):
    return net.conv(x, edge_index)


def custom(cls=Net, **keys):
    return partial(Custom, cls=cls, usual=USUAL, **USUAL | keys)


def trained(model, **settings):
    trainer = Trainer(small_task(model, **settings))
    (outcome,) = trainer.train((trainer.task.replicates[0],))
    return outcome, trainer.facts()["acceleration"]


def as_written_because(model):
    outcome, told = trained(model)
    np.testing.assert_array_equal(outcome.logits, trained(model, kernels=False)[0].logits)
    assert not told["faster"]
    return told["slow"][0].removeprefix("all of it, because ")


@pytest.mark.parametrize(
    ("model", "faster"),
    [
        (custom(GCN, dropout=0.0), ["GCNConv", SPARSE]),
        (factory("cagnn_gcn", conv="torch_geometric.nn.GINConv"), ["GINConv"]),
    ],
)
def test_without_dropout_an_accelerated_training_equals_one_as_written(model, faster):
    (fast, told), (slow, told_when_off) = trained(model, epochs=3), trained(model, epochs=3, kernels=False)
    np.testing.assert_allclose(fast.curves["train_loss"], slow.curves["train_loss"], rtol=1e-3)
    assert told == {"faster": faster, "slow": []}
    assert told_when_off == {"faster": [], "slow": ["all of it, because train.kernels is false"]}


def test_accelerated_weights_load_into_the_plain_class():
    task = small_task(custom(GCN), save=True)
    (outcome,) = Trainer(task).train((task.replicates[0],))
    plain = GCN(task.x.shape[1], 64, 2, task.num_classes).eval()
    plain.load_state_dict(
        {name.removeprefix("foreign.module."): torch.tensor(w) for name, w in outcome.weights.items()}
    )
    logits = plain(torch.tensor(task.x.toarray()), torch.tensor(task.edge_index))
    np.testing.assert_allclose(outcome.logits, logits.detach(), atol=1e-5)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [(lambda out: 1.01 * out, "its outputs differed"), (lambda out: 1.1 * out - 0.1 * out.detach(), "its gradients")],
)
@pytest.mark.parametrize("most_numbers", [2**23, 2**14], ids=["whole", "part"])
def test_the_trial_finds_a_faulty_replacement(monkeypatch, spoil, cause, most_numbers):
    monkeypatch.setattr(both_ways, "MOST_NUMBERS", most_numbers)
    monkeypatch.setitem(layers.REPLACED, GCNConv, lambda *args, **more: spoil(layers.gcn(*args, **more)))
    assert as_written_because(custom(GCN)).startswith(cause)


def test_a_class_that_keeps_the_first_graph_it_sees_never_keeps_a_part(monkeypatch):
    monkeypatch.setattr(both_ways, "MOST_NUMBERS", 2**14)
    kept = {}
    _, told = trained(custom(step=lambda net, x, edges: net.conv(x, kept.setdefault("edges", edges))))
    assert kept["edges"].shape == small_task().edge_index.shape
    assert "GCNConv" in told["faster"]


def penalized_later(net, x, edge_index):
    out = net.conv(x, edge_index)
    if not net.training or net.passes < 6:
        return out
    (slope,) = torch.autograd.grad(out.square().sum(), net.conv.lin.weight, create_graph=True)
    return out, slope.square().mean()


def test_what_shows_only_in_a_later_epoch_is_trained_again_as_written():
    assert as_written_because(custom(step=penalized_later)) == "it takes the gradient of a gradient"


@pytest.mark.slow
def test_a_compiled_class_runs_as_written():
    compiled = torch.compile(F.linear, backend="eager")
    model = custom(step=lambda net, x, _: compiled(x, net.conv.lin.weight))
    assert as_written_because(model) == "it uses torch.compile"


def test_a_listeners_error_is_not_taken_for_the_models():
    heard = []

    def listener(done, _):
        heard.append(done)
        raise UserError("enough")

    task = small_task(custom(step=plainly))
    with pytest.raises(UserError, match="enough"):
        Trainer(task).train((task.replicates[0],), listener)
    assert heard == [1]


def test_a_class_with_nothing_to_gain_gets_a_plain_tensor():
    kinds = []

    def step(net, x, _):
        kinds.append(type(x))
        return net.conv.lin(x.sign())

    assert trained(custom(step=step))[1] == {
        "faster": [],
        "slow": ["sign() needs the sparse features as a dense matrix"],
    }
    assert kinds[-1] is torch.Tensor


def by_hand(net, x, edge_index):
    h = net.conv(x, edge_index).repeat(1, 8)
    return h.index_add(0, edge_index[1], h[edge_index[0]])[:, :3]


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        (
            lambda net, x, edges: net.conv(F.normalize(x), edges),
            "normalize() needs the sparse features as a dense matrix",
        ),
        (by_hand, "its own code holds a row for each edge"),
    ],
)
def test_the_user_hears_what_keeps_a_class_slow(step, cause):
    _, told = trained(custom(step=step))
    assert "GCNConv" in told["faster"]
    assert told["slow"] == [cause]


class Absent:
    """It hides an attribute that a class inherits from C++, and that cannot be deleted."""

    def __get__(self, instance, owner):
        raise AttributeError("absent")


def remove(monkeypatch, path):
    owner, _, name = path.replace(":", ".").rpartition(".")
    owner = pkgutil.resolve_name(owner)
    if isinstance(owner, type):
        monkeypatch.setattr(owner, name, Absent())
    else:
        monkeypatch.delattr(owner, name)


@pytest.mark.parametrize("path", [*support.TORCH_PARTS, *support.PYG_PARTS])
def test_a_missing_part_of_torch_or_pyg_turns_the_acceleration_off_by_name(monkeypatch, path):
    build, acceleration = custom(step=plainly), Acceleration(wanted=True)
    model = build(4, 2)
    with monkeypatch.context() as patch:
        remove(patch, path)
        acceleration.offer(model, build, both_ways=None)  # which is never tried
    assert model.foreign.accelerator is None
    (cause,) = acceleration.facts()["acceleration"]["slow"]
    assert path.replace(":", ".") in cause


@pytest.mark.parametrize(
    "path",
    [
        "torch:Tensor._make_wrapper_subclass",
        "torch:Tensor._version",
        "torch:_C._autograd._top_saved_tensors_default_hooks",
        "torch.nn.modules.module:_has_any_global_hook",
        "torch.utils._python_dispatch:_disable_current_modes",
        "torch.utils._pytree:tree_map_only",
        "torch_geometric.nn:GATConv.edge_update",
    ],
)
def test_without_a_part_that_it_does_not_need_itself_a_class_trains_as_written(monkeypatch, path):
    remove(monkeypatch, path)
    assert path.replace(":", ".") in as_written_because(custom(GCN))


def test_another_signature_in_pyg_turns_the_acceleration_off(monkeypatch):
    reordered = inspect.signature(lambda self, edge_index, x, edge_weight=None: None)
    monkeypatch.setattr(GCNConv.forward, "__signature__", reordered, raising=False)
    assert "GCNConv.forward" in as_written_because(custom(GCN))


def test_another_signature_in_torchs_own_cpp_turns_the_acceleration_off(monkeypatch):
    monkeypatch.setattr(torch._C._autograd, "_top_saved_tensors_default_hooks", lambda: None)
    assert "TypeError" in as_written_because(custom(GCN))


def test_a_spill_is_refused_on_a_torch_that_counts_no_edits(monkeypatch):
    remove(monkeypatch, "torch:Tensor._version")
    with pytest.raises(MachineError):
        trained(custom(GCN), spill=True)


@pytest.mark.slow
def test_the_package_imports_without_torchs_private_parts():
    program = """
from torch.utils import _python_dispatch, _pytree
del _pytree.tree_leaves, _pytree.tree_map_only
del _python_dispatch._disable_current_modes, _python_dispatch.TorchDispatchMode
import hetero_bench.running.train, hetero_bench.predicting.predictor
"""
    subprocess.run([sys.executable, "-c", program], check=True)
