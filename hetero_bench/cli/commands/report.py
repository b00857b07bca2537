"""`hetero-bench report`: the models × data sets table of all runs, and the page of all studies."""

from dataclasses import replace

from hetero_bench.base.errors import UserError
from hetero_bench.base.terminal import say, warn
from hetero_bench.cli.commands.sync import require_output
from hetero_bench.config.report import ReportSettings
from hetero_bench.experiment.job import Job
from hetero_bench.reports.comparison import Comparison
from hetero_bench.reports.pages import screen
from hetero_bench.reports.pages.page import Tabular
from hetero_bench.reports.pages.publishing import publish
from hetero_bench.reports.report import report_page
from hetero_bench.reports.runs import read_runs
from hetero_bench.studies.digest import REPORT, write_digest


def run(job: Job) -> None:
    output = require_output(job)
    skipped: list[str] = []
    runs = read_runs(output, skipped)
    skipped += [f"{run.result.folder} has no finished replicate." for run in runs if not run.scored]
    digest = write_digest(output / REPORT, skipped)
    for reason in skipped:
        warn(f"Skipped a folder: {reason}")
    if any(run.scored for run in runs):
        comparison = Comparison.of(runs, _wanted(job))
        if not comparison.columns:
            raise UserError("None of those models ran on those data sets. Ask for others, or train them first.")
        page = report_page(comparison, output, [reason.replace(f"{output}/", "") for reason in skipped])
        for stale in (output / REPORT).glob("table[0-9]*.tex"):  # of an earlier report with more columns
            stale.unlink()
        publish(page, output / REPORT, "report")
        screen.show(block for block in page.blocks if not (isinstance(block, Tabular) and block.name == "costs"))
        say(f"\nWrote report.csv, .md, .tex and .html in {output / REPORT}, and table.tex to \\input into a paper")
    elif not digest:
        raise UserError(f"{output} holds no finished training. Train a model first, or set paths.output.")
    if digest:
        say(f"The studies are gathered in {digest}")


def _wanted(job: Job) -> ReportSettings:
    """`model=` and `dataset=` stand for lists of one."""
    config, wanted = job.config, job.config.report
    for group, listed in {"model": wanted.models, "dataset": wanted.datasets}.items():
        if group in job.typed_keys and listed:
            raise UserError(f"{group}= and report.{group}s both choose what to show. Remove one.")
    if "model" in job.typed_keys:
        wanted = replace(wanted, models=(config.model.name,))
    if "dataset" in job.typed_keys:
        wanted = replace(wanted, datasets=(config.dataset.name,))
    return wanted
