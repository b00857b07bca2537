"""Turn the ids at an edge's ends into positions among the nodes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hetero_bench.base.errors import UserError, listing
from hetero_bench.data.own.formats.table import Column, blank, matches

EXACT_FLOATS = 2**53
ROW_IDS = {"row_from_0": 0, "row_from_1": 1}  # values of dataset.id, where the edges count the rows


def check_ids(ids: Column) -> None:
    if (empty := blank(ids.cells)).any():
        raise UserError(f"{ids.place(int(empty.argmax()))}: the id in '{ids.name}' is empty. Fill it in.")
    codes = ids.cells.dictionary_encode().indices.to_numpy()  # in the order of their first appearance
    if (repeated := codes != np.arange(len(codes))).any():
        again = int(repeated.argmax())
        first = ids.place(codes[again]).rpartition(", ")[2]
        raise UserError(
            f"{ids.place(again)}: the id '{ids.text(again)}' is repeated from {first}. Give each node one row, or name "
            f"another column than '{ids.name}' with dataset.id."
        )


def edges_between(ids: Column, ends: Sequence[Column], unlisted: str, notes: list[str]) -> tuple[np.ndarray, Column]:
    """Return each end's positions, -1 where `dataset.unlisted` drops the edge; and the ids, with any it adds."""
    check_ids(ids)
    edge_index = np.stack([positions(end, ids) for end in ends])
    unknown = (edge_index < 0).any(axis=0)
    if not unknown.any():
        return edge_index, ids
    index = int(unknown.argmax())
    text = ends[int(np.argmax(edge_index[:, index] < 0))].text(index)
    for end in ends:
        refuse_empty_ends(end)
    added = pa.concat_arrays([end.cells.filter(row < 0) for end, row in zip(ends, edge_index, strict=True)]).unique()
    if unlisted == "refuse" or (edge_index < 0).all():
        raise UserError(
            f"{ends[0].place(index)}: the node '{listing([text])}' is not in '{ids.name}' of {ids.path} "
            f"({unknown.sum():,} such edge(s)). {_remedy(ids, ends, edge_index, added)}"
        )
    named = f"{len(added):,} node(s) that {ids.path.name} lacks ({listing(added[:4].to_pylist(), 3)})"
    if unlisted == "drop":
        notes.append(f"Dropped {unknown.sum():,} edge(s) of {named}.")
        return edge_index, ids
    notes.append(f"Added {named}, without labels or features.")
    for row, end in zip(edge_index, ends, strict=True):
        row[row < 0] = len(ids.cells) + pc.index_in(end.cells.filter(row < 0), added).to_numpy()
    rows = np.concatenate([ids.rows, np.zeros(len(added), dtype=ids.rows.dtype)])
    return edge_index, replace(ids, cells=pa.concat_arrays([ids.cells, added]), rows=rows)


def refuse_empty_ends(end: Column) -> None:
    if (empty := blank(end.cells)).any():
        raise UserError(f"{end.place(int(empty.argmax()))}: an end of the edge is empty. Fill it in.")


def _remedy(ids: Column, ends: Sequence[Column], edge_index: np.ndarray, unknown: pa.Array) -> str:
    """`dataset.unlisted` is offered only where nothing suggests that the edges mean other nodes than they name."""
    name_columns = "Write the ids alike, or name their columns with dataset.id, dataset.source and dataset.target."
    in_edges = np.bincount(edge_index[edge_index >= 0], minlength=len(ids.cells)) > 0
    if matches(unknown, r"^-?\d*[.,]\d*[1-9]$").any():  # as weights are
        return name_columns
    if len(alike := ids.cells.filter(pc.is_in(_loosely(ids.cells), _loosely(unknown)))):
        return f"Ids are compared as text, and it has '{alike[0]}'. Write them alike."
    if matches(unknown, r"^[\d.,]+[eE]\+\d+$").any():
        return "Ids are compared as text, and some were written with an exponent. Export them in full."
    if all(matches(cells, r"[^ -~]").any() for cells in (unknown, ids.cells.filter(~in_edges))):
        return "The files may differ in their accents or code pages. Save both as UTF-8, or add the node."
    numbers = _as_numbers(pa.concat_arrays([unknown, ids.cells.filter(in_edges)]))
    if numbers is not None:
        low, high = numbers.min(), numbers.max()
        fits = [key for key, first in ROW_IDS.items() if first <= low and high < first + len(in_edges)]
        if keys := " or ".join(f"dataset.id={key}" for key in fits):
            return f"The edges seem to give positions, or ids shifted by one. If they count the rows, set {keys}."
    lacking = [(end, row) for end, row in zip(ends, edge_index, strict=True) if (row < 0).any()]
    if len(lacking) < len(ends) and len(unknown) > 2 and (numbers is not None or (lacking[0][1] < 0).all()):
        return (
            f"Only '{lacking[0][0].name}' has such ids. If those are another kind of node, set dataset.bipartite=true. "
            "If not, add the nodes, or name the right columns with dataset.source and dataset.target."
        )
    known = _as_numbers(ids.cells)
    if numbers is not None and known is not None and any(np.isin(numbers + step, known).all() for step in (1, -1)):
        return "The ids of one table seem to be shifted by one. Number both alike, or add the node."
    if in_edges.mean() < 0.5 < (edge_index < 0).mean():
        return name_columns
    return "Add the node, or set dataset.unlisted=unlabeled to keep such nodes, or dataset.unlisted=drop."


def positions(wanted: Column, ids: Column) -> np.ndarray:
    """An unknown id gets -1. Ids are text, but pandas writes 3 as 3.0, and R writes 100000 as 1e+05."""
    found = pc.index_in(wanted.cells, ids.cells).fill_null(-1).to_numpy()
    if (found >= 0).all() or not any(matches(c.cells, "[.eE]").any() for c in (wanted, ids)):
        return found
    numbers, known = _as_numbers(wanted.cells), _as_numbers(ids.cells)
    if numbers is None or known is None or len(np.unique(known)) < len(known):
        return found
    return pc.index_in(pa.array(numbers), pa.array(known)).fill_null(-1).to_numpy()


def _as_numbers(cells: pa.Array) -> np.ndarray | None:
    try:
        numbers = cells.cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        return None
    return numbers if (np.abs(numbers) < EXACT_FLOATS).all() and not (numbers % 1).any() else None


def _loosely(cells: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(pc.utf8_lower(cells), r"^0+|[.,]0{1,2}$|[\s,.'\"]", "")


def sorted_order(ids: Column) -> np.ndarray:
    """Shorter ids come first, which puts whole numbers in their natural order."""
    keys = pa.table({"length": pc.utf8_length(ids.cells), "id": ids.cells})
    return pc.sort_indices(keys, [("length", "ascending"), ("id", "ascending")]).to_numpy().astype(np.int64)
