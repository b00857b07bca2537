"""The keys of `dataset=files`. The readers are imported only when one is read."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from hetero_bench.base.errors import UserError
from hetero_bench.data.graph import Graph
from hetero_bench.data.sources import DataFolder
from hetero_bench.data.splits import Splits

PATH_KEYS = ("edges", "nodes", "features", "path")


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
    ignore: str | tuple[str, ...] | None = None
    unlabeled: str | None = None
    directed: bool | None = None
    header: Literal["auto"] | bool = "auto"
    decimal: Literal["auto", "point", "comma"] = "auto"

    def files(self) -> list[str]:
        return []

    def read(self, folder: DataFolder) -> tuple[Graph, Splits | None]:
        from hetero_bench.data.own import formats
        from hetero_bench.data.own.matrices import read_matrix

        if self.path and not (self.edges or self.nodes):
            parts = formats.one_file(self.path, self)
        elif self.edges and self.nodes and not self.path:
            parts = formats.two_tables(self.nodes, self.edges, self)
        else:
            raise UserError(
                "dataset=files needs either two tables, as in dataset.edges=e.csv dataset.nodes=n.csv "
                "dataset.label=class, or one file, as in dataset.path=graph.graphml."
            )
        if self.features:
            parts.x = read_matrix(self.features, parts.ids.cells.to_pylist(), parts.notes)
        return parts.assemble(self.directed, self.unlabeled, self.decimal)
