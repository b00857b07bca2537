"""From a column of words, numbers or booleans to numbered classes, and from a column of parts to a split."""

import re
import unicodedata
from dataclasses import replace

import numpy as np
import pyarrow as pa

from hetero_bench.base.errors import UserError, listing
from hetero_bench.data.own.table import NUMBER, Column, folded, texts
from hetero_bench.data.splits import PARTS

MOST_CLASSES, MOST_FRACTIONS, FEW_CLASSES = 1000, 10, 20
SUSPECTS = ("na", "n/a", "#n/a", "nan", "null", "none", "?", "-", "-1", "unknown", "unlabeled", "unlabelled")
BOOLEANS = {"true": True, "yes": True, "false": False, "no": False}
MASK_WORDS = BOOLEANS | {"1": True, "1.0": True, "0": False, "0.0": False, "": False}
NO_VALUE = ("na", "n/a", "#n/a", "<na>", "nan", "null", "none")  # among numbers or booleans
PART_WORDS = {
    **dict.fromkeys(("train", "training"), 0),
    **dict.fromkeys(("val", "valid", "validation", "dev"), 1),
    **dict.fromkeys(("test", "testing"), 2),
    "": -1,
}


def read_labels(column: Column, unlabeled: str | None, notes: list[str]) -> tuple[np.ndarray, list[str]]:
    """Each node's class, or -1; and the classes' names, in the order of their values."""
    spellings, codes = column.encoded()
    missing = {"", *(text for text in spellings if unlabeled is not None and _same(text, unlabeled))}
    gaps = {text for text in spellings if text.casefold() in NO_VALUE} - missing
    others = [text for text in spellings if text not in missing | gaps]
    if gaps and (all(map(NUMBER.fullmatch, others)) or {text.casefold() for text in others} == {"true", "false"}):
        notes.append(f"Among these labels, {listing(sorted(gaps))} is taken to mean none.")
        missing |= gaps
    values = values_of([text for text in spellings if text not in missing])
    names = {
        value: text for text, value in sorted(values.items(), key=lambda pair: (len(pair[0]), pair[0]), reverse=True)
    }
    order = {value: index for index, value in enumerate(sorted(names))}
    y = np.array([order[values[text]] if text in values else -1 for text in spellings])[codes]
    classes = [names[value] for value in order]
    _check(column, y, classes, list(order))

    if unlabeled is not None and len(missing) == 1:
        notes.append(f"No node has the label {unlabeled}, which dataset.unlabeled names.")
    if (y < 0).any():
        notes.append(f"{(y < 0).sum():,} node(s) have no label. They take part in the graph, and in no split.")
    for name in classes:
        if name.casefold() in SUSPECTS and not (name == "-1" and len(classes) == 2):
            notes.append(f"'{name}' counts as a class. If it means no label, add dataset.unlabeled={name}.")
    lowered = [unicodedata.normalize("NFKC", name).casefold().rstrip(".,;:!") for name in classes]
    if alike := [name for name, low in zip(classes, lowered, strict=True) if lowered.count(low) > 1]:
        notes.append(f"These are nearly alike, but count as separate classes: {listing(alike)}.")
    return y, classes


def known_labels(column: Column, classes: list[str], unlabeled: str | None, notes: list[str]) -> np.ndarray:
    """Each node's place among an earlier graph's classes, or -1."""
    spellings, codes = column.encoded()
    places = places_among(spellings, classes)
    if new := [
        text for text, place in zip(spellings, places, strict=True) if place < 0 and text not in ("", unlabeled)
    ]:
        notes.append(f"The model does not know the class(es) {listing(new)}, so those nodes count as unlabelled.")
    return places[codes]


def places_among(spellings: list[str], names: list[str]) -> np.ndarray:
    """-1 for a text that is none of `names`. 1.0 is 1 and TRUE is true; and if all names are such words, true is 1."""
    are_booleans = all(name.casefold() in MASK_WORDS or name.casefold() in NO_VALUE for name in names)

    def value(text: str) -> float | str:
        if NUMBER.fullmatch(text):
            return float(text.replace(",", "."))
        if text.casefold() in BOOLEANS:
            return float(BOOLEANS[text.casefold()]) if are_booleans else text.casefold()
        return text

    exactly = {name: place for place, name in enumerate(names)}
    by_value = {value(name): place for place, name in enumerate(names)}
    return np.array([exactly.get(text, by_value.get(value(text), -1)) for text in spellings])


