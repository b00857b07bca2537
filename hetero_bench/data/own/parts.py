"""What every format is read into."""

from dataclasses import dataclass, field

import numpy as np

from hetero_bench.data.graph import Features
from hetero_bench.data.own.table import Column, Table


@dataclass
class Parts:
    """Nodes are in the file's order, and `edge_index` holds positions in it."""

    ids: Column
    edge_index: np.ndarray
    notes: list[str]
    nodes: Table | None = None  # None in a format of arrays, which sets `labels` and `x` itself
    id_position: int | None = None  # in `nodes`
    labels: Column | None = None
    columns: list[Column] = field(default_factory=list)  # those that may become features
    x: Features | None = None  # in place of the node table's columns; NaN in its gaps
    x_is_indices: bool = False  # so that it is only as wide as its largest index
    masks: np.ndarray | None = None  # (3, splits, nodes); a part that is not given is empty
    split_name: str = "own"
    directed: bool | None = None  # as the file declares it
    kept: set[str] = field(default_factory=set)  # the folded names in dataset.keep
    categorical: bool = False  # numbers in the columns are codes
    names: dict[str, str] = field(default_factory=dict)  # as `Preparation.columns`
    ends_are_guessed: bool = False  # from the order of the columns alone
