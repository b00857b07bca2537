"""Write docs/reproduced from the reference runs, without training.

Each study has a folder there. One that an earlier run wrote stays until the reference runs can replace its scores.
"""

import io
import shutil
import tempfile
from contextlib import redirect_stdout
from pathlib import Path
from textwrap import fill

import pandas as pd

from hetero_bench.base.errors import UserError
from hetero_bench.base.files import write_text
from hetero_bench.base.grouping import grouped
from hetero_bench.base.terminal import count
from hetero_bench.cli.commands.study import write_study
from hetero_bench.records.formats import read_json
from hetero_bench.records.result import Result
from hetero_bench.reports.reference_runs import read_shipped
from hetero_bench.studies.cells import Cell
from hetero_bench.studies.digest import CLAIMS, REPORT, SUMMARY, TITLE, WIDTH, digest
from hetero_bench.studies.results import CellResult
from reproduce.adding import runs_on
from reproduce.studies import MAIN_TABLES, STUDIES, listed_cells, planned, start, words_of

FOLDER = Path(__file__).parents[1] / "docs/reproduced"
FROM_REFERENCE = ["study.reference=true", "study.train=false"]
SO_FAR = "-so-far"  # ends the folder of a main table that cannot replace the study's own yet


def write_page() -> None:
    pairs = {(result.settings["model.id"], result.settings["dataset.id"]) for result in _shipped()}
    cells = []
    with tempfile.TemporaryDirectory() as scratch:
        for study in STUDIES:
            if study in MAIN_TABLES or any((cell["model"], cell["dataset"]) in pairs for cell in listed_cells(study)):
                cells += [result.cell for result in _take_reference_runs(study, Path(scratch))]
    _remove_unused(cells)
    write_text(FOLDER / "README.md", page_text())


def _remove_unused(cells: list[Cell]) -> None:
    used = {cell.folder.name for cell in cells if cell.folder}
    without_data = {cell.title for cell in cells if not cell.folder}  # such a cell cannot say which run is its own
    for result in _shipped():
        if result.folder.name not in used and result.title not in without_data:
            with runs_on(result.dataset.name) as runs:
                del runs[result.folder.name]
            print(f"Removed {result.folder.name}, whose settings or version no cell has any longer")


def take_run_of(study: str, words: list[str], output: Path) -> bool:
    succeeded = start([f"study={study}", *words], output).wait() == 0
    if succeeded:
        _copy(output / REPORT / study, FOLDER / study)
    return succeeded


def page_text() -> str:
    """Put it together from the files beside it, and list the reference runs."""
    names = [name for study in (*STUDIES, "la_table1") for name in (study, study + SO_FAR)]
    skipped: list[str] = []
    parts = digest(FOLDER, skipped, leading=[name for name in names if _has_a_section(FOLDER / name)])
    if skipped:
        raise UserError(skipped[0])
    return "\n\n".join([TITLE, *parts, "## The reference runs", _listing()]) + "\n"


def _take_reference_runs(study: str, output: Path) -> list[CellResult]:
    planner, cells = planned([*words_of(study), *FROM_REFERENCE], output)
    results = [CellResult.of(cell) for cell in cells]
    with redirect_stdout(io.StringIO()):
        write_study(planner, results)
    new, old, so_far = output / REPORT / study, FOLDER / study, FOLDER / (study + SO_FAR)
    if planner.study.view == "table":
        replaces = _entries(old, scored=True) & _entries(new, scored=False) <= _entries(new, scored=True)
    else:
        replaces = all(result.stored for result in results if result.cell.folder)
    shutil.rmtree(so_far, ignore_errors=True)
    if replaces and any(result.stored for result in results):
        _copy(new, old)
    elif study in MAIN_TABLES and not _has_a_section(old):
        _copy(new, so_far)
        (so_far / f"{CLAIMS}.csv").unlink()  # the verdicts are still the earlier run's
    return results


def _entries(folder: Path, scored: bool) -> set[tuple[str, str]]:
    """Return the places in a study's first table: those with a score, or all."""
    tables = sorted(folder.glob("table*.csv"))
    if not tables:
        return set()
    table = pd.read_csv(tables[0]).dropna(subset=["mean"] if scored else [])
    return {place for place in zip(table.model, table.dataset, strict=True) if place[1] != "Average"}


def _has_a_section(folder: Path) -> bool:
    if not (folder / SUMMARY).exists():
        return False
    summary = read_json(folder / SUMMARY)
    return not summary["is_cut"] or FROM_REFERENCE[0] in summary["command"].split()


def _copy(source: Path, target: Path) -> None:
    shutil.rmtree(target, ignore_errors=True)
    target.mkdir(parents=True)
    figures = source.glob("*.png") if _has_a_section(source) else []
    for path in (source / SUMMARY, *source.glob("*.csv"), *figures):
        if path.name != "cells.csv":
            shutil.copy(path, target)


def _shipped() -> list[Result]:
    return [reference.result for reference in read_shipped(Path())]


def _listing() -> str:
    results = _shipped()
    bullets = []
    for recipe, alike in grouped(results, lambda result: (result.recipe.name, result.split.name)).items():
        by_model = grouped(alike, lambda result: f"`{result.model}`")
        graphs = {model: _graphs(own) for model, own in by_model.items()}
        phrases = (f"{', '.join(models)} on {where}" for where, models in grouped(graphs, graphs.get).items())
        text = f"With the recipe `{recipe[0]}` and `{recipe[1]}` splits: {'; '.join(phrases)}."
        bullets.append(fill(text, WIDTH, initial_indent="- ", subsequent_indent="  ", break_on_hyphens=False))
    opening = f"The package ships {count(len(results), 'reference run')}."
    return "\n\n".join([opening, "\n".join(bullets)])


def _graphs(results: list[Result]) -> str:
    by_graph = grouped(results, lambda result: result.dataset.name)
    return ", ".join(name if len(own) == 1 else f"{name} ({len(own)} cells)" for name, own in by_graph.items())
