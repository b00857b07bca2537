"""Node classification on heterophilic graphs. The names in `__all__` are the public Python API."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hetero_bench.metrics import GraphMetrics, graph_metrics, h_neighbor, h_neighbor_by_class, nic

__all__ = ["GraphMetrics", "graph_metrics", "h_neighbor", "h_neighbor_by_class", "nic"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `--help` and tab completion do not wait for NumPy.
    if name in __all__:
        from hetero_bench import metrics

        return getattr(metrics, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
