"""Tell titles and headers from data, and find the columns of ids. Each table is the other's best evidence."""

import re
from collections.abc import Callable, Iterable, Sequence, Set
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from hetero_bench.base.errors import UserError, listing
from hetero_bench.data.own.formats.content import EmptyError
from hetero_bench.data.own.formats.table import (
    NUMBER,
    TITLE_ROWS,
    Table,
    all_match,
    blank,
    folded,
    is_position,
    is_position_among,
)
from hetero_bench.data.own.settings import Settings

Header = Literal["auto"] | bool

ID_NAMES = ("id", "node id", "nodeid", "node", "vertex", "vertex id")
END_NAMES = (
    *(("source", "target"), ("src", "dst"), ("from", "to"), ("source id", "target id"), ("from id", "to id")),
    *(("source", "destination"), ("src", "dest"), ("fromnodeid", "tonodeid"), ("id 1", "id 2"), ("node 1", "node 2")),
    *(("src id", "dst id"), ("start id", "end id"), ("node1", "node2"), ("id1", "id2"), ("vertex 1", "vertex 2")),
)
NEO4J_ENDS = re.compile(r".*:(start|end) id(\(.*\))?")
ROW_NUMBER_NAME = re.compile(r"|unnamed: \d+|\.\.\.1|index")  # as pandas and R call them
FEW_ENDS = 3  # a column with this many times fewer values than a later one is more likely a weight than an end
NO_ID = r"^(\d+[-/.,]\d|1\d{9}(000)?$)"  # a date, an amount or Unix time
SAMPLE = 1000


def node_rows(table: Table, names: list[str], label: str, edges: Table, header: Header, notes: list[str]) -> Table:
    """`names` are the columns that the user named."""

    def is_data(row: list[str]) -> bool:
        return bool(row[0]) and any(holds(column[1:], row[0]) for column in edges.cells[:3])

    def is_header(index: int) -> bool:
        row, others = table.row(index), [column[index + 1 :] for column in table.cells]
        if len(row) > 1 and all(row) and are_pandas_names(row) and (len(row) > 3 or holds(others[0], "0")):
            return True
        if is_data(row) and not holds(others[0], row[0]) and (len(row) > 1 or NUMBER.fullmatch(row[0])):
            return False
        over_numbers = (
            cell.casefold() not in ("", "na", "nan", "n/a", "null", "?") and not NUMBER.fullmatch(cell)
            for cell, below in zip(row, others, strict=True)
            if len(below) and all(NUMBER.fullmatch(text) for text in below[:20].to_pylist())
        )
        position = int(label) if is_position_among(label, len(row)) else -1
        cell = row[position]
        lone_label = cell and not NUMBER.fullmatch(cell) and not holds(others[position], cell)
        return bool(lone_label or any(over_numbers) or is_id_name(row[0]))

    return _divide(table, [[name] for name in names], is_header, is_data, header, notes)


def edge_rows(table: Table, names: list[str], ids: pa.Array, header: Header, notes: list[str]) -> Table:
    shapes = {shape_of(id) for id in ids[:SAMPLE].to_pylist() if any(letter.isdigit() for letter in id)}

    def is_data(row: list[str]) -> bool:
        return any(holds(ids, cell) for cell in row if cell)

    def is_header(index: int) -> bool:
        """A first edge between two unknown nodes must not pass for a header, if it looks like an edge."""
        row = table.row(index)
        return not is_data(row) and not any(NUMBER.fullmatch(cell) or shape_of(cell) in shapes for cell in row[:2])

    usual = [list(pair) for pair in END_NAMES]
    wanted = [[name] for name in names] or [pair for pair in usual if not all(holds(ids, name) for name in pair)]
    return _divide(table, wanted, is_header, is_data, header, notes)


