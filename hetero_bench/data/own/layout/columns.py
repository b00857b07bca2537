"""Give each column of a node table its role."""

import csv
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from hetero_bench.base.errors import UserError, listing
from hetero_bench.data.own.cells.categories import MASK_WORDS
from hetero_bench.data.own.formats.table import Column, Table, all_match, folded
from hetero_bench.data.own.layout.labels import PART_WORDS, read_parts
from hetero_bench.data.own.parts import Parts
from hetero_bench.data.own.preparation import IGNORED, LEFT_OUT
from hetero_bench.data.own.settings import Columns, Settings

MASK_NAME = re.compile(rf"(is |mask )?({'|'.join(filter(None, PART_WORDS))})( mask)?( ?\d+)?")
LAYOUT_NAMES = ("r", "g", "b", "a", "x", "y", "z", "vx", "vy", "size", "color", "colour", "fill", "shape type")
# A position alone may be a measurement. These show that a program drew the graph: Gephi, D3 and yEd.
SIGNS_OF_A_LAYOUT = ({"r", "g", "b", "x", "y"}, {"r", "g", "b", "size"}, {"vx", "vy"}, {"shape type"})
COUNTS = "edges"  # stands for a column in the names of the summaries that only count rows
MATRIX_COLUMN = re.compile(r"feature \d+")
COLOR_CODE = r"^(#[0-9a-fA-F]{6,8}|rgba?\(.*\))?$"


def label_column(nodes: Table, settings: Settings) -> int:
    if not nodes.cells:
        raise UserError(f"The nodes of {nodes.path} have no attributes. Give each one that holds its class.")
    if settings.label is None:
        names = f"one of {listing(nodes.header)}; or " if nodes.header else ""
        raise UserError(f"Which column of {nodes.path} has the labels? Set dataset.label to {names}a position.")
    return nodes.find("dataset.label", settings.label)


def with_label(parts: Parts, label: int | None) -> Parts:
    if parts.nodes is None or label is None:
        return parts
    labels = parts.nodes.column(label)
    if label == parts.id_position:
        raise UserError(f"dataset.label={labels.name} is the column of ids in {labels.path}. Choose another.")
    return replace(parts, labels=labels, label_position=label, names=parts.names | parts.nodes.names_of(label=label))


def mark_edge_columns(parts: Parts, settings: Settings) -> tuple[Parts, Settings]:
    """Give the edges' columns their roles, and leave the nodes' names in the keys. A shared name means both columns."""
    of_nodes = {folded(column.name) for column in parts.node_columns.values()}
    of_edges = {COUNTS, *(folded(column.name) for column in parts.edge_columns if column.is_free)}
    columns, named, rest = list(parts.edge_columns), {}, dict[str, Any]()
    for key in ("ignore", "keep", "categories"):
        value = getattr(settings, key)
        names = [value] if isinstance(value, str) and folded(value) in of_nodes | of_edges else names_in(value)
        named[key] = {name for name in map(folded, names) if name in of_edges or name.partition(": ")[0] in of_edges}
        rest[key] = tuple(name for name in names if folded(name) in of_nodes or folded(name) not in named[key])
        for position, column in enumerate(columns):
            if folded(column.name) in named[key] and (key, column.role) != ("keep", "attribute"):
                columns[position] = replace(column, role=IGNORED if key == "ignore" else key)
    columns = list(_without_layout(dict(enumerate(columns)), [{"r", "g", "b"}]).values())
    return replace(parts, edge_columns=columns, ignored=named["ignore"], kept=named["keep"]), replace(settings, **rest)


def choose_features(parts: Parts, settings: Settings) -> Parts:
    """Add the node table's columns to `parts.columns`, and give a role to the split and whatever else is no feature."""
    from_elsewhere = {-1 - index: column for index, column in enumerate(parts.columns)}
    columns, kept, labels = parts.node_columns | from_elsewhere, set(parts.kept), parts.labels
    assert labels is not None
    if parts.x is not None:
        kept.update(filter(MATRIX_COLUMN.fullmatch, map(folded, names_in(settings.keep))))
    categories = tuple(name for name in names_in(settings.categories) if folded(name) != folded(labels.name))
    if parts.categorical or categories != names_in(settings.categories):
        labels, settings = replace(labels, role="categories"), replace(settings, categories=categories)
    _assign(columns, _listed(parts, columns, "ignore", settings.ignore), IGNORED)
    for key in ("keep", "categories", "text", "split"):
        value = (settings.split,) if key == "split" and settings.split else getattr(settings, key)
        for position in _listed(parts, columns, key, value):
            if position not in columns or not columns[position].is_free:
                raise UserError(f"dataset.{key} names the id, the label or an ignored column. Remove it there.")
            columns[position] = replace(columns[position], role=key)
    kept |= {folded(column.name) for column in columns.values() if column.role == "keep"}
    masks = _take_split(parts, columns)
    copies = [p for p, column in columns.items() if column.cells.equals(parts.ids.cells) and not column.role]
    _assign(columns, copies, f"{LEFT_OUT}: repeats the id")
    if parts.x is not None:
        _assign(columns, [p for p in columns if p >= 0 and columns[p].is_free], f"{LEFT_OUT}: there is a matrix")
    columns = _without_layout(columns, SIGNS_OF_A_LAYOUT)
    return replace(parts, columns=list(columns.values()), labels=labels, masks=masks, kept=kept)


