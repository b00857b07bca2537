"""Telling the machine's faults from those of the settings. Torch gives some of them no type, only its own words."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil
import torch

from hetero_bench.base import frozen
from hetero_bench.base.errors import Failure, MachineError, SettingsError
from hetero_bench.base.processes import WorkerError

OUT_OF_MEMORY = ("can't allocate memory", "CUDA error: out of memory", "_STATUS_ALLOC_FAILED")
CUDA_ERRORS = ("CUDA error", "CUDA driver error", "cuDNN error", "CUDA call failed", "CUDA unknown error")


class GpuCheckError(MachineError):
    """A GPU computed other values than the CPU."""


class GpuFullError(MachineError):
    """Other processes have taken the GPU's memory."""


@contextmanager
def blaming_settings() -> Iterator[None]:
    """Raise any error of the block as a `SettingsError`, which a caller may record, unless it is the machine's."""
    try:
        yield
    except Exception as error:
        if is_the_machines(error):
            raise
        if isinstance(error, Failure):
            raise SettingsError(error.cause, error.remedy, error.key) from error
        raise SettingsError(describe_error(error)) from error


def describe_error(error: Exception) -> str:
    """Return one line, for work whose failure does not stop the rest."""
    text = str(error)
    if not isinstance(error, Failure | WorkerError):
        text = f"{type(error).__name__}: {text}"
    return text.partition("\n")[0]


def is_the_machines(error: BaseException) -> bool:
    """Say whether the same work might succeed at another time or on another machine."""
    if isinstance(error, MachineError) or is_device_fault(error):
        return True
    if isinstance(error, FileNotFoundError):  # unless a user's class misses a file of its own
        frames = traceback.extract_tb(error.__traceback__)
        return not any(frozen.is_users(Path(frame.filename)) for frame in frames if frame.filename.endswith(".py"))
    if isinstance(error, OSError) and error.errno is not None:
        return True
    if isinstance(error, SettingsError):
        return False
    if is_out_of_memory(error) and is_filled_by_others(torch.device("cpu")):
        return True
    return error.__cause__ is not None and is_the_machines(error.__cause__)


def is_out_of_memory(error: BaseException) -> bool:
    """cuBLAS and the driver allocate for themselves, and say so in their own words."""
    if isinstance(error, MemoryError | torch.OutOfMemoryError):
        return True
    return isinstance(error, RuntimeError) and any(words in str(error) for words in OUT_OF_MEMORY)


def is_device_fault(error: BaseException) -> bool:
    """Say whether this process must leave its GPU alone. After most CUDA errors, every later call fails."""
    if isinstance(error, GpuCheckError | GpuFullError | torch.AcceleratorError):
        return True
    if not isinstance(error, Failure) and any(words in str(error) for words in CUDA_ERRORS):
        return True
    return error.__cause__ is not None and is_device_fault(error.__cause__)


@contextmanager
def explain_out_of_memory(device: torch.device) -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if not is_out_of_memory(error):
            raise
        if not is_filled_by_others(device):
            remedy = "Lower train.stack or model.hidden, or use a smaller graph."
            raise SettingsError("Training ran out of memory.", remedy, "model.hidden") from error
        if device.type == "cuda":
            raise GpuFullError(f"Other processes hold most of the memory of {device}, as nvidia-smi shows.") from error
        raise MachineError(
            "Training ran out of memory, most of which other processes hold.",
            "Run this again when they have ended, or with fewer workers.",
        ) from error


def is_filled_by_others(device: torch.device) -> bool:
    if device.type != "cuda":
        host = psutil.virtual_memory()
        return host.available + psutil.Process().memory_info().rss < host.total / 2
    try:
        free, total = torch.cuda.mem_get_info(device)
    except RuntimeError as error:  # there may be no room even for a context
        return is_out_of_memory(error)
    return free + torch.cuda.memory_reserved(device) < total / 2
