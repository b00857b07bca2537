"""The ids of two kinds of node, such as customers and products, may coincide."""

import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hetero_bench.base.errors import UserError
from hetero_bench.data.own.formats.table import Column, all_match, words_of
from hetero_bench.data.own.parts import Parts
from hetero_bench.data.own.settings import Settings

KINDS = ({"user", "item"}, {"user", "movie"}, {"user", "product"}, {"customer", "product"}, {"customer", "item"})
FEWEST_OF_A_KIND = 10
FULL = 0.9  # of a run of numbers


def listed_end(ids: Column, ends: tuple[Column, Column]) -> int:
    """The node table lists the kind of node at the end that is named like it, or else at the one that fits better."""
    own = {_subject(ids.name), _subject(ids.path.stem)} - {""}
    is_named = [_subject(end.name) in own for end in ends]
    if is_named.count(True) == 1:
        return is_named.index(True)
    source, target = (_overlap(ids.cells, end.cells.unique()) for end in ends)
    return int(target > source)


def refuse_two_kinds(ids: Column, ends: tuple[Column, Column], edge_index: np.ndarray) -> None:
    """Where all numbers of one kind are also ids of the other, no edge shows the mistake by naming an unknown node."""
    sources, targets = (np.bincount(end, minlength=edge_index.max(initial=0) + 1) > 0 for end in edge_index)
    if 2 * np.count_nonzero(sources & targets) < min(sources.sum(), targets.sum()):
        return
    subjects = {_subject(end.name) for end in ends}
    is_one_listed = sum(_subject(ids.name) in subject for subject in subjects) == 1 < len(subjects)
    are_numbers = all(all_match(end.cells[:10_000], r"^\d+$") for end in ends)
    if subjects in KINDS or (are_numbers and (is_one_listed or _are_two_runs(ends, sources, targets))):
        raise UserError(
            f"In {ends[0].path}, '{ends[0].name}' and '{ends[1].name}' seem to number two kinds of node. Set "
            "dataset.bipartite=true if they do, or dataset.bipartite=false if an id means the same node in both."
        )


def refuse_features_of_others(path: Path, keys: Column | None, parts: Parts, settings: Settings) -> None:
    """The rows of `dataset.features` go to the listed kind, so a name or their ids must show that they are of it."""
    if parts.others is None or not settings.bipartite:
        return
    listed = parts.names.get(("source", "target")[parts.listed_end or 0], "")
    names = {_subject(keys.name if keys else ""), *map(_subject, words_of(path.stem).split())} - {""}
    may_be_others = len(parts.others.cells) == len(parts.ids.cells)
    if keys:
        may_be_others = pc.mean(pc.is_in(parts.others.cells, keys.cells)).as_py() > 0.5
    is_named = names & {_subject(listed), _subject(parts.ids.name), _subject(parts.ids.path.stem)}
    if _subject(parts.others.name) in names or (may_be_others and not is_named):
        raise UserError(
            f"{path} may describe the nodes in '{parts.others.name}', and only the listed ones take features.",
            f"Remove dataset.features; or if it describes the latter, name it or its ids after '{listed or 'them'}'.",
            "dataset.features",
        )


def _are_two_runs(ends: tuple[Column, Column], *occur: np.ndarray) -> bool:
    """Each end counts up from 0 or 1, and one stops well short of the other. In a tree, parents come first as well."""
    fewer, more = sorted(map(np.count_nonzero, occur))
    if not FEWEST_OF_A_KIND <= fewer < (FULL - 0.1) * more or not all(all_match(end.cells, r"^\d+$") for end in ends):
        return False
    source, target = (end.cells.cast(pa.float64()).to_numpy() for end in ends)
    is_ordered = (source <= target).all() or (source >= target).all()
    are_full = fewer >= FULL * min(source.max(), target.max()) and more >= FULL * max(source.max(), target.max())
    return are_full and not is_ordered


def _subject(name: str) -> str:
    """`CustomerID` and `customers` are both `customer`."""
    return re.sub(r"\b(id|no|nr|key|code|number|column \d+|nodes?)\b|s\b|\W", "", words_of(name))


def _overlap(ids: pa.Array, cells: pa.Array) -> float:
    shared = pc.sum(pc.is_in(cells, ids), min_count=0).as_py()
    return shared / (len(ids) + len(cells) - shared)
