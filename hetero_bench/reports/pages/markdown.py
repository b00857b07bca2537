import os
import re
from pathlib import Path
from urllib.parse import quote

from hetero_bench.reports.pages.charts import Chart
from hetero_bench.reports.pages.page import Block, Bullets, Command, Entry, Heading, Page, Tabular

# An underscore inside a word is no emphasis, and most names have one.
MARKUP = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])")


def render(page: Page, folder: Path) -> str:
    parts = [f"# {escape(page.title)}", *(_block(block, folder) for block in page.blocks)]
    return "\n\n".join(filter(None, parts)) + "\n"


def escape(text: str) -> str:
    text = MARKUP.sub(r"\\\g<0>", " ".join(text.split()))
    return text.replace("&", "&amp;").replace("<", "&lt;")


def fenced(*lines: str) -> str:
    commands = "\n".join(lines)
    fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", commands)))
    return f"{fence}sh\n{commands}\n{fence}"


def link_to(target: Path, folder: Path) -> str:
    return quote(Path(os.path.relpath(target, folder)).as_posix())


def _block(block: Block, folder: Path) -> str:
    match block:
        case Heading(text):
            return f"## {escape(text)}"
        case Command(text):
            return fenced(text)
        case Bullets(items):
            return "\n".join(f"- {escape(item)}" for item in items)
        case Chart():
            return f"![{escape(block.name)}]({block.name}.png)\n\n{escape(block.caption)}"
        case Tabular():
            rule = ["---"] * block.labels + ["--:"] * (len(block.header) - block.labels)
            rows = [[_entry(entry, folder) for entry in row] for section in block.sections for row in section]
            lines = (f"| {' | '.join(row)} |" for row in [list(map(escape, block.header)), rule, *rows])
            return f"{escape(block.caption)}\n\n" + "\n".join(lines)
    return escape(block)


def _entry(entry: Entry, folder: Path) -> str:
    text = f"**{escape(entry.text)}**" if entry.bold else escape(entry.text)
    if entry.underlined:
        text = f"<ins>{text}</ins>"
    if entry.link:
        text = f"[{text}]({link_to(entry.link, folder)})"
    return text + entry.marks + "".join(f"<br><sub>{escape(line)}</sub>" for line in entry.details)