def feature_rows(table: Table, ids: pa.Array, header: Header, notes: list[str]) -> Table:
    def is_data(row: list[str]) -> bool:
        return holds(ids, row[0])

    def is_header(index: int) -> bool:
        row = table.row(index)
        if len(row) > 2 and are_pandas_names(row):
            return True
        return not is_data(row) and not any(map(NUMBER.fullmatch, row))

    return _divide(table, [], is_header, is_data, header, notes)


def id_column(nodes: Table, edges: Table, taken: Set[int | None]) -> int:
    """Find the column in which most of the edges' cells occur. Prefer one that is named like an id, or the first."""
    free = [position for position in range(len(nodes.cells)) if position not in taken] or [0]
    names = nodes.header or []
    named = [position for position in nodes.named(ID_NAMES) if position in free]
    named += [position for position in free if names and is_id_name(names[position])]
    has_row_numbers = bool(names) and len(free) > 1 and ROW_NUMBER_NAME.fullmatch(folded(names[free[0]]))
    first_end = 0 if len(edges.cells) < 3 or edges.cells[0][0].as_py() else 1  # after an unnamed index
    ends = pa.concat_arrays([column[:SAMPLE] for column in edges.cells[first_end:3]])
    ends, two_columns = ends.filter(~blank(ends)), 2 * (min(SAMPLE, len(edges.rows)) - 1)

    def hits(position: int) -> int:
        return pc.sum(pc.is_in(ends, nodes.cells[position]), min_count=0).as_py()

    def is_unique(position: int) -> bool:
        return len(nodes.cells[position].unique()) == len(nodes.rows)

    best = max(named + (free[:2] if has_row_numbers else free[:1]), key=hits)
    if 2 * hits(best) < two_columns or not (best in named or is_unique(best)):
        fitting = [position for position in free if is_unique(position) and hits(position) >= 0.9 * two_columns]
        if len(fitting) == 1:
            return fitting[0]
    if has_row_numbers and best == free[0]:
        for rival in free[1:]:
            if 0 < hits(best) <= hits(rival) and is_unique(rival) and nodes.cells[rival] != nodes.cells[best]:
                raise UserError(
                    f"The edges fit both the first column of {nodes.path} and '{nodes.column(rival).name}'. "
                    f"Set dataset.id={nodes.column(rival).name}, or dataset.id={best} if the first holds the ids."
                )
    return best


def named_ends(edges: Table, likely: Sequence[str]) -> list[int] | None:
    if len(ends := edges.named(likely)) == 2:
        return ends
    neo4j = {found[1]: p for p, name in enumerate(edges.header or []) if (found := NEO4J_ENDS.fullmatch(folded(name)))}
    if len(neo4j) == 2:
        return [neo4j["start"], neo4j["end"]]
    return next((ends for ends in map(edges.named, END_NAMES) if len(ends) == 2), None)


def end_columns(edges: Table, settings: Settings, usual: list[int] | None, ids: pa.Array) -> list[int]:
    """`usual` has the columns that are named like ends, if there are any."""
    if len(edges.cells) < 2:
        raise UserError(
            f"{edges.path}, row {edges.rows[0]}: an edge needs two cells, and there is one ({listing(edges.row(0))}). "
            "Separate them with commas, semicolons, tabs or spaces."
        )
    source, target = settings.source, settings.target
    has_row_numbers = len(edges.cells) > 2 and edges.header and ROW_NUMBER_NAME.fullmatch(folded(edges.header[0]))
    if usual is None:
        usual = [1, 2] if has_row_numbers else [0, 1]
        if len(edges.cells) > usual[1] + 1 and not (source or target):
            usual = _ends_by_their_cells(edges, usual, ids, bool(settings.bipartite))
    ends = [None if source is None else edges.find("dataset.source", source)]
    ends.append(None if target is None else edges.find("dataset.target", target))
    rest = [position for position in usual if position not in ends]
    chosen = [rest.pop(0) if end is None else end for end in ends]
    if chosen[0] == chosen[1]:
        raise UserError("dataset.source and dataset.target are the same column. Name two.")
    return chosen


