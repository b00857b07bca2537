"""From the ids at an edge's ends to positions among the nodes."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hetero_bench.base.errors import UserError, listing
from hetero_bench.data.own.table import Column, blank

EXACT_FLOATS = 2**53


def check_ids(ids: Column) -> None:
    if (empty := blank(ids.cells)).any():
        raise UserError(
            f"{ids.place(int(empty.argmax()))}: the id in '{ids.name}' is empty. Fill it in, or remove the row."
        )
    codes = ids.cells.dictionary_encode().indices.to_numpy()  # in the order of their first appearance
    if (repeated := codes != np.arange(len(codes))).any():
        again = int(repeated.argmax())
        first = ids.place(codes[again]).rpartition(", ")[2]
        raise UserError(
            f"{ids.place(again)}: the id '{ids.text(again)}' is repeated from {first}. Give each node one row, or name "
            f"another column than '{ids.name}' with dataset.id."
        )


def edges_between(
    ids: Column, source: Column, target: Column, unlisted: str, notes: list[str]
) -> tuple[np.ndarray, Column]:
    """The edges, and the ids with any that `dataset.unlisted` adds."""
    check_ids(ids)
    edge_index = np.stack([positions(end, ids, notes) for end in (source, target)])
    unknown = (edge_index < 0).any(axis=0)
    if not unknown.any():
        return edge_index, ids
    index = int(unknown.argmax())
    text = (source if edge_index[0, index] < 0 else target).text(index)
    if (empty := blank(source.cells) | blank(target.cells)).any():
        raise UserError(
            f"{source.place(int(empty.argmax()))}: an end of the edge is empty. Complete or remove the row."
        )
    if unlisted == "refuse" or (edge_index < 0).all():
        remedy = "Add the node, or set dataset.unlisted=unlabeled to keep such nodes, or dataset.unlisted=drop."
        if near := _near(text, ids.cells):
            remedy = f"Ids are compared as text, and it has '{near}'. Write them alike."
        elif unknown.mean() > 0.5:
            remedy += " Or name the columns of ids, with dataset.id, dataset.source and dataset.target."
        raise UserError(
            f"{source.place(index)}: the node '{listing([text])}' is not in '{ids.name}' of {ids.path} "
            f"({unknown.sum():,} such edge(s)). {remedy}"
        )
    ends = zip((source, target), edge_index < 0, strict=True)
    added = pa.concat_arrays([end.cells.filter(is_unknown) for end, is_unknown in ends]).unique()
    named = f"{len(added):,} node(s) that {ids.path.name} lacks ({listing(added[:4].to_pylist(), 3)})"
    if unlisted == "drop":
        notes.append(f"Dropped {unknown.sum():,} edge(s) of {named}.")
        return edge_index[:, ~unknown], ids
    notes.append(f"Added {named}, without labels or features.")
    for row, end in zip(edge_index, (source, target), strict=True):
        row[row < 0] = len(ids.cells) + pc.index_in(end.cells.filter(row < 0), added).to_numpy()
    rows = np.concatenate([ids.rows, np.zeros(len(added), dtype=ids.rows.dtype)])
    return edge_index, replace(ids, cells=pa.concat_arrays([ids.cells, added]), rows=rows)


def positions(wanted: Column, ids: Column, notes: list[str]) -> np.ndarray:
    """-1 for an unknown id. Ids are text, but pandas and NumPy write 3 as 3.0 or 3.000e+00."""
    found = pc.index_in(wanted.cells, ids.cells).fill_null(-1).to_numpy()
    if (found >= 0).all() or not any(pc.any(pc.match_substring(c.cells, ".")).as_py() for c in (wanted, ids)):
        return found
    try:
        numbers, id_numbers = wanted.cells.cast(pa.float64()), ids.cells.cast(pa.float64())
    except pa.ArrowInvalid:
        return found
    values = id_numbers.to_numpy()
    if len(np.unique(values)) < len(values) or not (np.abs(values) < EXACT_FLOATS).all() or (values % 1).any():
        return found
    notes.append(f"{wanted.path.name}: the ids in '{wanted.name}' are compared as numbers, so that 3.0 is 3.")
    return pc.index_in(numbers, id_numbers).fill_null(-1).to_numpy()


def _near(text: str, ids: pa.Array) -> str | None:
    def loosely(cells: pa.Array) -> pa.Array:
        return pc.replace_substring_regex(pc.utf8_lower(cells), r"^0+|[.,]0+$", "")

    index = pc.index(loosely(ids), loosely(pa.array([text]))[0]).as_py()
    return ids[index].as_py() if text and index >= 0 else None


def sorted_order(ids: Column) -> np.ndarray:
    """Shorter ones first, which puts whole numbers in their natural order."""
    keys = pa.table({"length": pc.utf8_length(ids.cells), "id": ids.cells})
    return pc.sort_indices(keys, [("length", "ascending"), ("id", "ascending")]).to_numpy().astype(np.int64)
