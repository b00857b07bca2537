"""A job keeps to the cores, the GPUs and the host memory that are its own."""

import os
import sys
import weakref
from types import SimpleNamespace

import pytest
import torch
from torch.overrides import TorchFunctionMode

from hetero_bench.base import cgroups, memory
from hetero_bench.training.hardware import machine
from hetero_bench.training.loop import Trainer
from hetero_bench.training.plan import OUTCOME_COPIES, largest_stack, make_plan
from hetero_bench.training.stack import build_stack
from tests.toys import factory, small_graph, small_task


@pytest.fixture
def _eight_cores(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    monkeypatch.setattr(cgroups, "groups", lambda _: [])
    for name in ("OMP_NUM_THREADS", "SLURM_CPUS_ON_NODE", "SUBMITIT_EXECUTOR"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.usefixtures("_eight_cores")
@pytest.mark.parametrize("splits", [1, 8], ids=["threads", "processes"])
@pytest.mark.parametrize(("value", "cores"), [("1", 1), (" 4,2", 4), ("64", 8), ("0", 8), ("", 8), ("all", 8)])
def test_omp_num_threads_bounds_processes_and_threads_together(monkeypatch, splits, value, cores):
    monkeypatch.setenv("OMP_NUM_THREADS", value)
    plan = make_plan(small_task("mlp", small_graph(nodes=1100), splits, epochs=1000))
    assert plan.workers * plan.threads == cores


@pytest.mark.usefixtures("_eight_cores")
def test_omp_num_threads_holds_in_an_allocation_but_not_in_a_submitted_job(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", "6")
    assert machine.usable_cores() == 1
    monkeypatch.setenv("SUBMITIT_EXECUTOR", "slurm")
    assert machine.usable_cores() == 6


@pytest.fixture
def _three_gpus(monkeypatch):
    def properties(gpu):
        index = gpu if isinstance(gpu, int) else torch.device(gpu).index
        return SimpleNamespace(uuid="abc"[index], total_memory=80 << 30)

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 3)
    monkeypatch.setattr(torch.cuda, "get_device_properties", properties)
    monkeypatch.setattr(machine, "_why_not_built_for", lambda _: None)


@pytest.mark.usefixtures("_three_gpus")
@pytest.mark.parametrize(
    ("listing", "chosen"),
    [
        ("GPU-c, 81000, 81559\nGPU-hidden, 81559, 81559\nGPU-b, 80500, 81559\nGPU-a, 300, 81559", [1, 2]),
        ("GPU-a, 50000, 81559\nGPU-b, 24000, 24564\nGPU-c, 9000, 81559", [1, 0]),
        ("GPU-a, 300, 81559\nGPU-b, 300, 81559\nGPU-c, 9000, 81559", [2]),
        ("GPU-a, 300, 81559\nGPU-b, [N/A], [N/A]", [1, 2]),
        ("NVIDIA-SMI has failed", [0, 1, 2]),
    ],
)
def test_a_gpu_that_others_have_filled_is_left_out_unless_it_is_named(monkeypatch, listing, chosen):
    monkeypatch.setattr(machine, "ASK_GPU_MEMORY", (sys.executable, "-c", f"print({listing!r})"))
    assert make_plan(small_task(device="auto")).devices == tuple(f"cuda:{index}" for index in chosen)
    assert make_plan(small_task(device="cuda", splits=1)).devices == (f"cuda:{chosen[0]}",)
    assert machine.devices("cuda:0") == ["cuda:0"]


@pytest.mark.usefixtures("_three_gpus")
def test_without_nvidia_smi_every_gpu_is_used(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert machine.devices("auto") == ["cuda:0", "cuda:1", "cuda:2"]


@pytest.mark.usefixtures("_three_gpus")
@pytest.mark.parametrize("save", [False, True])
def test_what_the_gpus_stacks_send_back_fits_the_host(monkeypatch, save):
    task = small_task("mlp", save=save)
    with monkeypatch.context() as no_gpu:
        no_gpu.setattr(torch.cuda, "is_available", lambda: False)
        (outcome,) = Trainer(task).train((task.replicates[0],))
    returned = sum(array.nbytes for array in [outcome.logits, *outcome.curves.values(), *outcome.weights.values()])
    monkeypatch.setattr(memory, "available_bytes", lambda: 3 * 20 * OUTCOME_COPIES * returned)
    assert largest_stack(task, "cuda:0") == 20


class HostTensors(TorchFunctionMode):
    """Finds the most bytes that tensors on the CPU take at once."""

    def __init__(self):
        super().__init__()
        self.storages, self.peak = weakref.WeakSet(), 0

    def __torch_function__(self, function, types, arguments=(), keywords=None):
        out = function(*arguments, **(keywords or {}))
        if isinstance(out, torch.Tensor) and out.is_cpu:
            self.storages.add(out.untyped_storage())
            self.peak = max(self.peak, sum(storage.nbytes() for storage in self.storages))
        return out


def test_the_host_holds_only_a_few_rows_of_another_devices_stack():
    task = small_task(factory("sage", hidden=256), splits=1, seeds=30)
    with HostTensors() as host:
        stack, _ = build_stack(task, task.replicates, "meta")
    row = sum(parameter.nbytes for parameter in stack.parameters()) / 30
    assert row <= host.peak < 3 * row
