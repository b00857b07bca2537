import glob
import os
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

from hetero_bench.base.errors import UserError
from hetero_bench.base.terminal import say, warn
from hetero_bench.cli.commands.sync import require_output
from hetero_bench.config.schema import ReportSettings
from hetero_bench.experiment.job import Job
from hetero_bench.records.folders import CELLS
from hetero_bench.reports.choosing import choose
from hetero_bench.reports.comparison import Comparison
from hetero_bench.reports.pages import screen
from hetero_bench.reports.pages.publishing import publish
from hetero_bench.reports.reference_runs import runs_beside
from hetero_bench.reports.report import DETAILS, report_page
from hetero_bench.reports.runs import is_study_cell, read_runs
from hetero_bench.studies.digest import DIGEST, REPORT, write_digest

# An earlier report may have had these, and they would pass for this one's.
OCCASIONAL_TABLES = "table[0-9]*.tex", "left_out.csv", "hyperparameters.*", "costs.tex"
OCCASIONAL_CHARTS = "by_degree.*", "by_homophily.*", "scores.*", "metrics.*"


def run(job: Job) -> None:
    output, wanted = require_output(job), _wanted(job)
    named = [folder for pattern in wanted.patterns for folder in _folders(pattern, output)]
    skipped: list[str] = []
    runs = [run for run in read_runs(named or [output], skipped) if not run.is_reference]
    has_studies = write_digest(output / REPORT / DIGEST, skipped)
    for reason in skipped:
        warn(f"Skipped a folder: {reason}")
    asks_for_cells = bool(named) and all(folder.name == CELLS or is_study_cell(folder) for folder in named)
    if wanted.reference:
        runs += runs_beside(list(choose(runs, asks_for_cells).shown), wanted.reference, output)
    comparison = Comparison.of(runs, wanted, with_cells=asks_for_cells)
    if comparison.columns:
        page = report_page(comparison, output, [reason.replace(f"{output}/", "") for reason in skipped])
        for pattern in (*OCCASIONAL_TABLES, *OCCASIONAL_CHARTS):
            for stale in filter(Path.is_file, (output / REPORT).glob(pattern)):
                stale.unlink()
        publish(page, output / REPORT, "report", wanted.latex_prefix)
        screen.show(takewhile(lambda block: block is not DETAILS, page.blocks))
        say(f"\nWrote report.csv, .md, .tex and .html in {output / REPORT}, and table.tex to \\input into a paper")
        say(f"Its label is tab:{wanted.latex_prefix}table")
    elif named:
        raise UserError("report.runs names no finished training outside a study. Name other folders, or remove it.")
    elif has_studies:
        say(f"There is no finished training outside the studies. report.runs={CELLS} makes a table of their cells.")
    else:
        raise UserError(f"{output} holds no finished training. Train a model first, or set paths.output.")
    if has_studies:
        say(f"The studies are gathered in {output / REPORT / DIGEST}")


def _folders(pattern: str, output: Path) -> list[Path]:
    """Match a pattern in the output folder, or else in the working one."""
    text = os.path.expanduser(pattern)  # noqa: PTH111
    for base in (output, Path.cwd()):
        names = [text] if (base / text).is_dir() else sorted(glob.glob(text, root_dir=base, recursive=True))  # noqa: PTH207
        if folders := [Path(os.path.normpath(base / name)) for name in names if (base / name).is_dir()]:
            return folders
    raise UserError(f"report.runs names {pattern}, which matches no folder in {output} or here. Correct it.")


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
