"""What this machine offers, and how a process is set up to train on it."""

import ctypes
import os
import platform
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

import torch

from hetero_bench.base import cgroups
from hetero_bench.base.errors import UserError
from hetero_bench.nn.switch import using_kernels

SLURM_GPUS = ("SLURM_JOB_GPUS", "SLURM_STEP_GPUS", "SLURM_GPUS_ON_NODE")  # set only in a job that was given some
WHEEL_ADVICE = 'Install a build of torch that suits this machine: see "Which torch" in docs/speed.md.'
OUT_OF_MEMORY = ("can't allocate memory", "CUDA error: out of memory", "_STATUS_ALLOC_FAILED")
CUDA_ERRORS = ("CUDA error", "CUDA driver error", "cuDNN error", "CUDA call failed", "CUDA unknown error")

M_MXFAST, M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_MMAP_MAX = 1, -1, -3, -4
# By default each large tensor is mapped afresh, and faults in page by page, every epoch. Small freed blocks
# would keep the large ones around them from merging.
KEEPING_MEMORY = {M_MMAP_MAX: 0, M_TRIM_THRESHOLD: -1, M_MXFAST: 0}
# glibc cannot be asked for its settings. These are its defaults, with the thresholds that it reaches by itself.
RETURNING_MEMORY = {M_MMAP_MAX: 65536, M_MMAP_THRESHOLD: 32 << 20, M_TRIM_THRESHOLD: 64 << 20, M_MXFAST: 128}


class GpuCheckError(UserError):
    """A GPU computed other values than the CPU."""


def usable_cores() -> int:
    """The cores that a scheduler's affinity mask and a container's quota leave to this process."""
    limits = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1]
    for group in cgroups.groups("cpu"):
        for files in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):  # cgroup v2, and v1
            with suppress(OSError, ValueError):  # no such file, or a quota of "max"
                quota, period = (int(word) for file in files for word in (group / file).read_text().split())
                if quota > 0:
                    limits.append(max(1, quota // period))
    with suppress(KeyError, ValueError):  # not every Slurm binds a job to the cores that it was given
        limits.append(int(os.environ["SLURM_CPUS_ON_NODE"]))
    return min(limits)


def devices(name: str) -> list[str]:
    """What `train.device` stands for: the CPU, every visible GPU, or the one named. This opens no CUDA context."""
    if name == "cpu":
        return ["cpu"]
    with warnings.catch_warnings(action="ignore"):  # torch's own words on an old driver or GPU
        obstacle = _why_no_gpu()
        gpus = [] if obstacle else [f"cuda:{index}" for index in range(torch.cuda.device_count())]
        if gpus and name.startswith("cuda:"):
            if name not in gpus:
                raise UserError(f"train.device={name} does not exist. Use cuda:0 to {gpus[-1]}.")
            gpus = [name]
        mismatches = [_why_not_built_for(gpu) for gpu in gpus]
    if usable := [gpu for gpu, mismatch in zip(gpus, mismatches, strict=True) if not mismatch]:
        return usable
    obstacle = obstacle or mismatches[0]
    if name != "auto":
        raise UserError(f"train.device={name} needs a GPU, but {obstacle} Or use train.device=cpu.")
    if any(os.environ.get(variable) for variable in SLURM_GPUS):
        raise UserError(f"Slurm gave this job a GPU, but {obstacle} Or use cluster.gpus=0 or train.device=cpu.")
    if torch.version.cuda and obstacle and obstacle.endswith(WHEEL_ADVICE):
        warnings.warn(f"Training on the CPU, because {obstacle}", stacklevel=1)
    return ["cpu"]


def choose_device(name: str) -> torch.device:
    """The first of `devices`."""
    return torch.device(devices(name)[0])


def _why_no_gpu() -> str | None:
    if torch.cuda.is_available():
        return None
    if not torch.version.cuda:
        return f"this build of torch has no CUDA support. {WHEEL_ADVICE}"
    try:
        torch.cuda.init()
    except RuntimeError as error:
        if "too old" in str(error):
            found = int(str(error).partition("found version ")[2].partition(")")[0] or 0)
            return (
                f"the NVIDIA driver supports only CUDA {found // 1000}.{found % 1000 // 10}, "
                f"and torch {torch.__version__} needs CUDA {torch.version.cuda}. {WHEEL_ADVICE}"
            )
        cause = str(error).partition("\n")[0].partition(". ")[0]
        return f"no GPU is visible ({cause}). Check nvidia-smi and CUDA_VISIBLE_DEVICES."
    return "no GPU is visible. Check nvidia-smi and CUDA_VISIBLE_DEVICES."


def _why_not_built_for(gpu: str) -> str | None:
    """Machine code (`sm_`) runs on later GPUs of its own generation, and `compute_` code on any later GPU."""
    major, minor = torch.cuda.get_device_capability(gpu)
    built = torch.cuda.get_arch_list()
    if not torch.version.cuda or not built:
        return None
    for architecture in built:
        kind, _, number = architecture.rstrip("af").partition("_")
        if int(number) <= 10 * major + minor and (kind == "compute" or int(number) // 10 == major):
            return None
    return (
        f"the {torch.cuda.get_device_name(gpu)} has the architecture sm_{major}{minor}, "
        f"and torch {torch.__version__} was built for {', '.join(built)}. {WHEEL_ADVICE}"
    )


def is_out_of_memory(error: BaseException) -> bool:
    """cuBLAS and the driver allocate for themselves, and say so in their own words."""
    if isinstance(error, MemoryError | torch.OutOfMemoryError):
        return True
    return isinstance(error, RuntimeError) and any(words in str(error) for words in OUT_OF_MEMORY)


def is_device_fault(error: BaseException) -> bool:
    """Whether this process must leave its GPU alone from now on. After most CUDA errors, every later call fails."""
    if isinstance(error, GpuCheckError | torch.AcceleratorError):
        return True
    if not isinstance(error, UserError) and any(words in str(error) for words in CUDA_ERRORS):
        return True
    return error.__cause__ is not None and is_device_fault(error.__cause__)


@contextmanager
def explain_out_of_memory() -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if is_out_of_memory(error):
            raise UserError("Training ran out of memory. Lower train.stack or model.hidden.") from error
        raise


@contextmanager
def full_precision() -> Iterator[None]:
    """TF32, which keeps ten bits of a product's factors, is off whatever the caller or a user's file has set."""
    with ExitStack() as undo:
        for backend in (torch.backends.cuda.matmul, torch.backends.cudnn.conv, torch.backends.mkldnn.matmul):  # type: ignore[attr-defined]
            undo.callback(setattr, backend, "fp32_precision", backend.fp32_precision)
            backend.fp32_precision = "ieee"
        yield


@contextmanager
def tuned_process(threads: int, kernels: bool) -> Iterator[None]:
    """Set the threads and the kernels, flush denormals, and have the allocator keep freed memory; then undo it all."""
    with ExitStack() as undo, torch.random.fork_rng(devices=[]), using_kernels(kernels):
        undo.callback(_set_allocator, RETURNING_MEMORY)
        undo.callback(torch.set_num_threads, torch.get_num_threads())
        undo.callback(torch.set_flush_denormal, sys.float_info.min / 2 == 0)
        _set_allocator(KEEPING_MEMORY)
        torch.set_num_threads(threads)
        torch.set_flush_denormal(True)  # weight decay drives unused weights there, where arithmetic crawls
        yield


def _set_allocator(options: dict[int, int]) -> None:
    if platform.libc_ver()[0] == "glibc":
        for option, value in options.items():
            ctypes.CDLL(None).mallopt(option, value)
