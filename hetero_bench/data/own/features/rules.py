"""Choose how each column becomes features: as a number, a date, a vector, categories or words; or not at all."""

import re
from dataclasses import replace
from typing import Literal

import numpy as np

from hetero_bench.base.errors import UserError
from hetero_bench.data.own.cells.dates import NEVER
from hetero_bench.data.own.cells.numbers import read_vectors
from hetero_bench.data.own.features.encoding import Encoder, degrees, not_a_number
from hetero_bench.data.own.features.matrices import FEWEST_NODES, off_scale
from hetero_bench.data.own.formats.table import Column, words_of
from hetero_bench.data.own.layout.labels import values_of
from hetero_bench.data.own.preparation import Rule

MOST_CATEGORIES, FEW_CATEGORIES, FREE_TEXT_WORDS, WORD_BUCKETS = 1000, 10, 6, 512
MOSTLY = 0.8  # of a column's cells being numbers makes the others mistakes
# Whole numbers may be codes if they have this few values: in a run, as ages are, or scattered, as postcodes are.
CODES_IN_A_RUN, SCATTERED_CODES, NODES_PER_CODE = 40, 100, 5
# What databases hold for "unknown" or "never". It is a gap where it lies FAR times the others' range outside it.
NINES, FAR = np.array([sign * (10**digits - 1) for digits in range(3, 10) for sign in (1, -1)]), 5
ID_NAME = re.compile(r"(^|\s)(id|uid|uuid|key|index|idx|no|nr|row)$|^unnamed")


def degree_rules(encoder: Encoder) -> list[Rule]:
    """A degree gives its logarithm, standardised, and its power of two, one-hot. A directed graph has two."""
    rules = []
    for name in ("out-degree", "in-degree") if encoder.graph.directed else ("degree",):
        logarithms = np.log2(1 + degrees(encoder.graph, name))
        powers = list(map(str, np.unique(logarithms.astype(int))))
        mean, scale = float(logarithms.mean()), float(logarithms.std() or 1)
        rules.append(Rule(name, "degree", 1 + len(powers), mean=mean, scale=scale, categories=powers))
    return rules


def rule_for(encoder: Encoder, column: Column, categorical: bool) -> Rule | None:
    if column.role == "text":
        encoder.remark(f"Hashed into {WORD_BUCKETS} words each", column.name)
        return Rule(column.name, "text", WORD_BUCKETS)
    values, wrong = encoder.numbers(column)
    known = values[~np.isnan(values)]
    if not len(known) and not wrong.any():
        encoder.remark("Left out, as they are empty", column.name)
        return None
    if categorical or column.role == "categories":
        return _categories(encoder, column)
    if not wrong.any():
        return _number(encoder, column, values)
    if dates := encoder.dates(column):
        rule = _scaled(encoder, column, "date", dates.days, NEVER)
        if encoder.today is None:
            encoder.remark("Dates, taken as days and standardised", column.name)
        else:
            encoder.remark("Dates, taken as ages and standardised", column.name)
            rule = _as_age(rule, encoder.today)
        day_first = None if dates.order is None else dates.order == "day_first"
        return replace(rule, day_first=day_first, year_first=dates.order == "year_first")
    if (vectors := read_vectors(column)) is not None:
        return _vector(encoder, column, vectors)
    if are_measurements(known, wrong):
        raise not_a_number(column, int(wrong.argmax()))
    return _categories(encoder, column)


def _number(encoder: Encoder, column: Column, values: np.ndarray) -> Rule | None:
    """Zeros and ones stay as they are, and so stay sparse."""
    known = values[~np.isnan(values)]
    if np.isin(known, (0, 1)).all():
        encoder.remark("Kept as zeros and ones", column.name)
        return Rule(column.name, "number", fill=[known.mean()], high=1)
    may_be_id = column.role != "keep" and not (known % 1).any() and len(np.unique(known)) == len(values)
    if may_be_id and (counts_rows(known) or ID_NAME.search(words_of(column.name))):
        encoder.choice("Left out, as they look like identifiers (dataset.keep takes them)", column.name)
        return None
    encoder.remark("Standardised", column.name)
    rule = _scaled(encoder, column, "number", values, NINES[[nines in known for nines in NINES]])
    if column.role or (known % 1).any() or np.mean(known == 0) > 0.5:  # a count is mostly 0, as that of a word is
        return rule
    codes = np.setdiff1d(known, rule.stand_ins)
    most = SCATTERED_CODES if np.ptp(codes) > 10 * len(codes) else CODES_IN_A_RUN
    if len(known) < FEWEST_NODES or not 2 < len(codes) <= min(most, len(known) / NODES_PER_CODE):
        return rule
    encoder.choice("Codes, so one-hot too (dataset.keep leaves them numbers)", f"{column.name} ({len(codes)})")
    return replace(rule, width=1 + len(codes), categories=[str(int(code)) for code in codes])


