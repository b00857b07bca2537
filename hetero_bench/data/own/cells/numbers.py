"""Read numbers with a decimal point or comma, their groups, their one unit and an accountant's signs; and vectors."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from babel.numbers import list_currencies

from hetero_bench.data.own.formats.table import all_match, matches, rewritten

POINT, COMMA = "en_US", "de_DE"
MARKS = {POINT: ".", COMMA: ","}
LARGEST = 1e38  # that float32 holds
GROUPING = " \u00a0\u202f'’"
DIGITS = {
    mark: rf"(?:\d+|[1-9]\d{{0,2}}(?:[{GROUPING}{other}]\d{{3}})+|[1-9]\d?(?:[{other}]\d\d)+[{other}]\d{{3}})"
    rf"(?:[{mark}]\d*)?(?:[eE][+-]?\d+)?"
    for mark, other in (".,", ",.")
}
CURRENCY = rf"\pL{{0,3}}\p{{Sc}}|(?:{'|'.join(sorted(list_currencies()))}|Rs|Rp|RM|kr)\.?"
AMOUNT = rf"^[-+−(<>~ ]*({CURRENCY})?[-+−( ]*({DIGITS['.']}|{DIGITS[',']})\p{{Zs}}?({CURRENCY}|[%kKM])?[-+),/ ]*$"
# A frame is a cell with 0 in place of its digits, such as $(0).
UNIT = r"(%|\pL*\p{Sc}\pL*|\pL+\.?)?"
POSITIVE, NEGATIVE = rf"^\+?{UNIT}\+?0{UNIT}$", rf"^{UNIT}(-{UNIT}0|\({UNIT}0{UNIT}\)|0{UNIT}-){UNIT}$"
BEFORE_PARTING = {"[−–]": "-", r"^(\D*)-(\D*)$": r"\10\2", r"^([^\pL\d]*)([.,]\d)": r"\10\2"}  # $- is $0
FRAMES = {r"(?i)(\PL)DR\.?$": r"\1-", r"(?i)(\PL)CR\.?$": r"\1", r"[\pZ\p{Cf}]": ""}
ITEM = r"([+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|nan)"
VECTOR = rf"^[\[({{]?\s*{ITEM}([\s,;]+{ITEM})*,?\s*[\])}}]?$"
FEWEST_SPACED = 5  # whole numbers in a vector without brackets or commas; fewer may be a phone number


def read_amounts(cells: pa.Array, marks: dict[str, str]) -> dict[str, np.ndarray]:
    """Return the values under each format's decimal mark, with NaN where a cell does not fit it."""
    encoded = cells.fill_null("").dictionary_encode()
    parts = pc.extract_regex(rewritten(encoded.dictionary, BEFORE_PARTING), r"^(?P<a>\D*)(?P<b>\d(?:.*\d)?)(?P<c>\D*)$")
    before, digits, after = parts.flatten()
    frames = rewritten(pc.binary_join_element_wise(before, after, "0"), FRAMES)
    signs = np.select([matches(frames, POSITIVE), matches(frames, NEGATIVE)], [1, -1], np.nan)
    units = rewritten(frames, {"[-+()0]": ""}).fill_null("0")
    # All cells need the commonest unit. Only a currency's sign may be left out of some.
    found = units.filter(pc.not_equal(units, "0")).value_counts().sort("descending", by="counts").field("values")
    has_one_sign = len(found) == 2 and all_match(found, r"^$|\p{Sc}") and "" in found.to_pylist()
    signs[~pc.is_in(units, found[: 2 if has_one_sign else 1]).to_numpy(False)] = np.nan
    if not matches(digits, r"\D").any():  # A12 is a code, but R12.50 is an amount
        signs[matches(before, r"\pL") & ~matches(units, f"^({CURRENCY})$")] = np.nan
    readings = {}
    for name, mark in marks.items():
        fitting = pc.if_else(matches(digits, f"^{DIGITS[mark]}$"), digits, None)
        values = rewritten(fitting, {rf"[^-\deE{mark}]": "", ",": "."}).cast(pa.float64()).to_numpy(False)
        readings[name] = (signs * values + 0)[encoded.indices.to_numpy()]  # + 0 makes 0 of -0
    return readings


def read_vectors(cells: pa.Array) -> np.ndarray | None:
    """Return (rows, width) with NaN in the gaps, if the other cells all hold equally many numbers."""
    filled = rewritten(cells.drop_null(), {r"^(array|tensor)\((.*\])[^\]]*$": r"\2"})
    if not all_match(filled, VECTOR):
        return None
    lists = pc.utf8_split_whitespace(pc.utf8_trim_whitespace(rewritten(filled, {r"[\[\](){},;]": " "})))
    widths = pc.list_value_length(lists).unique().to_pylist()
    if len(widths) > 1 or widths[0] < (2 if matches(filled, r"[\[({,;.]").any() else FEWEST_SPACED):
        return None
    return among_gaps(lists.flatten().cast(pa.float64()).to_numpy(), widths[0], cells.is_valid().to_numpy(False))


def among_gaps(numbers: np.ndarray, width: int, is_filled: np.ndarray) -> np.ndarray | None:
    """Make a row of each `width` numbers. Return None if a column is all gaps, or a number too large."""
    vectors = np.full((len(is_filled), width), np.nan)
    vectors[is_filled] = numbers.reshape(-1, width)
    return None if np.isnan(vectors).all(axis=0).any() or (np.abs(vectors) > LARGEST).any() else vectors
