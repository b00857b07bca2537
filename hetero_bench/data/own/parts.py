from dataclasses import dataclass, field

import numpy as np

from hetero_bench.data.graph import Features
from hetero_bench.data.own.formats.table import Column, Table
from hetero_bench.data.own.preparation import ReadColumn

Told = dict[Column, ReadColumn]


@dataclass(frozen=True)
class Parts:
    """Nodes are in the file's order, and `edge_index` holds positions in it. Each stage may add to `notes`."""

    ids: Column
    edge_index: np.ndarray
    notes: list[str]
    nodes: Table | None = None  # None in a format of arrays, which sets `labels` and `x` itself
    id_position: int | None = None  # in `nodes`
    label_position: int | None = None
    labels: Column | None = None
    columns: list[Column] = field(default_factory=list)  # of the nodes, beside the id and the label
    x: Features | None = None  # in place of the node table's columns; NaN in its gaps
    x_is_indices: bool = False  # so that it is only as wide as its largest index
    masks: np.ndarray | None = None  # (3, splits, nodes); a part that is not given is empty
    split_name: str = "own"
    directed: bool | None = None  # as the file declares it
    kept: set[str] = field(default_factory=set)  # the folded names in dataset.keep
    categorical: bool = False  # numbers in the columns are codes
    names: dict[str, str] = field(default_factory=dict)  # as `Preparation.columns`
    ends_are_guessed: bool = False  # from the order of the columns alone
    ends: tuple[Column, Column] | None = None  # of a table of edges, until `link` has made `edge_index` of them
    edge_columns: list[Column] = field(default_factory=list)  # with a cell for each listed edge
    edge_delimiter: str = ""
    ignored: set[str] = field(default_factory=set)  # the edges' columns and summaries in dataset.ignore, folded
    repeats_count: bool = True  # whether a repeated row may mean something
    listed_end: int | None = None  # as in `EdgeRules`
    told: Told = field(default_factory=dict)  # each reader of columns adds to it
    others: Column | None = None  # the ids of the other kind of node, whose positions follow those of `ids`

    @property
    def edge_count(self) -> int:
        return len(self.ends[0].cells) if self.ends else self.edge_index.shape[1]

    @property
    def node_columns(self) -> dict[int, Column]:
        if self.nodes is None:
            return {}
        taken = self.id_position, self.label_position
        return {p: self.nodes.column(p) for p in range(len(self.nodes.cells)) if p not in taken}
