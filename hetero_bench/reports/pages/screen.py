from collections.abc import Iterable, Iterator
from textwrap import indent

from rich import box
from rich.table import Table
from rich.text import Text

from hetero_bench.base.terminal import console, printable
from hetero_bench.reports.pages.page import Block, Bullets, Command, Entry, Heading, Tabular

LOG_WIDTH, LABEL_WIDTH, PADDING = 160, 48, 3


def show(blocks: Iterable[Block]) -> None:
    out = console()
    out.soft_wrap = False
    if not out.is_terminal:
        out.width = LOG_WIDTH
    for block in blocks:
        match block:
            case Heading(text):
                out.print(Text(f"\n{text}", style="bold"))
            case Command(text):
                out.print(indent(text, "  "), soft_wrap=True)
            case Bullets(items):
                for item in items:
                    out.print(f"- {item}", soft_wrap=True)
            case Tabular():
                out.print(f"\n{block.caption}", soft_wrap=True)
                for columns in _fitting(block, out.width):
                    out.print(_grid(block, columns, out.is_terminal), crop=False)
            case str():
                out.print(block, soft_wrap=True)


def _fitting(table: Tabular, width: int) -> Iterator[list[int]]:
    """Yield groups of columns that fit side by side, each after the labels, so that no number is cut or folded."""
    rows = [list(map(Entry, table.header)), *(row for section in table.sections for row in section)]
    widths = [
        min(LABEL_WIDTH, max(len(line) for entry in column for line in _text(entry, False).plain.split("\n"))) + PADDING
        for column in zip(*rows, strict=True)
    ]
    columns = list(range(table.labels))
    for column in range(table.labels, len(widths)):
        if len(columns) > table.labels and sum(widths[index] for index in [*columns, column]) > width:
            yield columns
            columns = columns[: table.labels]
        columns.append(column)
    yield columns


def _grid(table: Tabular, columns: list[int], styled: bool) -> Table:
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index in columns:
        grid.add_column(Text(table.header[index]), justify="left" if index < table.labels else "right", overflow="fold")
    for number, section in enumerate(table.sections):
        if number > 0:
            grid.add_row()
        for row in section:
            grid.add_row(*(_text(row[index], styled) for index in columns))
    return grid


def _text(entry: Entry, styled: bool) -> Text:
    """A log has no styles, so there bold is a pair of stars, and an underline a pair of underscores."""
    value, style = printable(entry.text), ""
    if entry.bold or entry.underlined:
        style, sign = ("bold", "*") if entry.bold else ("underline", "_")
        if not styled:
            value = f"{sign}{value}{sign}"
    text = Text.assemble((value, style), entry.marks, *((f"\n{line}", "dim") for line in entry.details))
    if entry.link:
        text.stylize(f"link {entry.link.absolute().as_uri()}", 0, len(value))
    return text
