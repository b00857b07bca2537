"""`train.spill`: the same numbers in less memory."""

import errno
import os
import tempfile
from functools import partial
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
import torch
import torch.nn.functional as F
from torch import nn

from hetero_bench.base import files, memory, processes
from hetero_bench.base.errors import MachineError, SettingsError
from hetero_bench.base.processes import portable
from hetero_bench.models.custom import Custom
from hetero_bench.nn import spill
from hetero_bench.nn.switch import using_kernels
from hetero_bench.training.hardware.footprint import Footprint
from hetero_bench.training.hardware.peak_memory import peak_bytes
from hetero_bench.training.loop import Trainer
from hetero_bench.training.plan import make_plan
from tests.running import UNTRACKED
from tests.toys import MODELS, factory, small_graph, small_task

USUAL = {"hidden": 64, "layers": 2, "dropout": 0.5}
DEEP = factory("res_gcn", layers=12, hidden=64)


@pytest.fixture(autouse=True)
def _everything_is_spilled_here(monkeypatch, tmp_path):
    monkeypatch.setattr(spill, "LEAST_BYTES", 1)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))


class Awkward(nn.Module):
    """It saves views, a sparse matrix and a branch that the loss never reaches, and keeps that for the next pass."""

    def __init__(self, in_channels, out_channels):
        super().__init__()
        self.first, self.norm, self.last = nn.Linear(in_channels, 32), nn.BatchNorm1d(16), nn.Linear(16, out_channels)

    def forward(self, x, edge_index):
        left, right = self.first(x).chunk(2, dim=1)
        matrix = torch.sparse_coo_tensor(edge_index, torch.ones(edge_index.shape[1]), check_invariants=True)
        h = self.norm(torch.sparse.mm(matrix, left * right.T.T)).relu_()
        if self.training:
            self.unused = h.exp()
        return self.last(F.dropout(h, 0.5, self.training))


def trained(model, on_epoch=None, **settings):
    task = small_task(model, splits=2, epochs=3, **settings)
    return Trainer(task).train(make_plan(task).cut(task.replicates)[0], on_epoch)


def assert_spilling_changes_nothing(model):
    for plain, spilled in zip(trained(model, spill=False), trained(model, spill=True), strict=True):
        np.testing.assert_array_equal(spilled.logits, plain.logits)
        np.testing.assert_equal(spilled.curves, plain.curves)


@pytest.mark.parametrize("model", MODELS[::2])
def test_spilling_changes_no_bit_of_a_model(model):
    assert_spilling_changes_nothing(model)


@pytest.mark.parametrize("model", ["cagnn_gat", "mlp"])
def test_spilling_changes_no_bit_of_the_kernels(model):
    with using_kernels():
        assert_spilling_changes_nothing(factory(model, hidden=128, dropout=0.5))


def test_a_users_class_spills_the_same_bits_to_nameless_files_that_do_not_grow(tmp_path):
    model = partial(Custom, cls=Awkward, usual=USUAL, **USUAL)
    assert_spilling_changes_nothing(model)
    sizes, opened = [], psutil.Process().num_fds()

    def look(done, history):
        sizes.append(sum(os.fstat(file.stream.fileno()).st_size for file in spill._active.files))
        assert not list(tmp_path.iterdir())

    task = small_task(model, spill=True)
    Trainer(task).train((task.replicates[0],), look)
    assert 0 < sizes[3] == sizes[-1]
    assert psutil.Process().num_fds() == opened


def test_an_edit_of_a_saved_tensor_is_still_an_error():
    with spill.spilling():
        out = torch.ones(9, requires_grad=True).exp()
        out.add_(1)
        with pytest.raises(RuntimeError, match="inplace operation"):
            out.sum().backward()


def test_a_deep_models_peak_falls_to_a_third():
    task = small_task(DEEP, small_graph(sparse=False, nodes=2000))
    assert peak_bytes(task, "cpu", spills=True) < peak_bytes(task, "cpu") / 3


def test_auto_spills_a_job_that_would_be_refused_and_says_so(cli, monkeypatch):
    job = *UNTRACKED, "model=res_gcn", "model.layers=7", "model.hidden=64", "dataset.num_nodes=2000", "train.epochs=2"
    roomy = cli(*job)
    assert not roomy.result["environment"].get("spilled")
    task = small_task(factory("res_gcn", layers=7, hidden=64), small_graph(sparse=False, nodes=2000))
    least = Footprint.of(task.model, task.size).least
    monkeypatch.setattr(memory, "available_bytes", lambda: least // 2)
    assert "Set train.spill=auto" in cli.error(*job, "train.spill=false")
    with pytest.warns(UserWarning, match="so it spills to the disk"):
        tight = cli(*job, "paths.output=tight")
    assert tight.result["environment"]["spilled"]
    assert tight.result["replicates"] == roomy.result["replicates"]


def test_a_replicate_that_runs_out_of_memory_is_tried_again_with_a_spill():
    def run_out(done, history):
        if spill._active is None:
            raise torch.OutOfMemoryError

    with pytest.warns(UserWarning, match="so it spills"):
        again = trained("gcn", run_out, stack=1)
    np.testing.assert_array_equal(again[0].logits, trained("gcn", stack=1)[0].logits)
    with pytest.raises(SettingsError, match="ran out of memory"):
        trained("gcn", run_out, stack=1, spill=False)


def test_a_full_disk_is_one_message_even_for_auto_and_a_sweep(cli, monkeypatch, tmp_path):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "pwrite", full)
    members = "model=auto", "budget=smoke", "model.members.logreg=null", "model.members.trees=null"
    said = cli(*UNTRACKED, *members, "train.spill=true", code=1).err
    assert f"error: The training cannot spill to {tmp_path} (No space left on device). Free some space" in said
    assert "left out" not in said
    monkeypatch.setattr(processes, "_is_worker", True)  # so that the trials run here
    said = cli(*UNTRACKED, "+sweep.space.train.lr=[0.1,0.01]", "sweep.workers=1", "train.spill=true", code=1).err
    assert said.count("cannot spill") == 1
    assert isinstance(portable(MachineError("from a worker")), MachineError)


def test_a_folder_that_is_held_in_memory_is_not_used(monkeypatch, tmp_path):
    mounts = [SimpleNamespace(mountpoint="/", fstype="ext4"), SimpleNamespace(mountpoint=str(tmp_path), fstype="tmpfs")]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: mounts)
    assert str(files.scratch_folder()) == "/var/tmp"
    mounts[0].fstype = "tmpfs"
    with pytest.raises(MachineError, match="Set TMPDIR to a folder on a disk"):
        files.scratch_folder()
