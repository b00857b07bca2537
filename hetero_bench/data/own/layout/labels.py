"""Turn a column of words, numbers or booleans into numbered classes, and a column of parts into a split."""

import re
from typing import Literal

import numpy as np
import pyarrow as pa

from hetero_bench.base.errors import UserError, listing
from hetero_bench.data.own.cells.categories import MASK_WORDS, NO_VALUE, loosely, places_among, values_of
from hetero_bench.data.own.cells.numbers import MARKS, read_amounts
from hetero_bench.data.own.formats.table import NUMBER, Column, folded, texts
from hetero_bench.data.own.settings import Chosen
from hetero_bench.data.splits import PARTS

MOST_CLASSES, FEW_CLASSES = 1000, 20
MOST_NUMBERS, MOST_NUMBERED = 10, 50  # that pass for classes; the second if they count up from 0 or 1
NO_LABEL = ("n/a", "#n/a", "<na>", "nan", "null", "\\n", "?", "-", "unknown", "unlabeled", "unlabelled", "missing")
MAY_BE_A_CLASS = ("na", "none")  # among words
NEGATIVE_STAND_IN = re.compile(r"-(1|9+|100)([.,]0*)?")
PART_WORDS = {
    **dict.fromkeys(("train", "training"), 0),
    **dict.fromkeys(("val", "valid", "validation", "dev"), 1),
    **dict.fromkeys(("test", "testing", "holdout"), 2),
    "": -1,
}


def read_labels(
    column: Column, unlabeled: str | Literal[False] | None, in_a_split: np.ndarray | None, notes: list[str]
) -> tuple[np.ndarray, list[str]]:
    """Return each node's class, or -1; and the classes' names, in the order of their values."""
    spellings, codes = column.encoded()
    written = [text for text in spellings if text and not (unlabeled and _same(text, unlabeled))]
    if unlabeled and len(written) == len(set(spellings) - {""}):
        notes.append(Chosen(f"No node has the label {unlabeled}, which dataset.unlabeled names."))
    sizes = dict(zip(spellings, np.bincount(codes).tolist(), strict=True))
    gaps = _stand_ins(column, {text: sizes[text] for text in written}, unlabeled)
    if in_a_split is not None and unlabeled is not False:  # as with Elliptic's class of unknown transactions
        outside = {spellings[code] for code in np.setdiff1d(codes, codes[in_a_split])}
        gaps |= {text for text in outside.intersection(written) if sizes[text] >= FEW_CLASSES}
    if gaps:
        names_of_gaps = listing(sorted(gaps))
        notes.append(Chosen(f"These labels mean none (with dataset.unlabeled=false, classes): {names_of_gaps}."))
    values = values_of([text for text in written if text not in gaps])
    if unlabeled is not False:
        values = _merged(values, sizes, notes)
    shortest_last = sorted(values, key=lambda text: (values[text] != text, len(text), text), reverse=True)
    names = {values[text]: text for text in shortest_last}
    order = {value: index for index, value in enumerate(sorted(names))}
    y = np.array([order[values[text]] if text in values else -1 for text in spellings])[codes]
    classes = [names[value] for value in order]
    _check(column, y, classes)
    if (y < 0).any():
        notes.append(f"{(y < 0).sum():,} node(s) have no label. They take part in the graph, and in no split.")
    return y, classes


def _stand_ins(column: Column, labels: dict[str, int], unlabeled: str | bool | None) -> set[str]:
    """Find the labels that mean none. Such a word is a class if only one other is left, as -1 is beside 1."""
    gaps = {text for text in labels if text.casefold() in NO_VALUE}
    others = {text.casefold() for text in labels if text not in gaps}
    if not (all(map(NUMBER.fullmatch, others)) or others == {"true", "false"}):
        gaps = set()
    if unlabeled is False:
        return gaps
    more = {text for text in labels if loosely(text) in NO_LABEL}
    negatives = {text for text in labels if text.startswith("-")} - more
    # Beside 0 and 1, -1 is as often the third class, unless two thirds of the nodes have one label.
    is_a_scale = set(values_of([text for text in labels if text not in gaps | more]).values()) == {-1, 0, 1}
    is_a_scale &= 3 * max(labels.values(), default=0) < 2 * sum(labels.values())
    if all(map(NEGATIVE_STAND_IN.fullmatch, negatives)) and not is_a_scale:
        more |= negatives
    rest = [text for text in labels if text not in gaps | more]
    doubtful = [text for text in rest if text.casefold() in MAY_BE_A_CLASS]
    if is_a_scale and not unlabeled:
        doubtful = sorted(negatives)
    classes = len(set(map(loosely, rest)))
    if doubtful and classes > 2:
        raise UserError(
            f"{column.path}: '{doubtful[0]}' in '{column.name}' may be a class, or mean that a node has no label.",
            f"Set dataset.unlabeled=false if every label is a class, or else dataset.unlabeled={doubtful[0]}.",
            "dataset.unlabeled",
        )
    return gaps | more if classes > 1 else gaps


