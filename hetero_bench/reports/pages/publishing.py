from pathlib import Path

from hetero_bench.base.files import write_bytes, write_text
from hetero_bench.records.spreadsheet import write_csv
from hetero_bench.reports.pages import html, latex, markdown
from hetero_bench.reports.pages.charts import Chart
from hetero_bench.reports.pages.page import Page, Tabular


def publish(page: Page, folder: Path, stem: str, label: str = "") -> list[str]:
    """Write the page as `<stem>.md`, `.tex` and `.html`, its charts as PNG and PDF, and all numbers as CSV.

    `label` begins the LaTeX label of each bare table, so that one paper can hold the tables of several pages.
    """
    texts = {"md": markdown.render(page, folder), "tex": latex.render(page), "html": html.render(page, folder)}
    written = [f"{stem}.{suffix}" for suffix in texts]
    for name, text in zip(written, texts.values(), strict=True):
        write_text(folder / name, text)
    for block in page.blocks:
        if isinstance(block, Tabular | Chart) and block.numbers is not None:
            write_csv(folder / f"{block.name}.csv", block.numbers)
            written.append(f"{block.name}.csv")
        if isinstance(block, Tabular) and block.bare and block.bare != stem:
            write_text(folder / f"{block.bare}.tex", latex.render_bare(block, label + block.bare))
            written.append(f"{block.bare}.tex")
        if isinstance(block, Chart):
            for name, content in {f"{block.name}.png": block.png, f"{block.name}.pdf": block.pdf}.items():
                write_bytes(folder / name, content)
                written.append(name)
    return written
