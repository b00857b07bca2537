import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hetero_bench.base.files import atomically

if TYPE_CHECKING:
    import pandas as pd

# Text that only looks like an escaped formula is escaped too, so that `from_text` can tell the two apart.
FORMULA, NUMBER = re.compile(r"'*(\s*[=+\-@]|[\t\r])"), re.compile(r"[+-]?\d+(\.\d+)?")


def write_csv(path: Path, frame: "pd.DataFrame") -> None:
    frame = frame.rename(columns=as_text)
    texts = [*frame.columns]
    for column, kind in enumerate(frame.dtypes):
        if kind.kind == "O":
            frame.isetitem(column, cells := [as_text(value) for value in frame.iloc[:, column]])
            texts += cells
    ending = "\r\n" if any("\r" in str(text) for text in texts) else "\n"  # or it goes unquoted, and starts a row
    with atomically(path) as scratch:
        frame.to_csv(scratch, index=False, compression=None, lineterminator=ending)


def as_text(value: Any) -> Any:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe leads it."""
    return f"'{value}" if isinstance(value, str) and FORMULA.match(value) and not NUMBER.fullmatch(value) else value


def from_text(cell: Any) -> Any:
    return cell[1:] if isinstance(cell, str) and as_text(cell[1:]) == cell else cell