def _merged(values: dict[str, float | str], sizes: dict[str, int], notes: list[str]) -> dict[str, float | str]:
    """Words that differ only as `Fraud` and `fraud.` do, or as `yes` and `true`, get the value of the commonest."""
    are_booleans = all(text.casefold() in MASK_WORDS for text in values)
    commonest: dict[object, float | str] = {}
    merged = {}
    for text in sorted(values, key=lambda text: (-sizes[text], text)):
        meaning = MASK_WORDS[text.casefold()] if are_booleans else loosely(text)
        merged[text] = commonest.setdefault(meaning, values[text])
    if moved := [f"{text} with {merged[text]}" for text in values if merged[text] != values[text]]:
        notes.append(Chosen(f"These labels are one class (with dataset.unlabeled=false, two): {listing(moved)}."))
    return merged


def known_labels(column: Column, classes: list[str], unlabeled: str | bool | None, notes: list[str]) -> np.ndarray:
    places = places_among(column, classes)
    unknown = column.cells.filter(places < 0).unique().to_pylist()
    if new := [text for text in unknown if text not in ("", unlabeled) and loosely(text) not in NO_LABEL]:
        notes.append(f"The model does not know the class(es) {listing(new)}, so those nodes count as unlabelled.")
    return places


def read_parts(column: Column) -> np.ndarray:
    """Return masks of shape (3, 1, nodes). An empty cell is in no part."""
    spellings, codes = column.encoded()
    for code, text in enumerate(spellings):
        if folded(text) not in PART_WORDS and text.casefold() not in (*NO_LABEL, *NO_VALUE, "unused"):
            raise UserError(
                f"{column.place(int(np.argmax(codes == code)))}: '{text}' in '{column.name}' is not a part of a split. "
                "Write train, val, test or nothing. If it is no split, add it to dataset.keep or dataset.ignore."
            )
    parts = np.array([PART_WORDS.get(folded(text), -1) for text in spellings])[codes]
    return parts == np.arange(len(PARTS))[:, None, None]


def as_cells(labels: np.ndarray) -> pa.Array:
    """Write an array's labels as text. There, a negative number means no label, and a one-hot row its class."""
    labels = labels.squeeze()
    if labels.ndim == 2 and np.isin(labels, (0, 1)).all() and (labels.sum(axis=1) <= 1).all():
        labels = np.where(labels.any(axis=1), labels.argmax(axis=1), -1)
    if labels.ndim != 1:
        raise ValueError(f"its labels have shape {labels.shape}, and a node must have one class")
    if labels.dtype.kind in "if" and set(np.unique(labels).tolist()) != {-1, 1}:
        labels = np.where(labels < 0, np.nan, labels)
    return texts(labels.tolist())


def _same(text: str, other: str) -> bool:
    return loosely(text) == loosely(other) or len(set(values_of([text, other]).values())) == 1


def _check(column: Column, y: np.ndarray, classes: list[str]) -> None:
    where, remedy = f"{column.path}: the label column '{column.name}'", "or choose another with dataset.label."
    if len(classes) < 2:
        held = f"has one class, '{classes[0]}'" if classes else "is empty"
        raise UserError(f"{where} {held}, which leaves nothing to tell apart. Label two classes, {remedy}")
    mostly_lone = len(classes) > (y >= 0).sum() / 2
    readings = read_amounts(pa.array(classes), MARKS).values()
    numbers = next((values for values in readings if not np.isnan(values).any()), None)
    if numbers is not None and column.role != "categories":
        are_whole = not (numbers % 1).any()
        most = MOST_CLASSES if column.role == "label" else MOST_NUMBERED
        are_numbered = are_whole and numbers.min() in (0, 1) and 0.9 * numbers.max() <= len(numbers) <= most
        if (len(numbers) > MOST_NUMBERS and not are_numbered) or (mostly_lone and not are_whole):
            as_codes = f", or set 'dataset.categories={column.name}' if each is a class" if are_whole else ""
            cause = f"{where} is a quantity, with {len(numbers):,} numbers from {numbers.min():g} to {numbers.max():g}"
            raise UserError(f"{cause}, so group them into a few classes{as_codes}.", key="dataset.label")
    all_lone = len(classes) == (y >= 0).sum() > 3
    if len(classes) > MOST_CLASSES or (mostly_lone and len(classes) > FEW_CLASSES) or all_lone:
        raise UserError(
            f"{where} has {len(classes):,} values among {(y >= 0).sum():,} nodes ({listing(classes, 3)}), which looks "
            f"continuous or like an identifier; the limit is {MOST_CLASSES:,}. Group them into a few classes, {remedy}"
        )
