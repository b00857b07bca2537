"""Read CSV, TSV and spaced text. CleverCSV finds the delimiter, Arrow parses, and this sets comments aside."""

import ast
import csv
import re
from collections import Counter
from dataclasses import replace
from itertools import islice
from pathlib import Path

import clevercsv
import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from hetero_bench.base.errors import UserError, listing
from hetero_bench.data.own.formats.content import EmptyError, parsing
from hetero_bench.data.own.formats.table import (
    TITLE_ROWS,
    Table,
    blank,
    by_key,
    texts,
    tidy,
    typed_values,
    without_nulls,
)
from hetero_bench.data.own.settings import Chosen, Settings

DELIMITERS = {"tab": "\t", "semicolon": ";", "comma": ",", "bar": "|", "space": " "}
SAMPLE_LINES, SAMPLE_LETTERS, MOST_COLUMNS = 200, 40_000, 100_000
QUOTED = r'"[^"]*+(?:""[^"]*+)*+"'
# A quoted cell is matched too, only to be stepped over: a line inside it is no comment.
COMMENT = re.compile(rf"(?<![^\t;,| \n]){QUOTED}|^[ \t]*(#.*)", re.MULTILINE)
# KONECT's comments, but no URL-encoded id; Excel's hint; and the first line of Pajek's partitions.
PREAMBLE = re.compile(r"\A(?:(?:%(?![0-9A-Fa-f]{2}).*|sep=.|\*[Vv]ertices +\d+ *|\*Partition.*)\n)+")
EDGE_ATTRIBUTES = re.compile(r"^(\S+[ \t,]\S+)[ \t,](\{(?:'.*)?\})$", re.MULTILINE)  # as NetworkX's edge lists end
NUMBERS = re.compile(r"[-+.\deE \t]+")
NUMPY_NUMBER = re.compile(r"np\.(?:float|int)\d+\(([^)]*)\)")


def read_delimited(path: Path, text: str, subject: str, settings: Settings, notes: list[str]) -> Table:
    if preamble := PREAMBLE.match(text):
        notes.append(f"{path.name}: skipped the opening line(s) {listing(preamble[0].splitlines(), 1)}.")
        text = "\n" * preamble[0].count("\n") + text[preamble.end() :]
    if subject == "edge" and EDGE_ATTRIBUTES.search(text[:SAMPLE_LETTERS]):
        return _with_attributes(read_delimited(path, EDGE_ATTRIBUTES.sub(r"\1", text), subject, settings, notes), text)
    text, comments, top_comment = _without_comments(text, keep_rows=settings.comments is False)
    delimiter = DELIMITERS[settings.delimiter] if settings.delimiter else _delimiter(path, text)
    if delimiter == " ":
        text = re.sub(" {2,}", " ", text.replace("\t", " ")).replace("\n ", "\n").replace(" \n", "\n").strip(" ")
    elif f'{delimiter} "' in text:  # a space before a quoted cell; one within such a cell is stepped over
        text = re.sub(rf"(?<![^\{delimiter}\n]) ?({QUOTED})", r"\1", text)
    width = _width(path, text, delimiter)
    table = _parse(path, text, delimiter, width, subject)
    rowlike = [row for line in comments if line[1:2].strip() and len(row := _split(line, delimiter)) == width]
    if comments:
        note = f"{path.name}: skipped {len(comments):,} comment line(s) that start with #."
        notes.append(Chosen(f"{note} If those like a row are data, set dataset.comments=false.") if rowlike else note)
    header = [name.strip() for name in _split(top_comment.lstrip("# \t"), delimiter)]
    return replace(table, comment=header if len(header) == len(table.cells) else None, hashed_rows=rowlike)


def _with_attributes(table: Table, text: str) -> Table:
    """Each key of the rows' dictionaries becomes a column. They are parsed as literals, and never run."""
    lines = text.split("\n")
    written = [found[2] if (found := EDGE_ATTRIBUTES.match(lines[row - 1])) else "{}" for row in table.rows]
    with parsing(table.path, "NetworkX edge list"):
        parsed = {each: ast.literal_eval(NUMPY_NUMBER.sub(r"\1", each)) for each in set(written)}
        columns = by_key([parsed[each] for each in written])
    if not columns:
        return table
    values = {2 + position: numbers for position, numbers in typed_values(columns.values()).items()}
    cells = [*table.cells, *map(texts, columns.values())]
    return replace(table, cells=cells, header=["source", "target", *columns], values=values)


def _without_comments(text: str, keep_rows: bool) -> tuple[str, list[str], str]:
    """Empty the comments' lines, so that rows keep their numbers. Also return the last one above the first row."""
    comments: list[str] = []
    if "#" not in text:
        return text, comments, ""
    leading = re.match(r"(?:[ \t]*(?:#.*)?(?:\n|\Z))*+", text)
    assert leading is not None
    keep_rows = keep_rows or leading.end() == len(text)

    def remove(found: re.Match[str]) -> str:
        if found[1] is None or (keep_rows and found[1][1:2].strip()):
            return found[0]
        comments.append(found[1])
        return ""

    end = text.find("\n", text.rfind("#"))  # usually near the top, which spares the search the rest
    if end < 0 or '"' in text:
        end = len(text)
    text = COMMENT.sub(remove, text[:end]) + text[end:]
    above = [line.strip() for line in leading[0].splitlines() if line.strip()]
    return text, comments, above[-1] if above and above[-1] in map(str.strip, comments) else ""


