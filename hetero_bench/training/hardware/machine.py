import ctypes
import os
import platform
import subprocess
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import torch

from hetero_bench.base import cgroups
from hetero_bench.base.errors import MachineError, UserError
from hetero_bench.nn.dense import processor_words, products_in
from hetero_bench.nn.switch import using_kernels

SLURM_GPUS = ("SLURM_JOB_GPUS", "SLURM_STEP_GPUS", "SLURM_GPUS_ON_NODE")  # set only in a job that was given some
WHEEL_ADVICE = 'Install a build of torch that suits this machine: see "Which torch" in docs/speed.md.'
ASK_GPU_MEMORY = ("nvidia-smi", "--query-gpu=uuid,memory.free,memory.total", "--format=csv,noheader,nounits")
BF16_FEATURES = ("avx512_bf16", "amx_bf16", "bf16")  # as Linux names them, the last on Arm

M_MXFAST, M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_MMAP_MAX = 1, -1, -3, -4
# By default each large tensor is mapped afresh, and faults in page by page, every epoch. Small freed blocks
# would keep the large ones around them from merging.
KEEPING_MEMORY = {M_MMAP_MAX: 0, M_TRIM_THRESHOLD: -1, M_MXFAST: 0}
# glibc cannot be asked for its settings. These are its defaults, with the thresholds that it reaches by itself.
RETURNING_MEMORY = {M_MMAP_MAX: 65536, M_MMAP_THRESHOLD: 32 << 20, M_TRIM_THRESHOLD: 64 << 20, M_MXFAST: 128}


def usable_cores() -> int:
    """Count the cores that a scheduler, a container and OMP_NUM_THREADS leave to this process and its workers."""
    limits = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1]
    for group in cgroups.groups("cpu"):
        for files in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):  # cgroup v2, and v1
            with suppress(OSError, ValueError):  # no such file, or a quota of "max"
                quota, period = (int(word) for file in files for word in (group / file).read_text().split())
                if quota > 0:
                    limits.append(max(1, quota // period))
    with suppress(KeyError, ValueError):  # not every Slurm binds a job to the cores that it was given
        limits.append(int(os.environ["SLURM_CPUS_ON_NODE"]))
    # A job that `cluster=slurm` submitted inherits the login node's setting, but has cores of its own.
    if os.environ.get("SUBMITIT_EXECUTOR") != "slurm":
        threads = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()  # a list is for nested loops
        if threads.isdecimal() and int(threads) > 0:
            limits.append(int(threads))
    return min(limits)


def devices(name: str) -> list[str]:
    """Resolve `train.device` to the CPU, the free GPUs, or the one named. This opens no CUDA context."""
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
        return _free_ones(usable) if len(usable) > 1 else usable
    obstacle = obstacle or mismatches[0]
    if name != "auto":
        raise MachineError(f"train.device={name} needs a GPU, but {obstacle}", "Or use train.device=cpu.")
    if any(os.environ.get(variable) for variable in SLURM_GPUS):
        raise MachineError(f"Slurm gave this job a GPU, but {obstacle}", "Or use cluster.gpus=0 or train.device=cpu.")
    if torch.version.cuda and obstacle and obstacle.endswith(WHEEL_ADVICE):
        warnings.warn(f"Training on the CPU, because {obstacle}", stacklevel=1)
    return ["cpu"]


def require_precision(precision: str, device: str) -> None:
    """Torch would ignore it, or imitate it slowly."""
    if device != "cpu":
        has_it = torch.cuda.get_device_capability(device) >= (8, 0)
    else:
        has_it = precision == "bf16" and not processor_words().isdisjoint(BF16_FEATURES)
    if not has_it:
        remedy = "Use train.precision=float32. GPUs from Ampere on have tf32 and bf16, and recent CPUs have bf16."
        raise MachineError(f"This machine's {device} lacks train.precision={precision}.", remedy, "train.precision")


def _free_ones(gpus: list[str]) -> list[str]:
    """Order them from the emptiest, and drop those whose free share of memory is under half of that one's.

    Torch would open a context on each GPU to ask. One that nvidia-smi says nothing of is taken to be empty.
    """
    by_uuid = {}
    with suppress(OSError, subprocess.TimeoutExpired):
        for line in subprocess.run(ASK_GPU_MEMORY, capture_output=True, text=True, timeout=20).stdout.splitlines():
            with suppress(ValueError):  # an error message, or "[N/A]"
                uuid, free, total = line.split(",")
                by_uuid[uuid.removeprefix("GPU-")] = round(int(free) / int(total), 1)  # so that idle ones tie
    shares = {gpu: by_uuid.get(str(torch.cuda.get_device_properties(gpu).uuid), 1) for gpu in gpus}
    free_ones = [gpu for gpu in gpus if shares[gpu] >= max(shares.values()) / 2]
    return sorted(free_ones, key=lambda gpu: -shares[gpu])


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


@contextmanager
def using_precision(precision: str, shapes_vary: bool = False) -> Iterator[None]:
    """TF32, which keeps ten bits of a product's factors, follows this, whatever the caller or a user's file has set.

    Torch has an old and a new set of switches. Reading an old one, as `cudnn.flags()` does, raises if they disagree.
    """
    cudnn: Any = torch.backends.cudnn
    mkldnn: Any = torch.backends.mkldnn
    backends = cudnn, cudnn.conv, cudnn.rnn, torch.backends.cuda.matmul, mkldnn.conv, mkldnn.rnn, mkldnn.matmul
    is_tf32 = precision == "tf32"
    # A worker forbids TF32 as it starts, and NVIDIA's libraries read that at their first use.
    if is_tf32 and os.environ.pop("NVIDIA_TF32_OVERRIDE", None) == "0" and torch.cuda.max_memory_allocated():
        cause = "train.precision=tf32 came to a process that has already trained without it."
        raise MachineError(cause, "Repeat the command, or give TF32 one of its own.", "train.precision")
    with ExitStack() as undo, products_in(precision, shapes_vary):
        for backend in backends:
            undo.callback(setattr, backend, "fp32_precision", backend.fp32_precision)
        with suppress(RuntimeError):
            undo.callback(setattr, cudnn, "allow_tf32", cudnn.allow_tf32)
        with suppress(RuntimeError):
            undo.callback(torch.set_float32_matmul_precision, torch.get_float32_matmul_precision())
        cudnn.allow_tf32 = is_tf32
        torch.set_float32_matmul_precision("high" if is_tf32 else "highest")
        for backend in backends:
            backend.fp32_precision = "tf32" if is_tf32 else "ieee"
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
