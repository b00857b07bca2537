"""CSV, TSV and whitespace-separated text. Arrow parses it; this finds the delimiter and sets comments aside."""

import csv
import itertools
import re
from collections import Counter
from dataclasses import replace
from io import BytesIO
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from hetero_bench.base.errors import UserError, listing
from hetero_bench.data.own.table import Table, blank, tidy

DELIMITERS = "\t;,|"  # in a tie the earlier wins, so that decimal commas do not split
SAMPLE_LINES, SAMPLE_LETTERS, TITLE_ROWS = 200, 2_000_000, 20
# A quoted cell is matched too, only to be stepped over: a line inside it is no comment.
COMMENT = re.compile(r'(?<![^\t;,| \n])"[^"]*+(?:""[^"]*+)*+"|^[ \t]*(#.*)', re.MULTILINE)
PREAMBLE = re.compile(r"\A(?:(?:%.*|sep=.)\n)+")  # KONECT's comments, and Excel's hint


def read_delimited(path: Path, text: str, notes: list[str]) -> Table:
    text, comments, last_comment = _without_comments(PREAMBLE.sub(lambda found: "\n" * found[0].count("\n"), text))
    delimiter, width = _layout(path, text)
    if delimiter == " ":
        text = re.sub(" {2,}", " ", text.replace("\t", " ")).replace("\n ", "\n").replace(" \n", "\n").strip(" ")
    elif f'{delimiter} "' in text:  # a space before a quoted cell; one within such a cell is stepped over
        text = re.sub(rf'(?<![^\{delimiter}\n]) ?("[^"]*+(?:""[^"]*+)*+")', r"\1", text)
    if comments:
        rowlike = [
            line
            for line in comments
            if line[1:2].strip() and len(_split(line, delimiter)) == width and line != last_comment
        ]
        hint = f" If {listing(rowlike, 1)} is data, put its first cell in quotes." if rowlike else ""
        notes.append(f"{path.name}: skipped {len(comments):,} comment line(s) that start with #.{hint}")
    header = [name.strip() for name in _split(last_comment.lstrip("# \t"), delimiter)]
    cells, rows = _parse(path, text, delimiter, width)
    table = Table.of(path, cells, rows, delimiter=delimiter)
    return replace(table, comment=header if len(header) == len(table.cells) else None)


def _without_comments(text: str) -> tuple[str, list[str], str]:
    """Their lines stay, empty, so that rows keep their numbers. Also gives the last comment above the first row."""
    comments: list[str] = []
    if "#" not in text:
        return text, comments, ""

    def remove(found: re.Match[str]) -> str:
        if found[1] is None:
            return found[0]
        comments.append(found[1])
        return ""

    leading = re.match(r"(?:[ \t]*(#.*)?\n)*+", text)
    end = text.find("\n", text.rfind("#")) % (len(text) + 1)  # usually near the top, which spares the search the rest
    end = len(text) if '"' in text else end
    above = [line.strip() for line in leading[0].splitlines() if line.strip()] if leading else []
    return COMMENT.sub(remove, text[:end]) + text[end:], comments, above[-1] if above else ""


def _layout(path: Path, text: str) -> tuple[str, int]:
    """The delimiter under which most of the first lines have the same number of cells, and that number."""
    lines = [
        line
        for line in text.lstrip()[:SAMPLE_LETTERS].split("\n", 10 * SAMPLE_LINES)[: 10 * SAMPLE_LINES]
        if line.strip()
    ]
    if not lines:
        raise UserError(f"{path} has no rows. Export it again.")
    lines[0] = text[text.rfind("\n", 0, text.index(lines[0])) + 1 : text.index(lines[0])] + lines[0]
    fits = {}
    for delimiter in (*DELIMITERS, " "):
        own = [" ".join(line.split()) for line in lines] if delimiter == " " else lines
        try:
            widths = [
                len(row)
                for row in itertools.islice(csv.reader(own, delimiter=delimiter, skipinitialspace=True), SAMPLE_LINES)
            ]
        except csv.Error:  # a cell of more than 128 kB, so it is not split here
            continue
        width, rows = max(Counter(w for w in widths if w > 1).items(), key=lambda pair: pair[::-1], default=(1, 0))
        fits[delimiter] = rows / len(widths), width
    spaces = fits.pop(" ", (0.0, 1))
    delimiter = max(fits, key=lambda own: fits[own][0], default=",")
    share, width = fits.get(delimiter, (0.0, 1))
    if spaces[0] > share and (spaces[0] == 1 or share < 0.3 or (delimiter == "\t" and spaces[1] == width)):
        return " ", spaces[1]
    return (delimiter, width) if share else (",", 1)


def _parse(path: Path, text: str, delimiter: str, width: int) -> tuple[list[pa.Array], np.ndarray]:
    odd: dict[int, list[str]] = {}  # rows of another width

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        odd[row.number] = _split(row.text, delimiter)
        return "error" if any(cell.strip() for cell in odd[row.number][width:]) and len(odd) > TITLE_ROWS else "skip"

    names = list(map(str, range(width)))
    try:
        parsed = arrow_csv.read_csv(
            BytesIO(text.encode() + b"\n"),
            arrow_csv.ReadOptions(
                column_names=names, use_threads=False, block_size=1 << 24
            ),  # threads lose row numbers
            arrow_csv.ParseOptions(
                delimiter=delimiter, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=set_aside
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), strings_can_be_null=False),
        )
    except pa.ArrowInvalid as error:
        raise (
            _ragged(path, *odd.popitem(), width) if odd else UserError(f"{path} has an unclosed quote. Close it.")
        ) from error
    rows = np.delete(np.arange(1, parsed.num_rows + len(odd) + 1), [number - 1 for number in odd])
    columns = [column.combine_chunks() for column in parsed.columns]
    if len(rows) and columns[-1][-1].as_py().endswith("\n"):  # the newline that was added above
        raise UserError(f"{path}, row {rows[-1]}: a quote opens and never closes. Close it, or remove it.")
    odd = {number: cells for number, cells in odd.items() if any(cell.strip() for cell in cells)}
    if not odd:
        return columns, rows

    first = rows[np.argmax(~blank(tidy(columns[-1])) | ~blank(tidy(columns[0])))] if len(rows) else 0
    for number, cells in odd.items():
        if number < first:  # a title, unless the caller knows better
            if any(cell.strip() for cell in cells[width:]):
                cells[:] = [delimiter.join(cells)]
        elif len(cells) < width or any(cell.strip() for cell in cells[width:]):
            raise _ragged(path, number, cells, width)
    mended = zip(*((cells + [""] * width)[:width] for cells in odd.values()), strict=True)
    order = np.argsort(rows := np.concatenate([rows, list(odd)]))
    return [pa.concat_arrays([c, pa.array(more)]).take(order) for c, more in zip(columns, mended, strict=True)], rows[
        order
    ]


def _split(line: str, delimiter: str) -> list[str]:
    try:
        return next(csv.reader([" ".join(line.split()) if delimiter == " " else line], delimiter=delimiter), [])
    except csv.Error:
        return [line]


def _ragged(path: Path, number: int, cells: list[str], width: int) -> UserError:
    return UserError(
        f"{path}, row {number}: {len(cells)} cell(s) where the other rows have {width} ({listing(cells, 4)}). "
        "Complete or remove the row, and put quotes around a cell that holds the delimiter."
    )
