from dataclasses import replace

from hetero_bench.base.errors import UserError
from hetero_bench.base.files import check_writable
from hetero_bench.base.terminal import count, note, say
from hetero_bench.config.checks import build
from hetero_bench.config.study import StudySettings, value_of
from hetero_bench.experiment.job import Job
from hetero_bench.records.spreadsheet import write_csv
from hetero_bench.reports.pages import screen
from hetero_bench.reports.pages.page import Bullets, Heading
from hetero_bench.studies.cells import Cell, Planner
from hetero_bench.studies.claims import Claim, Exhibit, judge
from hetero_bench.studies.digest import REPORT, keep_page
from hetero_bench.studies.page import budget_notes, cell_numbers, opening, study_page, summary_of
from hetero_bench.studies.results import CellResult, at_shared_points
from hetero_bench.studies.running import run_cells
from hetero_bench.studies.views import open_view


def run(job: Job) -> None:
    planner, cells = plan(job)
    announce(planner, cells)
    check_writable(job.folder)
    with job.followed(f"Study {planner.study.name}", is_lone=False) as entry:
        _run(replace(job, entry=entry), planner, cells)


def _run(job: Job, planner: Planner, cells: list[Cell]) -> None:
    failed = run_cells(job, cells, alone=planner.study.view == "timing") if planner.study.train else {}
    if job.config.sweep.job == 0:  # one of `sweep.jobs` finishes for all
        if searches := _shared_searches(planner.study, cells):
            successors = at_shared_points(planner, [CellResult.of(cell, failed.get(cell.folder)) for cell in searches])
            cells = [successors.get(cell, cell) for cell in cells]
            if planner.study.train:
                failed |= run_cells(job, list(successors.values()))
        results = [CellResult.of(cell, failed.get(cell.folder)) for cell in cells]
        for result in results:
            if job.entry and result.run and result.run.is_cell:
                result.run.result.note_command(job.entry.submission.command().started)
        write_study(planner, results)
    if failed:
        raise UserError(f"{count(len(failed), 'cell')} failed, as the warnings say. Correct that, and run this again.")


def plan(job: Job) -> tuple[Planner, list[Cell]]:
    study = build(StudySettings, job.config.study, "study")
    open_view(study)
    asks_per_split = "sweep.select" in job.typed_keys and job.config.sweep.select == "per_split"
    if job.config.sweep.fresh or (study.shared_point and asks_per_split):
        key = "sweep.fresh" if job.config.sweep.fresh else "sweep.select"
        raise UserError(f"{key} does not go with this study. Remove it; another paths.output starts afresh.")
    planner = Planner(job, study, job.config.budget)
    return planner, planner.cells()


def announce(planner: Planner, cells: list[Cell]) -> None:
    study = planner.study
    distinct = {cell.folder: cell for cell in cells if cell.folder}.values()
    missing = [cell for cell in distinct if cell.result() is None]
    shared = [cell for cell in _shared_searches(study, cells) if cell.folder]
    afterwards = sum(planner.cell(cell.values, point={}).trainings for cell in shared)
    later = f", then up to {afterwards:,} at the shared points" if shared else ""
    note(
        f"{study.name}: {count(sum(cell.trainings for cell in missing), 'training')} to run, in "
        f"{count(len(missing), 'cell')}{later}; "
        f"{len(distinct) - len(missing)} finished already, {sum(not cell.folder for cell in cells)} without data"
    )
    for line in budget_notes(planner, cells):
        note(line)


def _shared_searches(study: StudySettings, cells: list[Cell]) -> list[Cell]:
    return [cell for cell in cells if value_of(cell.values, "model") in study.shared_point and cell.config.sweep.active]


def write_study(planner: Planner, results: list[CellResult]) -> None:
    study, output = planner.study, planner.job.config.paths.output
    can_show = study.view == "table" or any(result.stored for result in results)
    shown = open_view(study)(results) if can_show else Exhibit()
    claims = [*(judge(claim, results) for claim in study.claims), *shown.claims]
    if planner.budget.name == "smoke" and any(result.cell.cuts for result in results):
        claims = [Claim(claim.says, evidence="A smoke run trains too little to judge.") for claim in claims]
    elif planner.is_cut([result.cell for result in results]):
        claims = [claim.under_a_cut() for claim in claims]
    findings = Exhibit(shown.blocks, claims)
    page, folder = study_page(planner, results, findings), output / REPORT / str(study.name)
    write_csv(folder / "cells.csv", cell_numbers(results, output))
    keep_page(page, folder, summary_of(planner, results))
    judged = [f"{claim.verdict.capitalize()}: {claim.says} {claim.evidence}" for claim in findings.claims]
    screen.show([Heading(page.title), *opening(planner, results), *findings.blocks, Bullets(judged)])
    say(f"\nWrote {folder / folder.name}.html, with its tables and figures beside it")