def _first_lines(path: Path, text: str) -> list[str]:
    lines = [found[0] for found in islice(re.finditer(r"(?m)^.*\S.*$", text), SAMPLE_LINES)]
    if not lines:
        raise EmptyError(f"{path} has no rows. Export it again.")
    return lines


def _delimiter(path: Path, text: str) -> str:
    lines = _first_lines(path, text)
    sample = "\n".join(lines)[:SAMPLE_LETTERS]
    if len({len(line.split()) for line in lines}) == 1 and "\t" in sample and all(map(NUMBERS.fullmatch, lines[1:])):
        return " " if " " in sample else "\t"  # KONECT mixes both in a row
    with parsing(path, "CSV"):
        dialect = clevercsv.Detector().detect(sample, delimiters=list(DELIMITERS.values()))
    if dialect is None:
        raise UserError(f"What separates the cells of {path}? Set dataset.delimiter to {listing(list(DELIMITERS))}.")
    return dialect.delimiter or ","  # there is none in a single column


def _width(path: Path, text: str, delimiter: str) -> int:
    with parsing(path, "CSV"):
        widths = Counter(len(row) for row in csv.reader(_first_lines(path, text), delimiter=delimiter))
    width = max(widths, key=lambda width: (width > 1, widths[width], width))
    if width > MOST_COLUMNS:
        raise UserError(
            f"{path} has {width:,} columns, and the limit is {MOST_COLUMNS:,}. "
            "For two rows of edges set dataset.layout=rows, and give features as .npy or .npz."
        )
    return width


def _ragged(path: Path, number: int, cells: list[str], width: int, subject: str) -> UserError:
    remedy = "Complete or remove the row, put quotes around a cell that holds the delimiter, or set dataset.delimiter."
    if subject == "edge":
        remedy += " If each row lists a node's neighbours, set dataset.layout=adjacency_list."
    cause = f"{len(cells)} cell(s) where the other rows have {width} ({listing(cells, 4)})"
    return UserError(f"{path}, row {number}: {cause}. {remedy}")


def _parse(path: Path, text: str, delimiter: str, width: int, subject: str) -> Table:
    odd: dict[int, str] = {}  # rows of another width

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        odd[row.number] = row.text
        return "error" if len(odd) > TITLE_ROWS and any(_split(row.text, delimiter)[width:]) else "skip"

    names = list(map(str, range(width)))
    # R quotes every word, and leaves a missing value as a bare NA.
    quotes_words = re.search(rf'[\n\{delimiter}]"\w+"[\n\{delimiter}]', text[text.find("\n") : SAMPLE_LETTERS])
    try:
        parsed = arrow_csv.read_csv(
            pa.BufferReader(f"{text}\n".encode()),
            arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 24),  # threads lose numbers
            arrow_csv.ParseOptions(
                delimiter=delimiter, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=set_aside
            ),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                strings_can_be_null=bool(quotes_words),
                quoted_strings_can_be_null=False,
                null_values=["NA"],
            ),
        )
    except pa.ArrowInvalid as error:
        if not odd:
            raise UserError(f"{path} has an unclosed quote. Close it.") from error
        number, line = odd.popitem()
        raise _ragged(path, number, _split(line, delimiter), width, subject) from error
    rows = np.delete(np.arange(1, parsed.num_rows + len(odd) + 1), [number - 1 for number in odd])
    columns = [without_nulls(column) for column in parsed.columns]
    if len(rows) and columns[-1][-1].as_py().endswith("\n"):  # the newline that was added above
        raise UserError(f"{path}, row {rows[-1]}: a quote opens and never closes. Close it, or remove it.")

    # Above the table, odd rows are titles or a short header. Within it, they may only end in empty cells.
    first = rows[np.argmax(~blank(tidy(columns[-1])) | ~blank(tidy(columns[0])))] if len(rows) and odd else 0
    mended, short_rows = {}, {}
    for number, line in odd.items():
        cells = _split(line, delimiter)
        is_too_long = any(cell.strip() for cell in cells[width:])
        if not any(cell.strip() for cell in cells):
            continue
        if number > first and (is_too_long or len(cells) < width):
            raise _ragged(path, number, cells, width, subject)
        if len(cells) == width - 1:
            short_rows[number] = line
        mended[number] = (([line] if is_too_long else cells) + [""] * width)[:width]
    if mended:
        rows = np.concatenate([rows, list(mended)])
        order = np.argsort(rows)
        more = map(pa.array, zip(*mended.values(), strict=True))
        columns = [pa.concat_arrays(pair).take(order) for pair in zip(columns, more, strict=True)]
        rows = rows[order]
    return Table.of(path, columns, rows, delimiter=delimiter, short_rows=short_rows)


def _split(line: str, delimiter: str) -> list[str]:
    try:
        return next(csv.reader([" ".join(line.split()) if delimiter == " " else line], delimiter=delimiter), [])
    except csv.Error:
        return [line]
