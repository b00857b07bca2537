"""The keys of `dataset=files`. The readers are imported only when one is read."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from hetero_bench.base.errors import UserError
from hetero_bench.data.graph import Graph
from hetero_bench.data.own.preparation import Preparation
from hetero_bench.data.sources import DataFolder
from hetero_bench.data.splits import Splits

PATH_KEYS = ("edges", "nodes", "features", "path")
Columns = str | tuple[str, ...] | None


@dataclass(frozen=True)
class Files:
    edges: Path | None = None
    nodes: Path | None = None
    features: Path | None = None
    path: Path | None = None
    label: str | None = None
    id: str | None = None
    source: str | None = None
    target: str | None = None
    split: str | None = None
    ignore: Columns = None
    unlabeled: str | None = None
    directed: bool | None = None
    header: Literal["auto"] | bool = "auto"
    decimal: Literal["auto", "point", "comma"] = "auto"
    text: Columns = None
    keep: Columns = None
    layout: Literal["pairs", "rows", "adjacency_list", "matrix"] | None = None
    unlisted: Literal["refuse", "unlabeled", "drop"] = "refuse"
    delimiter: Literal["comma", "semicolon", "tab", "bar", "space"] | None = None
    dates: Literal["day_first", "month_first"] | None = None
    comments: bool | None = None

    def files(self) -> list[str]:
        return []

    def read(self, folder: DataFolder | None, fitted: Preparation | None = None) -> tuple[Graph, Splits | None]:
        """With the `fitted` preparation of an earlier graph, the features and classes are made as they were there."""
        from hetero_bench.data.own.formats.feature_files import add_features
        from hetero_bench.data.own.formats.whole_graphs import read_graph_file
        from hetero_bench.data.own.joining import two_tables

        if self.path and not (self.edges or self.nodes):
            parts = read_graph_file(self.path, self, fitted)
        elif self.edges and self.nodes and not self.path:
            parts = two_tables(self.nodes, self.edges, self, fitted)
        else:
            raise UserError(
                "dataset=files needs either two tables, as in dataset.edges=e.csv dataset.nodes=n.csv "
                "dataset.label=class, or one file, as in dataset.path=graph.graphml."
            )
        if self.features:
            add_features(parts, self.features, self, fitted)
        return parts.assemble(self, fitted)
