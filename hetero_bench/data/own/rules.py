"""Choosing how each column becomes features: as a number, a date, a vector, categories or words; or not at all."""

import re
from typing import Literal

import numpy as np

from hetero_bench.data.own.encoding import Encoder, not_a_number
from hetero_bench.data.own.labels import values_of
from hetero_bench.data.own.numbers import read_vectors
from hetero_bench.data.own.preparation import Rule
from hetero_bench.data.own.table import Column, folded

MOST_CATEGORIES, FEW_CATEGORIES, FREE_TEXT_WORDS, WORD_BUCKETS = 1000, 10, 6, 512
MOSTLY = 0.8  # of a column's cells being numbers makes the others mistakes
ID_NAME = re.compile(r"(^|\s)(id|uid|uuid|key|index|idx|no|nr|row)$|^unnamed")


def choose_rules(encoder: Encoder, categorical: bool) -> tuple[list[Rule], list[Column]]:
    """And the column of each."""
    chosen = {column: rule for column in encoder.columns if (rule := _rule_for(encoder, column, categorical))}
    return list(chosen.values()), list(chosen)


def degree_rules(encoder: Encoder) -> list[Rule]:
    """The logarithm of the degree, standardised, and its power of two, one-hot. A directed graph has two degrees."""
    rules = []
    for name in ("out-degree", "in-degree") if encoder.graph.directed else ("degree",):
        logarithms = encoder.log_degrees(name)
        powers = list(map(str, np.unique(logarithms.astype(int))))
        mean, scale = logarithms.mean(), logarithms.std() or 1
        rules.append(Rule(name, "degree", 1 + len(powers), mean=mean, scale=scale, categories=powers))
    return rules


def _rule_for(encoder: Encoder, column: Column, categorical: bool) -> Rule | None:
    if column.role == "text":
        encoder.remark(f"Hashed into {WORD_BUCKETS} words each", column.name)
        return Rule(column.name, "text", WORD_BUCKETS)
    values, wrong = encoder.numbers(column)
    known = values[~np.isnan(values)]
    if not len(known) and not wrong.any():
        encoder.remark("Left out, as they are empty", column.name)
        return None
    if categorical:
        return _categories(encoder, column)
    if not wrong.any():
        return _number(encoder, column, values)
    if dates := encoder.dates(column):
        encoder.remark("Dates, taken as days and standardised", column.name)
        return _scaled(column, "date", dates.days, dates.day_first)
    if (vectors := read_vectors(column)) is not None:
        encoder.remark("Vectors, kept as they are", f"{column.name} ({vectors.shape[1]:,})")
        fill = np.nanmean(vectors, axis=0).tolist()
        return Rule(column.name, "vector", vectors.shape[1], fill, low=np.nanmin(vectors), high=np.nanmax(vectors))
    is_measure = len(np.unique(known)) > FEW_CATEGORIES or (known % 1).any()
    if is_measure and len(known) >= MOSTLY * (len(known) + wrong.sum()):
        raise not_a_number(column, int(wrong.argmax()))
    return _categories(encoder, column)


def _number(encoder: Encoder, column: Column, values: np.ndarray) -> Rule | None:
    """Zeros and ones stay as they are, and so stay sparse."""
    known = values[~np.isnan(values)]
    if np.isin(known, (0, 1)).all():
        encoder.remark("Kept as zeros and ones", column.name)
        return Rule(column.name, "number", fill=[known.mean()], high=1)
    if column.role != "kept" and not (known % 1).any() and len(np.unique(known)) == len(values):
        counts_rows = np.ptp(known) == len(values) - 1 and known.min() in (0, 1)
        if counts_rows or ID_NAME.search(folded(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column.name))):
            encoder.remark("Left out, as they look like identifiers", column.name)
            return None
    encoder.remark("Standardised", column.name)
    return _scaled(column, "number", values)


def _scaled(column: Column, kind: Literal["number", "date"], values: np.ndarray, day_first: bool | None = None) -> Rule:
    known = values[~np.isnan(values)]
    filled = np.where(np.isnan(values), known.mean(), values)
    scale = filled.std() if np.ptp(filled) else 0
    return Rule(column.name, kind, 1, [known.mean()], filled.mean(), scale, known.min(), known.max(), [], day_first)


def _categories(encoder: Encoder, column: Column) -> Rule | None:
    spellings, codes = column.encoded()
    values = values_of([text for text in spellings if text])
    names = {value: text for text, value in values.items()}
    filled = sum(size for text, size in zip(spellings, np.bincount(codes), strict=True) if text)
    is_guess = column.role != "kept"
    if is_guess and np.mean([len(text.split()) for text in values]) >= FREE_TEXT_WORDS:
        encoder.remark("Left out, as they look like free text (dataset.text takes that as words)", column.name)
        encoder.free_text.append(column.name)
    elif is_guess and (len(names) > max(filled / 2, FEW_CATEGORIES) or len(names) == filled > 2):
        encoder.remark("Left out, as they look like identifiers or free text", column.name)
    elif len(names) > MOST_CATEGORIES:
        encoder.remark(f"Left out, as they have over {MOST_CATEGORIES:,} categories", column.name)
    else:
        encoder.remark("One-hot", f"{column.name} ({len(names)})")
        return Rule(column.name, "category", len(names), categories=[names[value] for value in sorted(names)])
    return None
