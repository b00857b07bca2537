"""Telling titles and headers from data, and finding the columns of ids. Each table is the other's best evidence."""

import re
from collections.abc import Callable, Collection, Iterable
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from hetero_bench.base.errors import UserError, listing
from hetero_bench.data.own.delimited import TITLE_ROWS
from hetero_bench.data.own.table import Table, folded, is_position

Header = Literal["auto"] | bool

ID_NAMES = ("id", "node id", "nodeid", "node", "vertex", "vertex id")
END_NAMES = (
    *(("source", "target"), ("src", "dst"), ("from", "to"), ("source id", "target id"), ("from id", "to id")),
    *(("source", "destination"), ("src", "dest"), ("fromnodeid", "tonodeid"), ("id 1", "id 2"), ("node 1", "node 2")),
)
NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
SAMPLE = 1000


def node_rows(table: Table, names: list[str], label: str, edges: Table, header: Header, notes: list[str]) -> Table:
    """`names` are the columns that the user named."""

    def is_data(row: list[str]) -> bool:
        return any(_holds(column[1:], row[0]) for column in edges.cells[:3])

    def is_header(index: int) -> bool:
        row, others = table.row(index), [column[index + 1 :] for column in table.cells]
        if row == list(map(str, range(len(row)))) and (len(row) > 3 or _holds(others[0], "0")):
            return True  # pandas's own names
        if is_data(row) and not _holds(others[0], row[0]):
            return False
        over_numbers = (
            cell.casefold() not in ("", "na", "nan", "n/a", "null", "?") and not NUMBER.fullmatch(cell)
            for cell, below in zip(row, others, strict=True)
            if len(below) and all(NUMBER.fullmatch(text) for text in below[:20].to_pylist())
        )
        position = int(label) if is_position(label) and -len(row) <= int(label) < len(row) else -1
        lone_label = (
            row[position] and not NUMBER.fullmatch(row[position]) and not _holds(others[position], row[position])
        )
        return bool(lone_label or any(over_numbers) or folded(row[0]) in ID_NAMES)

    return _divide(table, [[name] for name in names], is_header, is_data, header, notes)


def edge_rows(table: Table, names: list[str], ids: pa.Array, header: Header, notes: list[str]) -> Table:
    shapes = {_shape(id) for id in ids[:SAMPLE].to_pylist() if any(letter.isdigit() for letter in id)}

    def is_data(row: list[str]) -> bool:
        return any(_holds(ids, cell) for cell in row[:3] if cell)

    def is_header(index: int) -> bool:
        """A first edge between two unknown nodes must not pass for a header, if it looks like an edge."""
        row = table.row(index)
        return not is_data(row) and not any(NUMBER.fullmatch(cell) or _shape(cell) in shapes for cell in row[:2])

    usual = [list(pair) for pair in END_NAMES]
    wanted = [[name] for name in names] or [pair for pair in usual if not all(_holds(ids, name) for name in pair)]
    return _divide(table, wanted, is_header, is_data, header, notes)


def id_column(nodes: Table, edges: Table, taken: Collection[int]) -> int:
    """A column that is named like an id, or the first; of those, the one in which most of the edges' cells occur."""
    free = [position for position in range(len(nodes.cells)) if position not in taken]
    if not free:
        raise UserError(f"{nodes.path} has one column. It needs one of ids, and one of labels.")
    unnamed_index = nodes.header is not None and not nodes.header[free[0]]
    candidates = [position for position in nodes.named(ID_NAMES) if position in free] + free[: 1 + unnamed_index]
    ends = pa.concat_arrays([column[:SAMPLE] for column in edges.cells[:3]])
    ends = (
        ends
        if edges.cells[0][0].as_py() or len(edges.cells) < 3
        else pa.concat_arrays([c[:SAMPLE] for c in edges.cells[1:3]])
    )
    return max(candidates, key=lambda position: pc.sum(pc.is_in(ends, nodes.cells[position])).as_py())


def end_columns(edges: Table, source: str | None, target: str | None) -> tuple[int, int]:
    if len(edges.cells) < 2:
        raise UserError(
            f"{edges.path}, row {edges.rows[0]}: an edge needs two cells, and there is one ({listing(edges.row(0))}). "
            "Separate them with commas, semicolons, tabs or spaces."
        )
    unnamed_index = len(edges.cells) > 2 and edges.header is not None and not edges.header[0]
    usual = next(
        (found for pair in END_NAMES if len(found := edges.named(pair)) == 2), [unnamed_index, unnamed_index + 1]
    )
    given = [
        None if name is None else edges.find(key, name)
        for key, name in {"dataset.source": source, "dataset.target": target}.items()
    ]
    rest = [int(position) for position in usual if position not in given]
    first, second = (
        position if position is not None else rest[side if len(rest) == 2 else 0] for side, position in enumerate(given)
    )
    if first == second:
        raise UserError("dataset.source and dataset.target are the same column. Name two.")
    return first, second


def _divide(
    table: Table,
    names: Iterable[list[str]],
    is_header: Callable[[int], bool],
    is_data: Callable[[list[str]], bool],
    header: Header,
    notes: list[str],
) -> Table:
    """The header is the first row that holds one of the sets of `names`; failing that, the first full row may be."""
    if table.header is not None:
        return table
    wanted = [set(map(folded, own)) for own in names if not any(map(is_position, own))]
    top = [table.row(index) for index in range(min(TITLE_ROWS, len(table.rows)))]

    def has_names(row: list[str]) -> bool:
        return any(own <= set(map(folded, row)) for own in wanted)

    def is_title(row: list[str]) -> bool:
        return sum(map(bool, row)) < max(2, len(row) // 2) and len(row) > 1 and not is_data(row)

    start = next((index for index, row in enumerate(top) if not is_title(row)), 0)
    named = next((index for index, row in enumerate(top) if has_names(row) and index >= start), None)
    if table.comment and has_names(table.comment):
        names_row = table.comment
    elif header is not False and named is not None and not any(map(is_data, top[start:named])):
        start, names_row = named + 1, top[named]
    elif header is True or (header == "auto" and is_header(start)):
        notes.append(f"{table.path.name}: took row {table.rows[start]} as the header: {listing(top[start])}.")
        start, names_row = start + 1, top[start]
    else:
        names_row = None
    if titles := top[: start - (names_row is not None and names_row is not table.comment)]:
        notes.append(
            f"{table.path.name}: skipped {len(titles)} title row(s): {listing([c for r in titles for c in r if c], 3)}."
        )
    if start == len(table.rows):
        raise UserError(f"{table.path} has a header and no rows. Export it again.")
    return table.below(start, names_row)


def _holds(cells: pa.Array, text: str) -> bool:
    return pc.index(cells, text).as_py() >= 0


def _shape(text: str) -> str:
    return re.sub(r"\d+", "0", text)
