"""Features from a table's columns, or from the degrees where there are none."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
import scipy.sparse as sp

from hetero_bench.base import memory
from hetero_bench.base.errors import UserError, listing
from hetero_bench.data.own.labels import values_of
from hetero_bench.data.own.numbers import Numbers
from hetero_bench.data.own.table import Column, folded

MOST_CATEGORIES, FEW_CATEGORIES, FREE_TEXT_WORDS = 1000, 10, 6
MOSTLY = 0.8  # of a column's cells being numbers makes the others mistakes
ID_NAME = re.compile(r"(^|\s)(id|uid|uuid|key|index|idx|no|nr|row)$|^unnamed")
CELL_BYTES = 40  # at the peak of joining the columns


@dataclass
class Encoder:
    """Numbers are standardised, and categories one-hot. Zeros and ones are that already, and stay sparse."""

    numbers: Numbers
    blocks: list[tuple[str, sp.csc_array]] = field(default_factory=list)
    remarks: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def add(self, column: Column, categorical: bool = False) -> None:
        values, wrong = self.numbers.of(column)
        known = values[~np.isnan(values)]
        if not len(known) and not wrong.any():
            self.remarks["Left out, as they are empty"].append(column.name)
        elif categorical:
            self._categories(column)
        elif not wrong.any():
            self._numbers(column, values, known)
        elif len(known) >= MOSTLY * (len(known) + wrong.sum()) and (
            len(np.unique(known)) > FEW_CATEGORIES or (known % 1).any()
        ):
            raise _not_a_number(column, int(wrong.argmax()))
        else:
            self._categories(column)

    def finish(self, notes: list[str]) -> tuple[sp.csr_array, list[str]] | None:
        """The features, and for each the name of its column."""
        notes += [f"{remark}: {listing(names)}." for remark, names in self.remarks.items()]
        if not self.blocks:
            return None
        x = sp.hstack([block for _, block in self.blocks], format="csc").tocsr()
        return x, [name for name, block in self.blocks for _ in range(block.shape[1])]

    def _numbers(self, column: Column, values: np.ndarray, known: np.ndarray) -> None:
        if np.isinf(known).any():
            raise _not_a_number(column, int(np.isinf(values).argmax()))
        binary = ((known == 0) | (known == 1)).all()
        if not binary and not (known % 1).any() and len(np.unique(known)) == len(values):
            counts_rows = np.ptp(known) == len(values) - 1 and known.min() in (0, 1)
            if counts_rows or ID_NAME.search(folded(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column.name))):
                self.remarks["Left out, as they look like identifiers"].append(column.name)
                return
        if len(known) < len(values):
            self.remarks["Gaps filled with the column's mean"].append(f"{column.name} ({len(values) - len(known):,})")
            values = np.where(np.isnan(values), known.mean(), values)
        if not binary:
            values = (values - values.mean()) / values.std() if np.ptp(values) else np.zeros_like(values)
        self.remarks["Kept as zeros and ones" if binary else "Standardised"].append(column.name)
        rows = np.flatnonzero(values)
        self._append(
            column, sp.csc_array((values[rows].astype(np.float32), rows, [0, len(rows)]), shape=(len(values), 1))
        )

    def _categories(self, column: Column) -> None:
        spellings, codes = column.encoded()
        values = values_of([text for text in spellings if text])
        order = {value: index for index, value in enumerate(sorted(set(values.values())))}
        category = np.array([order[values[text]] if text else -1 for text in spellings])[codes]
        rows = np.flatnonzero(category >= 0)
        if np.mean([len(text.split()) for text in values]) >= FREE_TEXT_WORDS:
            self.remarks["Left out, as they look like free text"].append(column.name)
        elif len(order) > max(len(rows) / 2, FEW_CATEGORIES) or len(order) == len(rows) > 2:
            self.remarks["Left out, as they look like identifiers or free text"].append(column.name)
        elif len(order) > MOST_CATEGORIES:
            self.remarks[f"Left out, as they have over {MOST_CATEGORIES:,} categories"].append(column.name)
        else:
            self.remarks["One-hot"].append(f"{column.name} ({len(order)})")
            if gaps := len(category) - len(rows):
                self.remarks["Gaps filled with no category"].append(f"{column.name} ({gaps:,})")
            ones = np.ones(len(rows), dtype=np.float32)
            self._append(column, sp.csc_array((ones, (rows, category[rows])), shape=(len(category), len(order))))

    def _append(self, column: Column, block: sp.csc_array) -> None:
        if len(self.blocks) % 256 == 0:
            needed = CELL_BYTES * (block.nnz + sum(own.nnz for _, own in self.blocks))
            memory.require(needed, memory.available_bytes(), f"Reading {column.path}", "Use dataset.ignore.")
        self.blocks.append((column.name, block))


def degree_features(edge_index: np.ndarray, num_nodes: int, directed: bool) -> np.ndarray:
    """The logarithm of the degree, standardised, and its power of two, one-hot. A directed graph has two degrees."""
    parts = []
    for ends in edge_index[: 1 + directed]:
        logarithm = np.log2(1 + np.bincount(ends, minlength=num_nodes))
        power = logarithm.astype(int)
        parts += [
            ((logarithm - logarithm.mean()) / (logarithm.std() or 1))[:, None],
            power[:, None] == np.unique(power),
        ]
    return np.hstack(parts)


def _not_a_number(column: Column, index: int) -> UserError:
    return UserError(
        f"{column.place(index)}: '{listing([column.text(index)])}' in '{column.name}' is not a finite number, as the "
        f"column's other cells are. Correct or empty it, or add the column to dataset.ignore."
    )
