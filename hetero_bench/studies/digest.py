"""Keep each study's page, and gather all of them into one that reads as plain text.

That one is written from each study's study.json and CSV files alone, so it needs none of their runs.
"""

from collections.abc import Sequence
from pathlib import Path
from textwrap import fill

import pandas as pd

from hetero_bench.base.errors import UserError
from hetero_bench.base.files import write_text
from hetero_bench.records.formats import Record, read_json, write_json
from hetero_bench.records.migrations.files import lacks_intervals
from hetero_bench.records.spreadsheet import from_text
from hetero_bench.reports.pages import markdown
from hetero_bench.reports.pages.charts import Chart
from hetero_bench.reports.pages.page import Page, Tabular, display_name, number, percent
from hetero_bench.reports.pages.publishing import publish

REPORT, SUMMARY, DIGEST, CLAIMS = "report", "study.json", "studies.md", "claims"
TITLE, WIDTH = "# Reproduced results", 120
INTRODUCTION = (
    "A claim that compares models or correlations has held, or not held, only if a 95% interval settles it. Otherwise "
    "it is undecided. A study whose budget was cut can refute nothing. Each study's name links to the evidence."
)


def keep_page(page: Page, folder: Path, summary: Record) -> None:
    """The files of an earlier page that this one lacks are removed, since they would pass for its own."""
    try:
        earlier = set(read_json(folder / SUMMARY)["files"])
    except (UserError, KeyError):
        earlier = set()
    files = publish(page, folder, folder.name, label=f"{folder.name}-")
    tables = [block for block in page.blocks if isinstance(block, Tabular) and block.numbers is not None]
    captions = {
        "tables": {table.name: table.plain_caption or table.caption for table in tables if table.name != CLAIMS},
        "figures": {block.name: block.caption for block in page.blocks if isinstance(block, Chart)},
    }
    write_json(folder / SUMMARY, summary | {"title": page.title, **captions, "files": files})
    for path in folder.iterdir():
        if path.name in earlier - set(files):
            path.unlink()


def write_digest(path: Path, skipped: list[str]) -> bool:
    if parts := digest(path.parent, skipped):
        write_text(path, "\n\n".join([TITLE, *parts]) + "\n")
    return bool(parts)


def digest(root: Path, skipped: list[str], leading: Sequence[str] = ()) -> list[str]:
    """Return its paragraphs. The `leading` studies are shown even if they were cut short, and before the verdicts."""
    verdicts, links, cut, unjudged = [], [], [], []
    sections: dict[str, list[str]] = {}
    for file in sorted(root.glob(f"*/{SUMMARY}")):
        folder = file.parent
        try:
            summary = read_json(file)
            if lacks_intervals(summary):
                unjudged.append(markdown.escape(folder.name))
                continue
            claims = _read(folder, CLAIMS) if (folder / f"{CLAIMS}.csv").exists() else pd.DataFrame()
            if summary["is_cut"]:
                cut.append(summary["command"])
            if folder.name in leading or not summary["is_cut"]:
                sections[folder.name] = _section(folder, summary, claims)
            study = f"[{folder.name}]"
            if len(claims):
                links.append(f"{study}: {folder.name}/{CLAIMS}.csv")
            verdicts += [[study, row["verdict"], markdown.escape(row["claim"])] for row in claims.to_dict("records")]
        except (UserError, OSError, KeyError, TypeError, ValueError, AttributeError):
            skipped.append(f"{folder} is damaged. Run its study again, which trains nothing twice.")
    parts = [part for name in leading for part in sections.pop(name, [])]
    if verdicts:
        table = _aligned([["Study", "Verdict", "Claim"], *verdicts], labels=3)
        parts += ["## Verdicts", _prose(INTRODUCTION), table, "\n".join(links)]
    if cut:
        parts += ["These studies were cut short. Each command writes that study's own page.", markdown.fenced(*cut)]
    if unjudged:
        parts.append(fill(f"Run these studies again to add them: {', '.join(unjudged)}.", WIDTH))
    return [*parts, *(part for section in sections.values() for part in section)]


def _section(folder: Path, summary: Record, claims: pd.DataFrame) -> list[str]:
    parts = [f"## {markdown.escape(summary['title'])}", markdown.fenced(summary["command"])]
    parts += map(_prose, summary["notes"])
    for name, caption in summary["tables"].items():
        if len(numbers := _read(folder, name)):
            parts += [_prose(caption), _aligned(_plain_rows(numbers))]
    for name, caption in summary["figures"].items():
        parts += [f"![{name}]({folder.name}/{name}.png)", _prose(caption)]
    judged = (f"{row['verdict'].capitalize()}: {row['claim']} {row['evidence']}" for row in claims.to_dict("records"))
    bullets = [fill(markdown.escape(text), WIDTH, initial_indent="- ", subsequent_indent="  ") for text in judged]
    return [*parts, "\n".join(bullets)] if bullets else parts


def _read(folder: Path, name: str) -> pd.DataFrame:
    texts = dict.fromkeys(("model", "over", "dataset", "claim", "evidence"), str)
    frame = pd.read_csv(folder / f"{name}.csv", dtype=texts, keep_default_na=False, na_values=[""])
    return frame.rename(columns=from_text).map(from_text)


def _plain_rows(numbers: pd.DataFrame) -> list[list[str]]:
    records = numbers.to_dict("records")
    if "published" not in numbers or "dataset" not in numbers:
        return [list(map(_plain, row)) for row in [numbers, *map(dict.values, records)]]
    lines: dict[tuple[str, bool], dict[str, str]] = {}
    for record in records:
        row, ours, theirs = _shown(record)
        lines.setdefault((row, False), {})[record["dataset"]] = ours
        if pd.notna(record["published"]):
            lines.setdefault((row, True), {})[record["dataset"]] = theirs
    columns = list(numbers.dataset.unique())
    rows = [["", *(markdown.escape(display_name(column)) for column in columns)]]
    for (row, is_published), entries in lines.items():
        name = "… published" if is_published else markdown.escape(row)
        rows.append([name, *(entries.get(column, "–") for column in columns)])
    return rows


def _plain(value: object) -> str:
    return f"{round(value, 3):zg}" if isinstance(value, float) and pd.notna(value) else markdown.escape(number(value))


def _shown(record: dict) -> tuple[str, str, str]:
    published = record["published"]
    if "gain" in record:
        row = f"{display_name(record['model'])} over {display_name(record['over'])}"
        mark = "" if record["verdict"] in ("better", "worse") else "?"
        return row, f"{record['gain']:+z.1%}{mark}", f"{published:+z.1%}"
    if "quantity" in record:
        digits = 0 if record["ours"] % 1 == 0 else 3
        return record["quantity"], number(record["ours"], digits), f"{published:g}"
    ours = "not run" if pd.isna(record["mean"]) else percent(record["mean"], record["std"]).replace(" ", "")
    return display_name(record["model"]), ours, percent(published)


def _aligned(rows: list[list[str]], labels: int = 1) -> str:
    """Write a Markdown table whose columns line up. A last column of words is left ragged."""
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    if labels == len(widths):
        widths[-1] = 3
    rule = ["-" * width if index < labels else "-" * (width - 1) + ":" for index, width in enumerate(widths)]
    lines = []
    for row in [rows[0], rule, *rows[1:]]:
        cells = (text.ljust(widths[i]) if i < labels else text.rjust(widths[i]) for i, text in enumerate(row))
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def _prose(text: str) -> str:
    return fill(markdown.escape(text), WIDTH, break_on_hyphens=False, break_long_words=False)
