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
    x: Features | None = None  # in place of the columns
    x_is_indices: bool = False  # so that it is only as wide as its largest index
    masks: np.ndarray | None = None  # (3, splits, nodes)
    split_name: str = "own"
    directed: bool = False  # as the file declares it
    categorical: bool = False  # numbers in the columns are codes
    names: dict[str, str] = field(default_factory=dict)  # as `Preparation.columns`
    ends_are_guessed: bool = False  # from the order of the columns alone
