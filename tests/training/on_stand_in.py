"""Cases that test_stand_in.py runs in one process on the stand-in, which counts kernels and computes nothing."""

import ctypes
import gc
import random
import re
import time
import warnings
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch_geometric import nn as pyg

from hetero_bench.base.adapter import Adapter
from hetero_bench.base.errors import MachineError, SettingsError
from hetero_bench.data.graph import Graph
from hetero_bench.models.custom import Custom
from hetero_bench.records.running_stacks import RunningStack
from hetero_bench.training.failures import GpuCheckError, GpuFullError, is_device_fault
from hetero_bench.training.hardware import replay
from hetero_bench.training.hardware.footprint import Footprint
from hetero_bench.training.loop import Trainer
from hetero_bench.training.plan import largest_stack
from hetero_bench.training.settings import ParameterGroup
from hetero_bench.training.stack_training import StackTraining
from hetero_bench.training.task import Variant
from tests.toys import MODELS, factory, small_graph, small_task, weighted

EPOCHS = replay.EAGER_EPOCHS + 2
RUNTIME = ctypes.CDLL("libcudart.so.13")
RUNTIME.mock_take_log.restype = ctypes.c_char_p

pytestmark = pytest.mark.filterwarnings("error:The epoch cannot be a CUDA graph", "error:A stack of")


@pytest.fixture(autouse=True)
def _as_in_a_new_process(monkeypatch):
    monkeypatch.setattr(replay, "_given_up", False)


def gpu_task(model, graph=None, **settings):
    return small_task(model, graph, **{"device": "cuda", "gpu_check": False, "epochs": EPOCHS} | settings)


def replays_of(task, on_epoch=None, variants=None, rows=None):
    """Train, see that no capture did what it must not, and count the replayed epochs."""
    before = RUNTIME.mock_replays()
    RUNTIME.mock_logging(1)
    RUNTIME.mock_take_log()
    Trainer(task, "cuda:0").train(tuple(task.replicates[:rows]), on_epoch, variants)
    assert not re.findall(r"(?m)^\*(?:FORBIDDEN|STRAY|H2D|D2H|BADGRID|DESTROYED).*", RUNTIME.mock_take_log().decode())
    return RUNTIME.mock_replays() - before


@pytest.mark.parametrize("model", MODELS)
def test_every_model_is_captured_in_a_shared_stack_and_again_alone(model):
    variants = [Variant(factory(model, dropout=rate), rate / 10, rate / 100) for rate in (0.1, 0.3, 0.5)]
    task = gpu_task(model, small_graph(nodes=200), epochs=2 * EPOCHS)
    assert replays_of(task, lambda done, history: history.stop([0, 1] if done == EPOCHS else []), variants) == 4


@pytest.mark.parametrize(
    "settings",
    [
        {"optimizer": "adamw", "schedule": "linear", "patience": 3, "stop": "either", "no_decay": ("*bias",)},
        {"optimizer": "sgd", "schedule": "plateau", "patience": 3, "stop": "trend", "min_epochs": 2},
        {"schedule": "cosine", "warmup": 2, "clip": 0.5, "label_smoothing": 0.1},
        {"warmup": 2, "groups": {"biases": ParameterGroup("*bias", lr=0.1, weight_decay=0.0)}},
        {"score": "roc_auc", "patience": 3, "select": "val_loss"},
        {"score": "average_precision", "class_weight": "balanced", "save": True},
        {"score": "f1_macro"},
        {"score": "balanced_accuracy"},
    ],
)
def test_every_option_is_captured(settings):
    assert replays_of(gpu_task("cagnn_gat", small_graph(sparse=False, classes=2), **settings)) == 2


def test_a_users_graph_is_captured_with_its_ties_and_weights():
    assert replays_of(replace(gpu_task("res_gcn", score="f1_macro"), is_users=True, ties_by_loss=True)) == 2


@pytest.mark.parametrize("model", ["cagnn_gcn", "dir_gnn", "fagcn", "fsgnn"])
def test_weighted_edges_are_captured(model):
    assert replays_of(gpu_task(model, weighted(small_graph()))) == 2


@pytest.mark.parametrize("model", ["cagnn_gat", "dir_gnn", "fsgnn", "linkx", "res_gcn"])
@pytest.mark.parametrize("sparse", [False, True])
def test_batches_run_without_replay(model, sparse):
    task = gpu_task(model, weighted(small_graph(sparse)), batch_size=30, fanout=3, class_weight="balanced")
    before = RUNTIME.mock_replays()
    outcomes = Trainer(task, "cuda:0").train(tuple(task.replicates[:2]))
    assert [outcome.logits.shape for outcome in outcomes] == [(120, 3)] * 2
    assert RUNTIME.mock_replays() == before