def _take_split(parts: Parts, columns: dict[int, Column]) -> np.ndarray | None:
    """A split is a column of train, val and test, or masks such as train_mask. Numbered masks are several splits."""
    named = [position for position, column in columns.items() if column.role == "split"]
    free = {position: column for position, column in columns.items() if not column.role}
    worded = [position for position, column in free.items() if _holds_parts(column)]
    masks: dict[int, tuple[str, str, np.ndarray]] = {}  # the split's number, the part's word, and its nodes
    for position, column in free.items():
        if name := MASK_NAME.fullmatch(folded(column.name)):
            spellings, codes = column.encoded()
            meanings = [MASK_WORDS.get(text.casefold()) for text in spellings]
            if None not in meanings:
                masks[position] = name[4] or "", name[2], np.array(meanings)[codes]
    words = {word for _, word, _ in masks.values()}
    if not (words & {"train", "test"} or len(words) > 2):  # columns such as is_valid are ordinary ones
        masks = {position: mask for position, mask in masks.items() if "mask" in folded(free[position].name)}
    found = named or ([] if parts.masks is not None else worded or list(masks))
    split = parts.masks
    if found and found != list(masks):
        split = np.concatenate([read_parts(columns[position]) for position in found], axis=1)
    elif found:
        numbers = list(dict.fromkeys(number for number, _, _ in masks.values()))
        split = np.zeros((3, len(numbers), len(parts.ids.cells)), dtype=bool)
        for number, word, mask in masks.values():
            split[PART_WORDS[word], numbers.index(number)] = mask
    _assign(columns, [*worded, *masks], f"{LEFT_OUT}: another split")
    _assign(columns, found, "split")
    return split


def _holds_parts(column: Column) -> bool:
    head = column.cells[:1000].unique()
    found = {PART_WORDS.get(folded(text)) for text in column.encoded()[0]} if len(head) < 10 else set()
    return folded(column.name) == "split" or {0, 2} <= found or {0, 1} <= found


def _without_layout(columns: dict[int, Column], signs: Sequence[set[str]]) -> dict[int, Column]:
    """After colouring by class, a drawing gives the labels away. graph-tool and Graphviz call a position `pos`."""
    names = {position: folded(column.name) for position, column in columns.items()}
    colors = (columns[position].cells for position, name in names.items() if name in ("color", "colour", "fill"))
    is_drawn = any(all_match(cells, COLOR_CODE) and cells[0].as_py() for cells in colors)
    is_drawn |= any(sign <= set(names.values()) for sign in signs)
    drawn = [p for p, name in names.items() if is_drawn and name in LAYOUT_NAMES]
    drawn += [p for p, name in names.items() if name == "pos" and all_match(columns[p].cells, r"\d[,; ]+-?\d.*|^$|…")]
    _assign(columns, [position for position in drawn if not columns[position].role], f"{LEFT_OUT}: a drawing's layout")
    return columns


def _assign(columns: dict[int, Column], positions: list[int], role: str) -> None:
    columns |= {position: replace(columns[position], role=role) for position in positions if position in columns}


def names_in(value: Columns) -> tuple[str, ...]:
    """From the command line, the names come as one text."""
    if not isinstance(value, str):
        return value or ()
    inner = value[1:-1] if value[0] + value[-1] == "[]" else value
    quote = "'" if re.search(r"(^|,)\s*'", inner) else '"'
    return tuple(name.strip() for name in next(csv.reader([inner], quotechar=quote, skipinitialspace=True), []))


def _listed(parts: Parts, columns: dict[int, Column], key: str, value: Columns) -> list[int]:
    """A text that is a column's name is no list."""
    nodes, found = parts.nodes, []
    elsewhere = {folded(column.name): position for position, column in columns.items() if position < 0}
    for name in [value] if isinstance(value, str) and nodes and nodes.named([value]) else names_in(value):
        if folded(name) in elsewhere and not (nodes and nodes.named([name])):
            found.append(elsewhere[folded(name)])
        elif key == "keep" and parts.x is not None and MATRIX_COLUMN.fullmatch(folded(name)):
            continue  # it stays in the matrix
        elif nodes:
            found.append(nodes.find(f"dataset.{key}", name))
        else:
            raise UserError(f"dataset.{key}={name} is no column. Those of a matrix are feature_0, feature_1 and so on.")
    return found
