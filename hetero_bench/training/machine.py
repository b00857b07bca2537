"""What this machine offers, and how a process is set up to train on it."""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import torch

from hetero_bench.base.errors import UserError
from hetero_bench.nn.switch import using_kernels

M_MXFAST, M_TRIM_THRESHOLD, M_MMAP_MAX = 1, -1, -4


def usable_cores() -> int:
    """The cores that a scheduler's affinity mask and a container's quota leave to this process."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):  # no such file, or a quota of "max"
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        cores = min(cores, max(1, quota // period))
    with suppress(KeyError, ValueError):  # not every Slurm binds a job to the cores that it was given
        cores = min(cores, int(os.environ["SLURM_CPUS_ON_NODE"]))
    return cores


def choose_device(name: str) -> torch.device:
    gpus = torch.cuda.device_count() if name != "cpu" and torch.cuda.is_available() else 0
    if name == "auto":
        name = "cuda" if gpus else "cpu"
    if name != "cpu" and not gpus:
        cause = "no GPU is visible" if torch.version.cuda else "this build of torch has no CUDA support"
        raise UserError(f"train.device={name} needs a GPU, but {cause}. Use train.device=cpu or auto.")
    if int(name.partition(":")[2] or -1) >= gpus:
        raise UserError(f"train.device={name} does not exist. Use cuda:0 to cuda:{gpus - 1}.")
    return torch.device(name)


@contextmanager
def explain_out_of_memory() -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, MemoryError | torch.OutOfMemoryError) or "can't allocate memory" in str(error):
            raise UserError("Training ran out of memory. Lower train.stack or model.hidden.") from error
        raise


@contextmanager
def tuned_process(threads: int, kernels: bool) -> Iterator[None]:
    """Set the threads and the kernels, flush denormals, and have the allocator keep freed memory."""
    if platform.libc_ver()[0] == "glibc":
        # By default each large tensor is mapped afresh, and faults in page by page, every epoch.
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_MAX, 0)
        libc.mallopt(M_TRIM_THRESHOLD, -1)
        libc.mallopt(M_MXFAST, 0)  # small freed blocks would keep the large ones around them from merging
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)  # weight decay drives unused weights there, where arithmetic crawls
    try:
        with using_kernels(kernels):
            yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(before)
