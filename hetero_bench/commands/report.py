"""`hetero-bench report`: the models × data sets table of all runs, and the page of all studies."""

from hetero_bench.analysis.comparison import columns_of
from hetero_bench.analysis.report import report_page
from hetero_bench.analysis.runs import read_runs
from hetero_bench.base.errors import UserError
from hetero_bench.commands.sync import require_output
from hetero_bench.pages import screen
from hetero_bench.pages.publishing import publish
from hetero_bench.running.job import Job
from hetero_bench.studies.digest import REPORT, write_digest
from hetero_bench.terminal import say, warn


def run(job: Job) -> None:
    output, skipped = require_output(job), list[str]()
    runs = read_runs(output, skipped)
    skipped += [f"{run.result.folder} has no finished replicate." for run in runs if not run.scored]
    digest = write_digest(output / REPORT, skipped)
    for reason in skipped:
        warn(f"Skipped a folder: {reason}")
    if columns := columns_of(runs):
        page = report_page(columns, output, [reason.replace(f"{output}/", "") for reason in skipped])
        publish(page, output / REPORT, "report")
        screen.show(page.blocks)
        say(f"\nWrote report.csv, .md, .tex and .html in {output / REPORT}")
    elif not digest:
        raise UserError(f"{output} holds no finished training. Train a model first, or set paths.output.")
    if digest:
        say(f"The studies are gathered in {digest}")
