"""Giving each column of a node table its role."""

import csv
import re
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from hetero_bench.base.errors import UserError, listing
from hetero_bench.data.own.labels import PART_WORDS, read_mask, read_parts
from hetero_bench.data.own.parts import Parts
from hetero_bench.data.own.settings import Columns, Settings
from hetero_bench.data.own.table import Column, Table, folded

MASK_NAME = re.compile(rf"(is |mask )?({'|'.join(filter(None, PART_WORDS))})( mask)?( ?\d+)?")
LAYOUT_NAMES = ("r", "g", "b", "a", "x", "y", "z", "vx", "vy", "size", "color", "colour", "fill", "shape type")
# A position alone may be a measurement. These show that a program drew the graph: Gephi, D3 and yEd.
SIGNS_OF_A_LAYOUT = ({"r", "g", "b", "x", "y"}, {"r", "g", "b", "size"}, {"vx", "vy"}, {"shape type"})
COLOR_CODE = r"^(#[0-9a-fA-F]{6,8}|rgba?\(.*\))?$"


def label_column(nodes: Table, settings: Settings) -> int:
    if not nodes.cells:
        raise UserError(f"The nodes of {nodes.path} have no attributes. Give each one that holds its class.")
    if settings.label is None:
        names = f"one of {listing(nodes.header)}; or " if nodes.header else ""
        raise UserError(
            f"Which column of {nodes.path} holds the labels? Set dataset.label to {names}a position, -1 for the last."
        )
    return nodes.find("dataset.label", settings.label)


def take_label(parts: Parts, nodes: Table, label: int | None) -> dict[int, Column]:
    """Gives the columns that are neither the id nor the label, by position."""
    if label is not None:
        parts.labels = nodes.column(label)
        parts.names |= nodes.names_of(label=label)
        if label == parts.id_position:
            raise UserError(f"dataset.label={parts.labels.name} is the column of ids in {nodes.path}. Choose another.")
    return {p: nodes.column(p) for p in range(len(nodes.cells)) if p not in (parts.id_position, label)}


def choose_features(parts: Parts, nodes: Table, columns: dict[int, Column], settings: Settings) -> None:
    """Takes the split out of `columns`, and whatever else is no feature."""
    for position in _listed(nodes, "ignore", settings.ignore):
        columns.pop(position, None)
    if settings.split is not None:
        parts.masks = read_parts(nodes.column(split := nodes.find("dataset.split", settings.split)))
        columns.pop(split, None)
    for role, key, names in (("text", "text", settings.text), ("kept", "keep", settings.keep)):
        for position in _listed(nodes, key, names):
            if position not in columns:
                raise UserError(f"dataset.{key} names '{nodes.column(position).name}', which has another role.")
            columns[position] = replace(columns[position], role=role)
    _take_masks(parts, columns)
    _leave_out(columns, _copies_of(parts.ids, columns), "they repeat the id", parts.notes)
    _leave_out(columns, _layout(columns), "they are a drawing's layout (dataset.keep takes them)", parts.notes)
    for column in columns.values():
        if folded(column.name) == "split":
            parts.notes.append(
                f"'{column.name}' is read as a feature. If it divides the nodes, add dataset.split={column.name}."
            )
    parts.columns = list(columns.values())


def _take_masks(parts: Parts, columns: dict[int, Column]) -> None:
    """train_mask, val_mask and test_mask are a split; with numbers after them, several."""
    splits: dict[str, dict[int, np.ndarray]] = {}
    found = []
    for position, column in columns.items():
        name = MASK_NAME.fullmatch(folded(column.name))
        if name and not column.role and (mask := read_mask(column)) is not None:
            splits.setdefault(name[4] or "", {})[PART_WORDS[name[2]]] = mask
            found.append(position)
    if splits and parts.masks is None and all(len(masks) == 3 for masks in splits.values()):
        parts.masks = np.array([[masks[part] for masks in splits.values()] for part in range(3)])
        parts.notes.append(f"Taken as the split: {listing([columns.pop(position).name for position in found])}.")
    else:
        named_so = [position for position in found if "mask" in folded(columns[position].name)]
        _leave_out(columns, named_so, "they are masks, and not the three of a split in use", parts.notes)


def _copies_of(ids: Column, columns: dict[int, Column]) -> list[int]:
    return [position for position, column in columns.items() if column.cells.equals(ids.cells) and not column.role]


def _layout(columns: dict[int, Column]) -> list[int]:
    """After colouring by class, these give the labels away."""
    named = {position: name for position, column in columns.items() if (name := folded(column.name)) in LAYOUT_NAMES}
    colors = (columns[position].cells for position, name in named.items() if name in ("color", "colour", "fill"))
    has_codes = any(
        pc.all(pc.match_substring_regex(cells, COLOR_CODE)).as_py() and cells[0].as_py() for cells in colors
    )
    is_drawn = has_codes or any(sign <= set(named.values()) for sign in SIGNS_OF_A_LAYOUT)
    return [position for position in named if is_drawn and not columns[position].role]


def _leave_out(columns: dict[int, Column], positions: list[int], reason: str, notes: list[str]) -> None:
    if positions:
        notes.append(f"Left out, as {reason}: {listing([columns.pop(position).name for position in positions])}.")


def _listed(nodes: Table, key: str, names: Columns) -> list[int]:
    """From the command line they are one text, which may be a column's name or a list of them."""
    if isinstance(names, str) and nodes.named([names]):
        names = (names,)
    elif isinstance(names, str):
        inner = names[1:-1] if names[0] + names[-1] == "[]" else names
        quote = "'" if re.search(r"(^|,)\s*'", inner) else '"'
        names = tuple(name.strip() for name in next(csv.reader([inner], quotechar=quote, skipinitialspace=True), []))
    return [nodes.find(f"dataset.{key}", name) for name in names or ()]
