"""Render a page as one HTML file that needs no other, and runs no script."""

import base64
from html import escape
from pathlib import Path

from hetero_bench.reports.pages.charts import Chart
from hetero_bench.reports.pages.markdown import link_to
from hetero_bench.reports.pages.page import Block, Bullets, Command, Entry, Heading, Page, Tabular

ROOMY_COLUMNS = 8  # with more, a standard deviation goes beneath its mean, so that the page does not scroll sideways
STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1a1a1a; background: #fff; margin: 2rem 1.5rem;
       overflow-wrap: break-word }
p, ul, pre, figcaption { max-width: 68rem }
h2 { margin-top: 2.2rem }
figure { margin: 1.5rem 0; overflow-x: auto }
figcaption { color: #444; margin: .4rem 0 }
img { max-width: min(100%, 68rem) }
table { border-collapse: collapse; border-block: 2px solid; font-variant-numeric: tabular-nums; font-size: .93em }
th, td { padding: .3rem .55rem; text-align: right; vertical-align: top }
.wide { font-size: .85em }
.wide th, .wide td { padding-inline: .35rem }
.label { text-align: left }
tbody { border-top: 1px solid }
tbody tr:nth-child(even) { background: #f6f6f6 }
small { display: block; color: #555 }
a { color: #005a8c; text-decoration: none }
pre { background: #f3f3f3; padding: .7rem; white-space: pre-wrap }
"""


def render(page: Page, folder: Path) -> str:
    body = "\n".join(_block(block, folder) for block in page.blocks)
    return (
        '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{escape(page.title)}</title>\n<style>{STYLE}</style>\n</head>\n"
        f"<body>\n<h1>{escape(page.title)}</h1>\n{body}\n</body>\n</html>\n"
    )


def _block(block: Block, folder: Path) -> str:
    match block:
        case Heading(text):
            return f"<h2>{escape(text)}</h2>"
        case Command(text):
            return f"<pre>{escape(text)}</pre>"
        case Bullets(items):
            return "<ul>" + "".join(f"<li>{escape(item)}</li>" for item in items) + "</ul>" if items else ""
        case Chart(caption=caption):
            image = f'<img src="data:image/png;base64,{base64.b64encode(block.png).decode()}" alt="{escape(caption)}">'
            return f"<figure>{image}<figcaption>{escape(caption)}</figcaption></figure>"
        case Tabular():
            return f"<figure><figcaption>{escape(block.caption)}</figcaption>{_table(block, folder)}</figure>"
    return f"<p>{escape(block)}</p>"


def _table(table: Tabular, folder: Path) -> str:
    is_wide = len(table.header) > ROOMY_COLUMNS

    def row(tag: str, entries: list[Entry]) -> str:
        kinds = (' class="label"' if index < table.labels else "" for index in range(len(entries)))
        texts = (_entry(entry, folder, is_wide) for entry in entries)
        cells = (f"<{tag}{kind}>{text}</{tag}>" for kind, text in zip(kinds, texts, strict=True))
        return f"<tr>{''.join(cells)}</tr>\n"

    bodies = (f"<tbody>{''.join(row('td', entries) for entries in section)}</tbody>" for section in table.sections)
    opening = '<table class="wide">' if is_wide else "<table>"
    return f"{opening}<thead>{row('th', list(map(Entry, table.header)))}</thead>{''.join(bodies)}</table>"


def _entry(entry: Entry, folder: Path, is_wide: bool) -> str:
    text = escape(entry.text).replace(" ± ", "<br>±&nbsp;" if is_wide else " ±&nbsp;")
    if entry.bold:
        text = f"<b>{text}</b>"
    if entry.underlined:
        text = f"<u>{text}</u>"
    if entry.link:
        text = f'<a href="{link_to(entry.link, folder)}">{text}</a>'
    return text + entry.marks + "".join(f"<small>{escape(line)}</small>" for line in entry.details)
