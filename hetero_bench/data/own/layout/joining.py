"""Tie a table of edges to a table of nodes."""

from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hetero_bench.base.errors import UserError
from hetero_bench.data.own.formats.content import EmptyError, read_bytes
from hetero_bench.data.own.formats.table import Column, Table, texts
from hetero_bench.data.own.formats.tables import read_table
from hetero_bench.data.own.layout import headers
from hetero_bench.data.own.layout.ids import ROW_IDS, edges_between, refuse_empty_ends
from hetero_bench.data.own.layout.kinds import listed_end, refuse_two_kinds
from hetero_bench.data.own.layout.layouts import Numbered, pairs_table, read_edges, refuse_adjacency_list
from hetero_bench.data.own.parts import Parts
from hetero_bench.data.own.preparation import LEFT_OUT
from hetero_bench.data.own.settings import Settings

TOTALS = ("total", "totals", "grand total", "sum", "average")


@dataclass
class Tables:
    """The two tables are as they were read. Which columns tie them together is still open."""

    nodes: Table
    edges: Table
    numbered: Numbered | None  # if the edges name no nodes; `edges` then has their usual numbers
    notes: list[str]

    @classmethod
    def read(cls, node_file: Path, edge_file: Path, settings: Settings, names: Iterable[str] = ()) -> "Tables":
        """`names` are those that the header of the nodes is likely to hold, beside the ones in `settings`."""
        notes: list[str] = []
        nodes = read_table(node_file, read_bytes(node_file), "node", settings, notes)
        try:
            listed = read_edges(edge_file, read_bytes(edge_file), settings, notes)
        except EmptyError:
            listed = pairs_table(edge_file, texts([]), texts([]))
        edges = listed.named(None, notes) if isinstance(listed, Numbered) else listed
        if settings.comments is None and _hashes_are_ids(nodes, edges):
            return cls.read(node_file, edge_file, replace(settings, comments=False), names)
        names = [name for name in (settings.label, settings.id, settings.split, *names) if name and name not in ROW_IDS]
        nodes = headers.node_rows(nodes, names, settings.label or "", edges, settings.header, notes)
        return cls(nodes, edges, listed if isinstance(listed, Numbered) else None, notes)

    def join(self, settings: Settings, taken: Set[int | None], likely_ends: Sequence[str] = ()) -> Parts:
        """`taken` has the positions of the columns that are known to hold no ids. `link` finishes the parts."""
        ids, id_position = self._ids(settings, taken)
        edges = self.edges
        if self.numbered:  # a vertex's caption may be a number, and is no row's
            numbered = replace(self.numbered, names=None) if id_position is None else self.numbered
            edges = numbered.named(ids.cells.to_pylist(), self.notes)
        names = list(filter(None, (settings.source, settings.target, *likely_ends)))
        try:
            edges = headers.edge_rows(edges, names, ids.cells, settings.header, self.notes)
        except EmptyError:
            edges = pairs_table(edges.path, texts([]), texts([]))
        named_ends = headers.named_ends(edges, likely_ends)
        is_guess = not (settings.source or settings.target or named_ends)
        if is_guess and not settings.layout:
            refuse_adjacency_list(edges, ids.cells)
        source, target = 0, 1
        if len(edges.rows):
            source, target = headers.end_columns(edges, settings, named_ends, ids.cells)
        roles = {0: f"{LEFT_OUT}: row numbers"} if edges.header and not edges.header[0] else {}  # of pandas or R
        roles |= {source: "source", target: "target"}
        columns: list[Column] = []
        names = [edges.column(position).name for position in range(len(edges.cells))]
        for position, name in enumerate(names):  # a summary is known by its column's name
            own_name = f"{name} {position}" if name in names[:position] else name
            columns.append(replace(edges.column(position), name=own_name, role=roles.get(position, "")))
        ends = columns[source], columns[target]
        return replace(
            Parts(ids, np.zeros((2, 0), dtype=int), list(self.notes), self.nodes, id_position),
            names=self.nodes.names_of(id=id_position) | edges.names_of(source=source, target=target),
            ends=ends,
            ends_are_guessed=is_guess,
            edge_columns=columns,
            edge_delimiter=edges.delimiter,
            listed_end=listed_end(ids, ends) if settings.bipartite else None,
        )

    def _ids(self, settings: Settings, taken: Set[int | None]) -> tuple[Column, int | None]:
        nodes = self.nodes
        if settings.id in ROW_IDS and not nodes.named([settings.id]):
            first = ROW_IDS[settings.id]
        elif settings.id is None and len(nodes.cells) == 1 and 0 in taken:
            first = 1 if self.numbered else _first_number(nodes, self.edges)
        else:
            named = settings.id
            position = nodes.find("dataset.id", named) if named else headers.id_column(nodes, self.edges, taken)
            return nodes.column(position), position
        numbers = nodes.rows - nodes.rows[0] + first  # an empty row keeps its number
        return Column(nodes.path, f"row_from_{first}", pa.array(numbers).cast(pa.string()), nodes.rows), None


def link(parts: Parts, rows: np.ndarray, settings: Settings) -> tuple[Parts, np.ndarray]:
    """Make `edge_index` of these rows of the edges. Also return the rows that `dataset.unlisted` leaves."""
    if parts.ends is None:
        return replace(parts, edge_index=parts.edge_index[:, rows]), rows
    assert parts.nodes is not None
    source, target = ends = parts.ends if len(rows) == parts.edge_count else tuple(end.take(rows) for end in parts.ends)
    last, others = len(parts.ids.cells) - 1, None
    listed = ends if parts.listed_end is None else [ends[parts.listed_end]]
    edge_index, ids = edges_between(parts.ids, listed, settings.unlisted, parts.notes)
    is_kept = (edge_index >= 0).all(axis=0)
    edge_index = edge_index if is_kept.all() else edge_index[:, is_kept]
    if (word := ids.text(last)).casefold().rstrip(":") in TOTALS and last not in edge_index:
        raise UserError(f"{ids.place(last)}: '{word}' looks like a spreadsheet's sum. Remove the row.")
    if parts.listed_end is not None:
        other = ends[1 - parts.listed_end]
        refuse_empty_ends(other)
        encoded = other.cells.filter(is_kept).dictionary_encode()
        others = replace(other, cells=encoded.dictionary, rows=np.zeros(len(encoded.dictionary), dtype=int))
        edge_index = np.insert(edge_index, 1 - parts.listed_end, len(ids.cells) + encoded.indices.to_numpy(), 0)
        parts.notes.append(
            f"{ids.path.name} lists the nodes in '{listed[0].name}'. The {len(others.cells):,} in "
            f"'{other.name}' are of another kind, and get no predictions."
        )
    elif settings.bipartite is None:
        refuse_two_kinds(ids, (source, target), edge_index)
    nodes = parts.nodes.padded(len(ids.cells))  # for those that the edges added
    labels = None if parts.label_position is None else nodes.column(parts.label_position)
    linked = replace(parts, ids=ids, edge_index=edge_index, ends=None, nodes=nodes, labels=labels, others=others)
    return linked, rows[is_kept]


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
    """The rows that start with # are data if the id of one is the target of an edge."""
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
