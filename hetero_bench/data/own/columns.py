"""Giving each column of a node table its role."""

import csv
import re
from collections.abc import Iterable

import numpy as np

from hetero_bench.base.errors import UserError, listing
from hetero_bench.data.own.assembly import Parts
from hetero_bench.data.own.labels import read_parts
from hetero_bench.data.own.settings import Files
from hetero_bench.data.own.table import Column, Table


def label_column(nodes: Table, settings: Files) -> int:
    if settings.label is None:
        names = f"one of {listing(nodes.header)}; or " if nodes.header else ""
        raise UserError(
            f"Which column of {nodes.path} holds the labels? Set dataset.label to {names}a position, -1 for the last."
        )
    return nodes.find("dataset.label", settings.label)


def with_columns(
    nodes: Table, ids: Column, used: set[int], edge_index: np.ndarray, settings: Files, notes: list[str]
) -> Parts:
    label = label_column(nodes, settings)
    if label in used:
        raise UserError(f"dataset.label={settings.label} is the column of ids in {nodes.path}. Choose another.")
    parts = Parts(ids, nodes.column(label), edge_index, notes, delimiter=nodes.delimiter)
    used = {*used, label, *(nodes.find("dataset.ignore", name) for name in _ignored(nodes, settings.ignore))}
    if settings.split is not None:
        used.add(split := nodes.find("dataset.split", settings.split))
        parts.masks = read_parts(nodes.column(split))
    parts.columns = [nodes.column(position) for position in range(len(nodes.cells)) if position not in used]
    if settings.split is None and (
        unasked := [position for position in nodes.named(["split"]) if position not in used]
    ):
        name = nodes.column(unasked[0]).name
        notes.append(f"'{name}' is read as a feature. If it divides the nodes, add dataset.split={name}.")
    return parts


def _ignored(nodes: Table, ignore: str | tuple[str, ...] | None) -> Iterable[str]:
    """From the command line it is one text, which may be a column's name or a list of them."""
    if not isinstance(ignore, str):
        return ignore or ()
    if nodes.named([ignore]):
        return [ignore]
    inner = ignore[1:-1] if ignore[0] + ignore[-1] == "[]" else ignore
    quote = "'" if re.search(r"(^|,)\s*'", inner) else '"'
    return [name.strip() for name in next(csv.reader([inner], quotechar=quote, skipinitialspace=True), [])]