def test_each_stage_is_captured():
    assert replays_of(gpu_task(factory("polynormer", local_epochs=EPOCHS), epochs=2 * EPOCHS)) == 4


class Reader(nn.Module):
    def __init__(self, in_channels, out_channels):
        super().__init__()
        self.linear = nn.Linear(in_channels, out_channels)

    @staticmethod
    def precompute(x):
        return {"squares": x**2}

    def forward(self, data, squares, y, train_mask):
        self.readings = {"embedding": self.linear(data.x + squares + (y * train_mask)[:, None])}
        return self.readings["embedding"], self.linear.weight.square().sum()


def test_a_users_model_with_labels_a_precomputation_and_a_loss_is_captured():
    usual = {"hidden": 64, "layers": 2, "dropout": 0.5}
    assert replays_of(gpu_task(partial(Custom, cls=Reader, usual=usual, **usual)), rows=1) == 2


class Net(nn.Module):
    def __init__(self, in_channels, out_channels, step):
        super().__init__()
        self.linear, self.step = nn.Linear(in_channels, out_channels), step
        self.calls, self.average = 0, 0

    def forward(self, x, edge_index):
        h = self.linear(F.dropout(x, 0.5, self.training))
        return self.step(self, h.index_add(0, edge_index[1], h[edge_index[0]]))


def counts(net, h):
    net.calls += 1
    return h / net.calls


def averages(net, h):
    net.average = 0.9 * net.average + h.detach()
    return h + net.average


class WithPyg(nn.Module):
    def __init__(self, in_channels, out_channels, edits):
        super().__init__()
        self.edits = edits
        gat, gin = pyg.GATConv(in_channels, 4, heads=2, dropout=0.5), pyg.GINConv(nn.Linear(in_channels, 8))
        self.first = nn.ModuleList([pyg.SAGEConv(in_channels, 8), gat, gin])
        gcns = pyg.GCNConv(8, 8), pyg.GCNConv(8, 8, cached=True)
        self.later = nn.ModuleList([*gcns, pyg.SGConv(8, 8), pyg.APPNP(2, 0.1, dropout=0.5), pyg.SimpleConv()])
        self.last = pyg.GraphConv(8, out_channels)

    def forward(self, x, edge_index, edge_weight):
        if self.edits:
            edge_index.data.copy_(edge_index.flip(0))
        h = sum(conv(F.dropout(x, 0.5, self.training), edge_index) for conv in self.first)
        for conv in self.later:
            h = conv(h, edge_index, edge_weight)
        return self.last(h, edge_index)


@pytest.mark.parametrize("edits", [False, True])
def test_pygs_layers_are_accelerated_and_captured_unless_the_edges_are_edited(edits):
    usual = {"hidden": 64, "layers": 2, "dropout": 0.5}
    task = gpu_task(
        partial(Custom, cls=WithPyg, usual=usual, edits=edits, **usual), weighted(small_graph()), replay=not edits
    )
    trainer = Trainer(task, "cuda:0")
    trainer.train((task.replicates[0],))
    told = trainer.facts()["acceleration"]
    assert ("SAGEConv" in told["faster"], bool(told["slow"])) == (not edits, edits), told
    assert edits or replays_of(task, rows=1) == 2


class Published(nn.Module):
    def __init__(self, adj, args, device):
        super().__init__()
        self.adj, self.args, self.shift = adj, args, torch.ones(args.classes, device=device)
        self.linear = nn.Linear(args.features, args.classes)

    def forward(self, features):
        return {"out": self.adj @ self.linear(features) + self.shift}


def test_a_class_that_is_built_on_the_graph_gets_it_on_the_gpu_and_is_captured():
    usual = {"hidden": 64, "layers": 2, "dropout": 0.5}
    init = {"adj": "$dense_adjacency", "args": {"features": "$in_channels", "classes": "$out_channels"}}
    adapter = Adapter(init=init, forward={"features": "$x"}, normalize="symmetric", logits="out")
    assert replays_of(gpu_task(partial(Custom, cls=Published, usual=usual, adapter=adapter, **usual)), rows=1) == 2


def users_task(step):
    usual = {"hidden": 64, "layers": 2, "dropout": 0.5}
    return gpu_task(partial(Custom, cls=Net, usual=usual, step=step, **usual))


