"""Keeping each study's page, and gathering all of them into one."""

from pathlib import Path

from hetero_bench.base.errors import UserError
from hetero_bench.base.files import write_text
from hetero_bench.records.formats import Record, read_json, write_json
from hetero_bench.reports.pages import markdown
from hetero_bench.reports.pages.page import Entry, Page, Row, Tabular
from hetero_bench.reports.pages.publishing import publish

REPORT, SUMMARY, DIGEST = "report", "study.json", "studies.md"
INTRODUCTION = (
    "`hetero-bench report` wrote this page from the studies that were run. Scores are test scores in percent, as the "
    "mean ± the standard deviation. Each section gives its command, and what its budget cut: a claim that did not hold "
    "under a cut budget may hold under the full one.\n"
)


def keep_page(page: Page, folder: Path, summary: Record) -> None:
    """The files of an earlier page that this one lacks are removed, since they would pass for its own."""
    try:
        earlier = set(read_json(folder / SUMMARY)["files"])
    except (UserError, KeyError):
        earlier = set()
    files = publish(page, folder, folder.name)
    section = markdown.render(page, None, level=2, images=f"{folder.name}/")
    write_json(folder / SUMMARY, summary | {"title": page.title, "files": files, "markdown": section})
    for path in folder.iterdir():
        if path.name in earlier - set(files):
            path.unlink()


def write_digest(report: Path, skipped: list[str]) -> Path | None:
    sections: list[str] = []
    rows: list[Row] = []
    for path in sorted(report.glob(f"*/{SUMMARY}")):
        try:
            summary = read_json(path)
            claim_rows: list[Row] = [
                [path.parent.name, summary["budget"], says, Entry(verdict, bold=verdict == "did not hold")]
                for says, verdict in summary["claims"]
            ]
            sections.append(summary["markdown"])
            rows += claim_rows
        except (UserError, KeyError, TypeError, ValueError):
            skipped.append(f"{path} is damaged. Run its study again, which trains nothing twice.")
    if not sections:
        return None
    claims = Tabular("claims", "The claims at a glance:", ["Study", "Budget", "Claim", "Verdict"], rows, labels=4)
    title, _, table = markdown.render(Page("Reproduced results", [claims] if rows else []), None).partition("\n")
    write_text(report / DIGEST, "\n".join([f"{title}\n", INTRODUCTION + table, *sections]))
    return report / DIGEST
