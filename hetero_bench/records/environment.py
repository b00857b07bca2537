import platform
from importlib.metadata import PackageNotFoundError, version

import torch

from hetero_bench.records.formats import Record
from hetero_bench.training.plan import Plan

PACKAGES = ("hetero-bench", "torch", "torch-geometric", "numba", "numpy", "scipy", "hydra-core", "optuna", "mlflow")


def describe_environment(plan: Plan, started: float, ended: float) -> Record:
    on_gpu = plan.device.startswith("cuda")
    return {
        "versions": {"python": platform.python_version()} | {name: _version(name) for name in PACKAGES},
        "platform": platform.platform(),
        "device": plan.device,
        "device_name": torch.cuda.get_device_name(plan.device) if on_gpu else platform.machine(),
        "workers": plan.workers,
        "threads": plan.threads,
        "kernels": plan.kernels,
        "stack": plan.stack_size,
        "started": started,
        "ended": ended,
        "seconds": round(ended - started, 2),
    }


def _version(package: str) -> str | None:
    try:
        return version(package)
    except PackageNotFoundError:
        return None
