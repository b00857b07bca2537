"""Tying a table of edges to a table of nodes."""

from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from hetero_bench.base.errors import UserError, listing
from hetero_bench.data.own import headers
from hetero_bench.data.own.assembly import Parts
from hetero_bench.data.own.columns import label_column, with_columns
from hetero_bench.data.own.content import read_bytes
from hetero_bench.data.own.formats.tables import read_table
from hetero_bench.data.own.ids import edges_between
from hetero_bench.data.own.layouts import Numbered, read_edges, refuse_adjacency_list
from hetero_bench.data.own.preparation import Preparation
from hetero_bench.data.own.settings import Files
from hetero_bench.data.own.table import Column, Table

TOTALS = ("total", "totals", "grand total", "sum", "average")
ROW_IDS = {"row_from_0": 0, "row_from_1": 1}  # values of dataset.id, for a table without ids


def two_tables(node_file: Path, edge_file: Path, settings: Files, fitted: Preparation | None = None) -> Parts:
    notes: list[str] = []
    nodes = read_table(node_file, read_bytes(node_file), "node", settings, notes)
    listed = read_edges(edge_file, read_bytes(edge_file), settings, notes)
    edges = listed.named(None, notes) if isinstance(listed, Numbered) else listed
    if settings.comments is None and _hashes_are_ids(nodes, edges):
        return two_tables(node_file, edge_file, replace(settings, comments=False), fitted)

    names = [name for name in (settings.label, settings.id, settings.split) if name and name not in ROW_IDS]
    if fitted:
        names += [rule.column for rule in fitted.rules]
    nodes = headers.node_rows(nodes, names, settings.label or "", edges, settings.header, notes)
    ids, used = _ids(nodes, edges, isinstance(listed, Numbered), settings, fitted, notes)
    if isinstance(listed, Numbered):
        edges = listed.named(ids.cells.to_pylist(), notes)
    edges = headers.edge_rows(
        edges, list(filter(None, (settings.source, settings.target))), ids.cells, settings.header, notes
    )
    if not (settings.layout or settings.source or settings.target or headers.named_ends(edges)):
        refuse_adjacency_list(edges, ids.cells)
    ends = headers.end_columns(edges, settings.source, settings.target, ids.cells)
    if unused := [edges.column(position).name for position in range(len(edges.cells)) if position not in ends]:
        notes.append(
            f"{edge_file.name}: edges have no weights or features here, so these are not used: {listing(unused)}."
        )

    edge_index, all_ids = edges_between(ids, edges.column(ends[0]), edges.column(ends[1]), settings.unlisted, notes)
    last = len(nodes.rows) - 1
    if (word := ids.text(last)).casefold().rstrip(":") in TOTALS and last not in edge_index:
        raise UserError(f"{ids.place(last)}: '{word}' looks like a spreadsheet's sum, and not a node. Remove the row.")
    return with_columns(nodes.padded(len(all_ids.cells)), all_ids, used, edge_index, settings, fitted, notes)


def _ids(
    nodes: Table, edges: Table, is_numbered: bool, settings: Files, fitted: Preparation | None, notes: list[str]
) -> tuple[Column, set[int]]:
    """And the position of their column, if they have one."""
    label = label_column(nodes, settings, fitted)
    if settings.id in ROW_IDS and not nodes.named([settings.id]):
        first = ROW_IDS[settings.id]
    elif settings.id is None and len(nodes.cells) == 1 and label is not None:
        first = 1 if is_numbered else _first_number(nodes, edges)
    else:
        position = (
            headers.id_column(nodes, edges, label) if settings.id is None else nodes.find("dataset.id", settings.id)
        )
        return nodes.column(position), {position}
    notes.append(f"{nodes.path.name}: a node's id is the number of its row, from {first}.")
    numbers = nodes.rows - nodes.rows[0] + first  # an empty row keeps its number
    return Column(nodes.path, "the row numbers", pa.array(numbers).cast(pa.string()), nodes.rows), set()


def _first_number(nodes: Table, edges: Table) -> int:
    count = nodes.rows[-1] - nodes.rows[0] + 1
    has_zero, has_count = (any(headers.holds(column, str(id)) for column in edges.cells[:2]) for id in (0, count))
    if has_zero == has_count:
        raise UserError(
            f"{nodes.path} has one column, and the edges do not show whether its rows count from 0 or from 1. "
            "Set dataset.id=row_from_0 or dataset.id=row_from_1, or add a column of ids."
        )
    return 0 if has_zero else 1


def _hashes_are_ids(nodes: Table, edges: Table) -> bool:
    """Whether the rows that start with # are data. One whose id is the target of an edge is."""
    of_nodes = {row[0].strip() for row in nodes.hashed_rows}
    if not of_nodes:
        return False
    targets = {row[1].strip() for row in edges.hashed_rows if len(row) > 1}
    if of_nodes & targets or any(pc.any(pc.is_in(column, pa.array(of_nodes))).as_py() for column in edges.cells[:3]):
        return True
    if shared := of_nodes & {row[0].strip() for row in edges.hashed_rows}:
        raise UserError(
            f"Rows of both tables start with {min(shared)}, which may be a node's id, or be commented out. "
            "Set dataset.comments=false if ids can start with #, and else dataset.comments=true."
        )
    return False
