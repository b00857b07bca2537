"""The ids of two kinds of node, such as customers and products, may coincide."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hetero_bench.base.errors import UserError
from hetero_bench.data.own.formats.table import Column, words_of

PEOPLE = re.compile(
    r"\b(customer|user|client|buyer|shopper|member|person|account|card|patient|student|author)(s|id)?\b"
)
THINGS = re.compile(
    r"\b(product|item|sku|stock|article|movie|film|book|song|track|game|merchant|store|shop|business|course|event"
    r"|paper|device)(s|id|code)?\b"
)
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


def refuse_two_kinds(ends: tuple[Column, Column], edge_index: np.ndarray) -> None:
    """Where all numbers of one kind are also ids of the other, no edge shows the mistake by naming an unknown node."""
    sources, targets = (np.bincount(end, minlength=edge_index.max(initial=0) + 1) > 0 for end in edge_index)
    if 2 * np.count_nonzero(sources & targets) < min(sources.sum(), targets.sum()):
        return
    if are_named_apart(ends) or _are_two_runs(ends):
        raise UserError(
            f"In {ends[0].path}, '{ends[0].name}' and '{ends[1].name}' seem to number two kinds of node. Set "
            "dataset.bipartite=true if they do, or dataset.bipartite=false if an id means the same node in both."
        )


def are_named_apart(ends: Sequence[Column]) -> bool:
    people, things = ([bool(words.search(words_of(end.name))) for end in ends] for words in (PEOPLE, THINGS))
    return sum(people) == sum(things) == 1 and people != things


def _are_two_runs(ends: tuple[Column, Column]) -> bool:
    """Each end counts up from 0 or 1, and one stops well short of the other. In a tree, parents come first as well."""
    lasts = []
    for end in ends:
        if not pc.all(pc.ascii_is_decimal(end.cells[:100])).as_py():
            return False
        cells = end.cells.unique()
        if not pc.all(pc.ascii_is_decimal(cells)).as_py():
            return False
        last = pc.max(cells.cast(pa.float64())).as_py()
        if len(cells) < max(FEWEST_OF_A_KIND, FULL * last):
            return False
        lasts.append(last)
    source, target = (end.cells[:10_000].cast(pa.float64()).to_numpy() for end in ends)
    is_ordered = (source <= target).all() or (source >= target).all()
    return min(lasts) < (FULL - 0.1) * max(lasts) and not is_ordered


def _subject(name: str) -> str:
    """`CustomerID` and `customers` are both `customer`."""
    return re.sub(r"\b(id|no|nr|key|code|number|column \d+|nodes?)\b|s\b|\W", "", words_of(name))


def _overlap(ids: pa.Array, cells: pa.Array) -> float:
    shared = pc.sum(pc.is_in(cells, ids), min_count=0).as_py()
    return shared / (len(ids) + len(cells) - shared)