def test_a_users_model_is_captured():
    assert replays_of(users_task(lambda _, h: h), rows=1) == 2


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        (lambda _, h: h * h.sum().item(), "waits for the GPU"),
        (lambda _, h: h + torch.rand(1, 3).to(h.device), "waits for the GPU"),
        (lambda _, h: h * random.random(), "outside the GPU"),
        (counts, "outside the GPU"),
        (averages, "outside the GPU"),
    ],
)
def test_a_users_model_that_a_replay_would_change_runs_eagerly(step, cause):
    with pytest.warns(UserWarning, match=cause):
        assert replays_of(users_task(step), rows=1) == 0
    assert replays_of(gpu_task("mlp")) == 2


def test_the_self_check_refuses_a_gpu_that_computes_nothing():
    with pytest.raises(GpuCheckError, match="cuda:0 failed its self-check") as raised:
        replays_of(gpu_task("gcn", gpu_check=True))
    assert is_device_fault(raised.value)


def test_many_stacks_leave_no_memory_behind():
    task, held = gpu_task("mlp"), []
    trainer = Trainer(task, "cuda:0")
    for _ in range(6):
        trainer.train(tuple(task.replicates))
        gc.collect()
        held.append(torch.cuda.memory_allocated())
    assert held[-1] == held[1]


def graph_with_hubs(nodes, features, links):
    """Any two nodes are likely to share a neighbour, as on Tolokers and Squirrel."""
    generator = np.random.default_rng(0)
    edges = np.stack([np.arange(nodes).repeat(links), generator.zipf(1.5, nodes * links) % nodes])
    x = generator.random((nodes, features)) < 0.04
    return Graph.create(x.astype(np.float32), np.arange(nodes) % 5, edges, directed=False)


@pytest.mark.parametrize("model", ["cagnn_gcn", "gat", "gprgnn", "h2gcn2"])
def test_a_stack_stays_within_its_plan(model):
    task = gpu_task(model, graph_with_hubs(3000, 500, 20), splits=1, seeds=40)
    gc.collect()
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_reserved()
    replays_of(task)
    planned = 40 * Footprint.of(task.model, task.size, EPOCHS).most
    assert planned / 5 < torch.cuda.max_memory_reserved() - before < 1.15 * planned


def test_the_cagnn_grid_on_a_graph_of_webkbs_size_needs_one_stack():
    task = gpu_task("cagnn_gcn", graph_with_hubs(251, 1703, 2), epochs=1000)
    assert largest_stack(task, "cuda:0") >= 27 * 10


def test_a_stack_too_large_for_the_gpu_is_halved():
    wide = factory("mlp", hidden=20_000, layers=2)  # the host builds the weights, so only the states may be large
    task = gpu_task(wide, small_graph(sparse=False, nodes=20_000), splits=1, seeds=32)
    with pytest.warns(UserWarning, match="halved"):
        assert replays_of(task) >= 4


def test_running_out_of_memory_is_the_gpus_fault_only_if_others_have_filled_it():
    task = gpu_task(factory("mlp", hidden=20_000, layers=2), small_graph(sparse=False, nodes=20_000), splits=1)
    gc.collect()
    torch.cuda.empty_cache()
    nearly_all = torch.cuda.mem_get_info()[0] - (1 << 30)

    ours = torch.empty(nearly_all, dtype=torch.uint8, device="cuda:0")
    with pytest.raises(SettingsError, match="Training ran out of memory") as raised:
        replays_of(task)
    assert not is_device_fault(raised.value)
    del ours, raised
    gc.collect()
    torch.cuda.empty_cache()

    theirs = ctypes.c_void_p()  # which torch knows nothing of
    assert RUNTIME.cudaMalloc(ctypes.byref(theirs), ctypes.c_size_t(nearly_all)) == 0
    try:
        with pytest.raises(GpuFullError, match="Other processes hold most of the memory of cuda:0") as raised:
            replays_of(task)
    finally:
        RUNTIME.cudaFree(theirs)
    assert is_device_fault(raised.value)


def test_tf32_is_off_in_training_whatever_the_caller_set(request):
    matmul = torch.backends.cuda.matmul
    request.addfinalizer(partial(setattr, matmul, "fp32_precision", matmul.fp32_precision))
    matmul.fp32_precision = "tf32"
    seen = set()
    replays_of(gpu_task("mlp"), lambda *_: seen.add(torch.backends.cuda.matmul.fp32_precision))
    assert (seen, torch.backends.cuda.matmul.fp32_precision) == ({"ieee"}, "tf32")