def _ends_by_their_cells(edges: Table, first: list[int], ids: pa.Array, has_two_kinds: bool) -> list[int]:
    """The ends are the `first` columns, unless a later one holds far more of the nodes."""
    shares = {p: pc.mean(pc.is_in(edges.cells[p][:SAMPLE], ids)).as_py() for p in range(first[0], len(edges.cells))}
    of_nodes = [position for position, share in shares.items() if share > 0.9]
    later = [position for position in of_nodes if position not in first]
    reach = {p: pc.sum(pc.is_in(edges.cells[p].unique(), ids)).as_py() for p in (first + later if later else ())}
    are_values = any(all_match(edges.cells[end][:SAMPLE], NO_ID) for end in first if end not in of_nodes)
    if not are_values and not any(FEW_ENDS * reach[end] <= reach[other] for end in first for other in later):
        return first
    if len(of_nodes) == 2 and not has_two_kinds and 2 * min(reach[p] for p in of_nodes) > max(reach.values()):
        return of_nodes
    cause = f"The first two columns of {edges.path} may not be the ends of its edges."
    raise UserError(cause, "Name the ends with dataset.source and dataset.target.", "dataset.source")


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
    wanted = [set(map(folded, group)) for group in names if not any(map(is_position, group))]
    top = [table.row(index) for index in range(min(TITLE_ROWS, len(table.rows)))]

    def has_names(row: list[str]) -> bool:
        return any(group <= set(map(folded, row)) for group in wanted)

    def is_title(row: list[str]) -> bool:
        return sum(map(bool, row)) < max(2, len(row) // 2) and len(row) > 1 and not is_data(row) and not has_names(row)

    start = next((index for index, row in enumerate(top) if not is_title(row)), 0)
    named = next((index for index, row in enumerate(top) if has_names(row) and index >= start), None)
    titles = top[:start]
    if table.comment and has_names(table.comment):
        names_row = table.comment
    elif header is not False and named is not None and not any(map(is_data, top[start:named])):
        titles, names_row, start = top[:named], top[named], named + 1
    elif header is True or (header == "auto" and is_header(start)):
        start, names_row = start + 1, top[start]
    else:
        names_row = None
    if titles:
        words = [cell for row in titles for cell in row if cell]
        notes.append(f"{table.path.name}: skipped {len(titles)} title row(s): {listing(words, 3)}.")
    if start == len(table.rows):
        raise EmptyError(f"{table.path} has a header and no rows. Export it again.")
    if names_row is not table.comment and names_row and table.rows[start - 1] in table.short_rows:
        names_row = _aligned(table, start, names_row, notes)
    return table.below(start, names_row)


def _aligned(table: Table, start: int, names: list[str], notes: list[str]) -> list[str]:
    """Complete a header that lacks one cell. R leaves out that of its row names; others, that of a last column."""
    first = table.cells[0][start:]
    if len(first.unique()) < len(first) or names[-1] or blank(table.cells[-1][start:]).all():
        return names
    if table.short_rows[table.rows[start - 1]].startswith('"'):
        notes.append(f"{table.path.name}: its first column has no header, and is taken for R's row names.")
        return ["", *names[:-1]]
    counts_rows = first.to_pylist() == list(map(str, range(1, len(first) + 1)))
    if (is_id_name(names[0]) or folded(names[0]) in dict(END_NAMES)) and not counts_rows:
        return names
    raise UserError(
        f"{table.path}: the header is one cell short, and may lack the first column's name or the last's. "
        "Add that name; in R, write the table with col.names=NA or row.names=FALSE."
    )


def is_id_name(name: str) -> bool:
    return folded(name) in ID_NAMES or bool(re.fullmatch(r".*:id(\(.*\))?", folded(name)))


def are_pandas_names(row: list[str]) -> bool:
    cells = [cell for cell in row if cell]
    return cells == list(map(str, range(len(cells))))


def holds(cells: pa.Array, text: str) -> bool:
    return pc.index(cells, text).as_py() >= 0


def shape_of(text: str) -> str:
    return re.sub(r"\d+", "0", text)
