"""Node classification on heterophilic graphs. The names in `__all__` are the public Python API."""

import importlib
from typing import TYPE_CHECKING, Any

from hetero_bench.base.errors import UserError

if TYPE_CHECKING:
    from hetero_bench.api import load, predict, results, train
    from hetero_bench.metrics import GraphMetrics, graph_metrics, h_neighbor, h_neighbor_by_class, nic

__all__ = [
    "GraphMetrics",
    "UserError",
    "graph_metrics",
    "h_neighbor",
    "h_neighbor_by_class",
    "load",
    "nic",
    "predict",
    "results",
    "train",
]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `--help` and tab completion do not wait for NumPy.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = "api" if name in ("load", "predict", "results", "train") else "metrics"
    return getattr(importlib.import_module(f"hetero_bench.{module}"), name)


def __dir__() -> list[str]:
    return __all__
