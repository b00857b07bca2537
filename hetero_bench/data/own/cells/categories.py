"""Tell which spellings are one category or class."""

import re
import unicodedata
from collections import Counter

import numpy as np
import pyarrow.compute as pc

from hetero_bench.data.own.formats.table import NUMBER, Column, blank

BOOLEANS = {"true": True, "yes": True, "false": False, "no": False}
MASK_WORDS = BOOLEANS | {"1": True, "1.0": True, "0": False, "0.0": False, "": False}
NO_VALUE = ("na", "n/a", "#n/a", "<na>", "nan", "null", "none")  # among numbers or booleans
FEW_VALUES, MOST_SPELLINGS = 10, 10_000


def count_categories(column: Column) -> dict[str, int]:
    """Each has its commonest spelling, and the largest comes first. Case counts only under dataset.categories."""
    counted = column.cells.filter(~blank(column.cells)).value_counts()
    order = pc.sort_indices(counted, [("counts", "descending"), ("values", "ascending")])
    spellings, sizes = (part.to_pylist() for part in counted.take(order[:MOST_SPELLINGS]).flatten())
    names, merged = dict[float | str, str](), Counter[str]()
    for (text, value), size in zip(values_of(spellings).items(), sizes, strict=True):
        meaning = loosely(value) if isinstance(value, str) and column.role != "categories" else value
        merged[names.setdefault(meaning, text)] += size
    return dict(merged.most_common())


def places_among(column: Column, names: list[str]) -> np.ndarray:
    """An unknown text gets -1. 1.0 is 1 and Cash is cash; and if all names are such words, true is 1."""
    are_booleans = all(name.casefold() in MASK_WORDS or name.casefold() in NO_VALUE for name in names)

    def value(text: str) -> float | str:
        if NUMBER.fullmatch(text):
            return float(text.replace(",", "."))
        return float(BOOLEANS[text.casefold()]) if are_booleans and text.casefold() in BOOLEANS else loosely(text)

    exactly = {name: place for place, name in enumerate(names)}
    by_value = {value(name): place for place, name in enumerate(names)}
    spellings, codes = column.encoded()
    return np.array([exactly.get(text, by_value.get(value(text), -1)) for text in spellings], dtype=int)[codes]


def values_of(spellings: list[str]) -> dict[str, float | str]:
    """Return what each text stands for: 1.0 is 1 among numbers, and TRUE is true among booleans."""
    if all(NUMBER.fullmatch(text) for text in spellings):
        numbers: dict[str, float | str] = {text: float(text.replace(",", ".")) for text in spellings}
        digits = {re.split("[.,]", text)[0] if float(value).is_integer() else value for text, value in numbers.items()}
        if len(digits) == len(set(numbers.values())):
            return numbers  # else 007 and 7, which are codes
    if {text.casefold() for text in spellings} <= BOOLEANS.keys():
        return {text: text.casefold() for text in spellings}
    return {text: text for text in spellings}


def loosely(text: str) -> str:
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFKC", text).casefold()).rstrip(".,;:!") or text
