"""The graph metrics are functions on a PyG `Data`. Nodes with a negative or NaN label are left out."""

from dataclasses import dataclass
from itertools import compress
from statistics import fmean

from hetero_bench.data.edges import Neighbors
from hetero_bench.metrics import formulas
from hetero_bench.metrics.labeled import HasLabels, Neighborhoods

__all__ = ["GraphMetrics", "graph_metrics", "h_neighbor", "h_neighbor_by_class", "nic"]


@dataclass(frozen=True)
class GraphMetrics:
    """All but the NIC and the published values are taken on the simple graph. An undefined one is NaN."""

    nic: float
    nic_no_loops: float
    h_neighbor: float
    h_neighbor_by_class: list[float]
    h_edge: float
    h_node: float
    h_adjusted: float
    h_class: float
    label_informativeness: float
    compatibility: list[list[float]]
    h_neighbor_as_published: float  # as its paper's numbers suggest: over out-neighbours, with all classes alike
    h_neighbor_as_published_by_class: list[float]


def nic(data: HasLabels, neighbors: Neighbors = "in", self_loops: bool = True) -> float:
    """Measure how much the labels around a node tell of its own, in nats. The defaults are the paper's."""
    return formulas.nic(Neighborhoods.of(data, neighbors, self_loops))


def h_neighbor(data: HasLabels) -> float:
    """Measure how varied the neighbourhoods within a class are, from 0 to 1. Lower means an easier graph."""
    return formulas.h_neighbor(Neighborhoods.of(data))


def h_neighbor_by_class(data: HasLabels) -> list[float]:
    """Measure H_neighbor of each class. It is NaN for a class number that no node has."""
    return formulas.h_neighbor_by_class(Neighborhoods.of(data))


def graph_metrics(data: HasLabels, nic_neighbors: Neighbors = "in") -> GraphMetrics:
    """Measure every metric that a run records."""
    simple = Neighborhoods.of(data)
    outward = formulas.h_neighbor_by_class(Neighborhoods.of(data, "out"))
    return GraphMetrics(
        nic=nic(data, nic_neighbors),
        nic_no_loops=nic(data, nic_neighbors, self_loops=False),
        h_neighbor=formulas.h_neighbor(simple),
        h_neighbor_by_class=formulas.h_neighbor_by_class(simple),
        h_edge=formulas.h_edge(simple),
        h_node=formulas.h_node(simple),
        h_adjusted=formulas.h_adjusted(simple),
        h_class=formulas.h_class(simple),
        label_informativeness=formulas.label_informativeness(simple),
        compatibility=formulas.compatibility(simple).tolist(),
        h_neighbor_as_published=fmean(compress(outward, simple.class_shares)),
        h_neighbor_as_published_by_class=outward,
    )