@pytest.mark.parametrize("precision", ["bf16", "tf32"])
@pytest.mark.parametrize("model", ["sage", "polynormer", "custom"])
def test_a_lower_precision_is_captured(model, precision):
    task = users_task(lambda _, h: h) if model == "custom" else gpu_task(model)
    task, seen = replace(task, settings=replace(task.settings, precision=precision)), set()
    rows = 1 if model == "custom" else None
    assert replays_of(task, lambda *_: seen.add(torch.backends.cuda.matmul.allow_tf32), rows=rows) == 2
    assert seen == {precision == "tf32"}


def test_tf32_is_refused_where_the_libraries_have_already_been_told_to_ignore_it(monkeypatch):
    monkeypatch.setenv("NVIDIA_TF32_OVERRIDE", "0")
    replays_of(gpu_task("mlp"))
    with pytest.raises(MachineError) as raised:
        replays_of(gpu_task("mlp", precision="tf32"))
    assert raised.value.key == "train.precision"


def test_after_a_failed_capture_training_goes_on_and_nothing_is_captured_again(monkeypatch):
    real_epoch, finished = StackTraining.epoch, []

    def epoch(training):
        real_epoch(training)
        if torch.cuda.is_current_stream_capturing():
            torch.cuda.synchronize()
        finished.append(True)

    monkeypatch.setattr(StackTraining, "epoch", epoch)
    task, before = gpu_task(factory("mlp", hidden=2000)), RUNTIME.mock_replays()
    with pytest.warns(UserWarning, match="not permitted.*eagerly"):
        Trainer(task, "cuda:0").train(tuple(task.replicates))
    assert len(finished) == EPOCHS

    reserved = []
    for seed in range(4):
        with warnings.catch_warnings(action="error"):
            Trainer(replace(task, seed=seed), "cuda:0").train(tuple(task.replicates))
        gc.collect()
        torch.cuda.empty_cache()
        reserved.append(torch.cuda.memory_reserved())
    assert (RUNTIME.mock_replays(), reserved[-1]) == (before, reserved[1])


def test_a_spill_lowers_the_gpus_peak():
    deep, graph = factory("res_gcn", layers=7, hidden=64), small_graph(sparse=False, nodes=5000)
    replays_of(gpu_task(deep, replay=False), rows=1)  # after which cuBLAS has its workspaces
    peaks = []
    for spill in (False, True):
        gc.collect()
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        assert replays_of(gpu_task(deep, graph, splits=1, spill=spill, replay=spill)) == 0
        peaks.append(torch.cuda.max_memory_allocated() - before)
    assert peaks[1] < 0.3 * peaks[0]


@pytest.mark.parametrize("model", ["polynormer", "custom"])
def test_a_saved_stack_goes_on_and_is_captured_again(model, tmp_path):
    usual = {"hidden": 64, "layers": 2, "dropout": 0.5}
    model = partial(Custom, cls=Reader, usual=usual, **usual) if model == "custom" else factory(model, local_epochs=2)
    task, heard = gpu_task(model, splits=1, epochs=12), []
    store = RunningStack(tmp_path, ("row",), seconds=0)

    def cut_short(done, history):
        heard.append(done)
        if done == 7 and heard.count(7) == 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Trainer(task, "cuda:0").train(tuple(task.replicates), cut_short, store=store)
    before = RUNTIME.mock_replays()
    Trainer(task, "cuda:0").train(tuple(task.replicates), cut_short, store=store)
    assert heard == [*range(1, 8), *range(7, 13)]
    assert RUNTIME.mock_replays() - before == 12 - 7 - replay.EAGER_EPOCHS


def test_an_interrupt_finds_little_work_queued_on_the_gpu(monkeypatch):
    monkeypatch.setattr(replay, "QUEUE_SECONDS", 0.1)
    monkeypatch.setenv("MOCK_REPLAY_S", "0.05")
    waits = []

    def interrupt(done, history):
        if done == 24:  # just before the loop itself would wait for the GPU
            started = time.monotonic()
            torch.cuda.synchronize()
            waits.append(time.monotonic() - started)

    assert replays_of(gpu_task("mlp", epochs=24), interrupt) == 21
    assert waits[0] < 0.3  # all 21 take a second


def test_short_epochs_are_not_waited_for_one_by_one():
    epoch = replay.Paced(lambda: None, torch.device("cuda:0"))
    RUNTIME.mock_logging(1)
    RUNTIME.mock_take_log()
    for _ in range(100):
        epoch()
    assert 0 < RUNTIME.mock_take_log().decode().count("SYNC") < 10