def _scaled(
    encoder: Encoder, column: Column, kind: Literal["number", "date"], values: np.ndarray, suspects: np.ndarray
) -> Rule:
    usual, stand_ins = values[~np.isnan(values) & ~np.isin(np.floor(values), suspects)], suspects[:0]
    if len(usual) and np.ptp(usual) and not column.role:
        reach = FAR * np.ptp(usual)
        stand_ins = suspects[(suspects < usual.min() - reach) | (suspects > usual.max() + reach)]
    if (is_stand_in := np.isin(np.floor(values), stand_ins)).any():
        example = column.text(int(is_stand_in.argmax()))
        encoder.choice("Stand-ins taken as gaps (dataset.keep takes them as values)", f"{column.name} ({example})")
    is_gap = np.isnan(values) | is_stand_in
    known = values[~is_gap]
    filled = np.where(is_gap, known.mean(), values)
    scale = float(filled.std() if np.ptp(filled) else 0)
    rule = Rule(column.name, kind, 1, [known.mean()], float(filled.mean()), scale, known.min(), known.max())
    return replace(rule, stand_ins=stand_ins.astype(float).tolist())


def are_measurements(known: np.ndarray, wrong: np.ndarray) -> bool:
    """A few words among measurements are mistakes, and among codes they are codes."""
    is_measure = len(np.unique(known)) > FEW_CATEGORIES or (known % 1).any()
    return bool(is_measure and len(known) >= MOSTLY * (len(known) + wrong.sum()))


def counts_rows(values: np.ndarray) -> bool:
    return values.min() in (0, 1) and np.ptp(values) == len(values) - 1 and len(np.unique(values)) == len(values)


def _as_age(rule: Rule, today: float) -> Rule:
    """The rule's stand-ins stay dates."""
    mean = float(today - rule.fill[0])
    return replace(rule, kind="age", fill=[mean], mean=mean, low=today - rule.high, high=today - rule.low)


def _vector(encoder: Encoder, column: Column, vectors: np.ndarray) -> Rule:
    fill = np.nanmean(vectors, axis=0)
    rule = Rule(column.name, "vector", len(fill), fill.tolist(), low=np.nanmin(vectors), high=np.nanmax(vectors))
    filled = np.where(np.isnan(vectors), fill, vectors)
    is_off = off_scale(filled) & ~np.isin(filled, (0, 1)).all(axis=0)
    if not (is_off.any() and encoder.settings.scale):
        encoder.remark("Vectors, kept as they are", f"{column.name} ({len(fill):,})")
        return rule
    encoder.choice("Vectors, standardised (dataset.scale=false leaves them)", f"{column.name} ({len(fill):,})")
    scale = np.where(is_off & (np.ptp(filled, axis=0) > 0), filled.std(axis=0), 1)
    return replace(rule, mean=np.where(is_off, fill, 0).tolist(), scale=scale.tolist())


def _categories(encoder: Encoder, column: Column) -> Rule | None:
    spellings, codes = column.encoded()
    values = values_of([text for text in spellings if text])
    names = {value: text for text, value in values.items()}
    filled = sum(size for text, size in zip(spellings, np.bincount(codes), strict=True) if text)
    is_guess = not column.role
    if is_guess and np.mean([len(text.split()) for text in values]) >= FREE_TEXT_WORDS:
        encoder.choice("Left out, as they look like free text (dataset.text takes that as words)", column.name)
        encoder.free_text.append(column.name)
    elif is_guess and (len(names) > max(filled / 2, FEW_CATEGORIES) or len(names) == filled > 2):
        encoder.choice("Left out, as they seldom repeat (dataset.keep or dataset.text takes them)", column.name)
    elif len(names) > MOST_CATEGORIES and not is_guess:
        raise UserError(f"'{column.name}' has over {MOST_CATEGORIES:,} categories. Group them, or use dataset.text.")
    elif len(names) > MOST_CATEGORIES:
        encoder.remark(f"Left out, as they have over {MOST_CATEGORIES:,} categories", column.name)
    else:
        encoder.remark("One-hot", f"{column.name} ({len(names)})")
        return Rule(column.name, "category", len(names), categories=[names[value] for value in sorted(names)])
    return None