def as_zeros_and_ones(column: Column) -> Column:
    """With 1 for true and 0 for false."""
    spellings, codes = column.encoded()
    digits = texts(int(BOOLEANS[text.casefold()]) if text.casefold() in BOOLEANS else text for text in spellings)
    return replace(column, cells=digits.take(codes))


def read_mask(column: Column) -> np.ndarray | None:
    spellings, codes = column.encoded()
    if not all(text.casefold() in MASK_WORDS for text in spellings):
        return None
    return np.array([MASK_WORDS[text.casefold()] for text in spellings])[codes]


def values_of(spellings: list[str]) -> dict[str, float | str]:
    """What each text stands for: 1.0 is 1 among numbers, and TRUE is true among booleans."""
    if all(NUMBER.fullmatch(text) for text in spellings):
        numbers: dict[str, float | str] = {text: float(text.replace(",", ".")) for text in spellings}
        digits = {re.split("[.,]", text)[0] if float(value).is_integer() else value for text, value in numbers.items()}
        if len(digits) == len(set(numbers.values())):
            return numbers  # else 007 and 7, which are codes
    if {text.casefold() for text in spellings} <= BOOLEANS.keys():
        return {text: text.casefold() for text in spellings}
    return {text: text for text in spellings}


def read_parts(column: Column) -> np.ndarray:
    """Masks of shape (3, 1, nodes). An empty cell is in no part."""
    spellings, codes = column.encoded()
    for code, text in enumerate(spellings):
        if folded(text) not in PART_WORDS:
            raise UserError(
                f"{column.place(int(np.argmax(codes == code)))}: '{text}' in '{column.name}' is not a part of a split. "
                "Write train, val or test, or leave the cell empty."
            )
    parts = np.array([PART_WORDS[folded(text)] for text in spellings])[codes]
    for index, name in enumerate(PARTS):
        if index not in parts:
            raise UserError(
                f"{column.path}: '{column.name}' marks no node as {name}. Mark some, "
                "or use dataset.ignore in place of dataset.split."
            )
    return parts == np.arange(len(PARTS))[:, None, None]


def as_cells(labels: np.ndarray) -> pa.Array:
    """An array's labels as text. There, a negative number means no label, and a one-hot row its class."""
    labels = labels.squeeze()
    if labels.ndim == 2 and np.isin(labels, (0, 1)).all() and (labels.sum(axis=1) <= 1).all():
        labels = np.where(labels.any(axis=1), labels.argmax(axis=1), -1)
    if labels.ndim != 1:
        raise ValueError(f"its labels have shape {labels.shape}, and a node must have one class")
    if labels.dtype.kind in "if" and set(np.unique(labels).tolist()) != {-1, 1}:
        labels = np.where(labels < 0, np.nan, labels)
    return texts(labels.tolist())


def _same(text: str, other: str) -> bool:
    return text == other or (bool(NUMBER.fullmatch(text)) and len(set(values_of([text, other]).values())) == 1)


def _check(column: Column, y: np.ndarray, classes: list[str], values: list[float | str]) -> None:
    where, remedy = f"{column.path}: the label column '{column.name}'", "or choose another with dataset.label."
    if len(classes) < 2:
        held = f"has one class, '{classes[0]}'" if classes else "is empty"
        raise UserError(f"{where} {held}, which leaves nothing to tell apart. Label two classes, {remedy}")
    mostly_lone = len(classes) > (y >= 0).sum() / 2
    fractions = [index for index, value in enumerate(values) if isinstance(value, float) and not value.is_integer()]
    if fractions and (len(classes) > MOST_FRACTIONS or mostly_lone):
        index = int(np.argmax(np.isin(y, fractions)))
        raise UserError(
            f"{column.place(index)}: "
            f"the label {column.text(index)} in '{column.name}' is one of {len(classes):,} numbers, "
            f"which looks continuous. Group them into a few classes, {remedy}"
        )
    if (
        len(classes) > MOST_CLASSES
        or (mostly_lone and len(classes) > FEW_CLASSES)
        or len(classes) == (y >= 0).sum() > 3
    ):
        raise UserError(
            f"{where} has {len(classes):,} values among {(y >= 0).sum():,} nodes ({listing(classes, 3)}), which looks "
            f"continuous or like an identifier; the limit is {MOST_CLASSES:,}. Group them into a few classes, {remedy}"
        )
