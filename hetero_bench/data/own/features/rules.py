"""Choose how each of the nodes' columns becomes features, if it does."""

from dataclasses import replace

import numpy as np

from hetero_bench.base.errors import UserError
from hetero_bench.data.own.cells.categories import FEW_VALUES, count_categories, values_of
from hetero_bench.data.own.cells.reading import Reading
from hetero_bench.data.own.cells.times import NEVER
from hetero_bench.data.own.features.encoding import Encoder, degrees
from hetero_bench.data.own.features.matrices import FEWEST_NODES, off_scale
from hetero_bench.data.own.formats.table import Column
from hetero_bench.data.own.preparation import FREE_TEXT, LEFT_OUT, SELDOM_REPEATS, Rule

MOST_CATEGORIES, FREE_TEXT_WORDS, WORD_BUCKETS = 1000, 6, 512
# Whole numbers may be codes if they have this few values: in a run, as ages are, or scattered, as postcodes are.
CODES_IN_A_RUN, SCATTERED_CODES, NODES_PER_CODE = 40, 100, 5
# What databases hold for "unknown" or "never". It is a gap where it lies FAR times the others' range outside it.
NINES, FAR = np.array([sign * (10**digits - 1) for digits in range(3, 10) for sign in (1, -1)]), 5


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
        return Rule(column.name, "text", WORD_BUCKETS)
    reading = encoder.reader.read(column, "text" if categorical else "")
    if reading.kind == "vector":
        return _vector(column, reading.values, encoder.reader.settings.scale)
    if reading.kind == "date":
        return _date(column, reading, encoder.today)
    if reading.kind == "number":
        return _number(column, reading)
    categories = count_categories(column) if reading.kind == "text" else {}
    if reason := _reason_to_leave_out(column, categories):
        encoder.reader.tell(column, reason, reading)
        return None
    values = values_of(list(categories))
    return Rule(column.name, "category", len(values), categories=sorted(values, key=values.__getitem__))


def _reason_to_leave_out(column: Column, categories: dict[str, int]) -> str | None:
    count, filled = len(categories), sum(categories.values())
    if not count:
        return f"{LEFT_OUT}: empty"
    if column.role and count > MOST_CATEGORIES:
        raise UserError(f"'{column.name}' has over {MOST_CATEGORIES:,} categories. Group them, or use dataset.text.")
    if column.role:
        return None
    if np.mean([len(text.split()) for text in categories]) >= FREE_TEXT_WORDS:
        return FREE_TEXT
    return SELDOM_REPEATS if count > min(MOST_CATEGORIES, max(filled / 2, FEW_VALUES)) or count == filled > 2 else None


def _number(column: Column, reading: Reading) -> Rule:
    """Zeros and ones stay as they are, and so stay sparse."""
    known = reading.values[~np.isnan(reading.values)]
    if np.isin(known, (0, 1)).all():
        return Rule(column.name, "number", fill=[known.mean()], high=1)
    rule = _scaled(column, reading, NINES[[nines in known for nines in NINES]])
    if column.role or (known % 1).any() or np.mean(known == 0) > 0.5:  # a count is mostly 0, as that of a word is
        return rule
    codes = np.setdiff1d(known, rule.stand_ins)
    most = SCATTERED_CODES if np.ptp(codes) > 10 * len(codes) else CODES_IN_A_RUN
    if len(known) < FEWEST_NODES or not 2 < len(codes) <= min(most, len(known) / NODES_PER_CODE):
        return rule
    return replace(rule, width=1 + len(codes), categories=[str(int(code)) for code in codes])


def _date(column: Column, reading: Reading, today: float | None) -> Rule:
    """A date is an age if there is a day to count from. Its stand-ins stay dates."""
    rule = _scaled(column, reading, NEVER)
    if today is None:
        return replace(rule, kind="date")
    mean = float(today - rule.fill[0])
    return replace(rule, kind="age", fill=[mean], mean=mean, low=today - rule.high, high=today - rule.low)


def _scaled(column: Column, reading: Reading, suspects: np.ndarray) -> Rule:
    values = reading.values
    usual, stand_ins = values[~np.isnan(values) & ~np.isin(np.floor(values), suspects)], suspects[:0]
    if len(usual) and np.ptp(usual) and not column.role:
        reach = FAR * np.ptp(usual)
        stand_ins = suspects[(suspects < usual.min() - reach) | (suspects > usual.max() + reach)]
    is_gap = np.isnan(values) | np.isin(np.floor(values), stand_ins)
    known = values[~is_gap]
    filled = np.where(is_gap, known.mean(), values)
    scale = float(filled.std() if np.ptp(filled) else 0)
    rule = Rule(column.name, "number", 1, [known.mean()], float(filled.mean()), scale, known.min(), known.max())
    return replace(rule, format=reading.format, stand_ins=stand_ins.astype(float).tolist())


def _vector(column: Column, vectors: np.ndarray, may_scale: bool) -> Rule:
    fill = np.nanmean(vectors, axis=0)
    rule = Rule(column.name, "vector", len(fill), fill.tolist(), low=np.nanmin(vectors), high=np.nanmax(vectors))
    filled = np.where(np.isnan(vectors), fill, vectors)
    is_off = off_scale(filled) & ~np.isin(filled, (0, 1)).all(axis=0)
    if not (is_off.any() and may_scale):
        return rule
    scale = np.where(is_off & (np.ptp(filled, axis=0) > 0), filled.std(axis=0), 1)
    return replace(rule, mean=np.where(is_off, fill, 0).tolist(), scale=scale.tolist())
