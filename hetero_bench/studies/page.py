from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from hetero_bench.base.grouping import grouped
from hetero_bench.base.terminal import count
from hetero_bench.config.overrides import command_line, override_key
from hetero_bench.config.study import Values
from hetero_bench.records.formats import Record
from hetero_bench.records.migrations.settings import KEPT_CELLS
from hetero_bench.records.trials import describe_point
from hetero_bench.reports.labels import column_labels
from hetero_bench.reports.pages.page import Block, Bullets, Command, Page
from hetero_bench.reports.standings import selection_caution
from hetero_bench.studies.cells import Cell, Planner
from hetero_bench.studies.claims import Exhibit, claims_table
from hetero_bench.studies.results import CellResult
from hetero_bench.studies.selection import OWN_KEYS, describe_cells

UNSHOWN = ("command", "budget", "paths", "mlflow", "cluster", "hydra")  # they change no number


def study_page(planner: Planner, results: list[CellResult], exhibit: Exhibit) -> Page:
    blocks = [Command(command_of(planner)), *opening(planner, results), *exhibit.blocks]
    if exhibit.claims:
        blocks.append(claims_table(exhibit.claims))
    return Page(planner.study.title or str(planner.study.name), blocks)


def opening(planner: Planner, results: list[CellResult]) -> list[Block]:
    study, cells = planner.study, [result.cell for result in results]
    notes = [*budget_notes(planner, cells), *_tuning_notes(results), *_reference_notes(results)]
    if runs := [result.run for result in results if result.run]:
        devices = sorted({"{device} ({device_name})".format(**dict(run.result.environment)) for run in runs})
        notes.append(f"{count(sum(run.splits * run.seeds for run in runs), 'training')}, on {' and '.join(devices)}.")
        if study.view != "table" and (caution := selection_caution(runs)):  # a table's caption says it
            notes.append(caution)
    notes += _unscored_notes(results)
    return [study.about, Bullets(notes)] if study.about else [Bullets(notes)]


def _reference_notes(results: list[CellResult]) -> Iterator[str]:
    if shipped := sum(result.run.is_reference for result in results if result.run):
        yield f"Reference runs fill {shipped:,} of its {count(len(results), 'cell')}."


def _unscored_notes(results: list[CellResult]) -> Iterator[str]:
    for reason, affected in grouped(results, lambda result: result.reason).items():
        if reason:
            which = describe_cells([each.cell.values for each in affected], [each.cell.values for each in results])
            yield f"{'No score' if affected[0].stored else 'Not run'}: {which}, because {reason.rstrip('.')}."


def budget_notes(planner: Planner, cells: list[Cell]) -> list[str]:
    notes, name, selection = [], f"budget={planner.budget.name}", planner.selection
    if selection.left_out:
        which = describe_cells(selection.left_out, selection.cells + selection.left_out)
        notes.append(f"{name} leaves out {count(len(selection.left_out), 'cell')}: {which}.")
    everything: list[Values] = [cell.values for cell in cells if cell.folder]
    which_cells = {}
    for cut in dict.fromkeys(cut for cell in cells if cell.folder for cut in cell.cuts):
        affected = [cell.values for cell in cells if cell.folder and cut in cell.cuts]
        which_cells[cut] = "all cells" if len(affected) == len(everything) else describe_cells(affected, everything)
    for which, cuts in grouped(which_cells, which_cells.__getitem__).items():
        notes.append(f"{name} runs {', '.join(cuts)} for {which}.")
    return notes or [f"{name} cuts nothing{' but the seeds' if planner.budget.name == 'one_seed' else ''}."]


def summary_of(planner: Planner, results: list[CellResult]) -> Record:
    notes = [planner.study.about] if planner.study.about else []
    notes += _reference_notes(results)
    if unscored := sum(bool(result.reason) for result in results):
        notes.append(f"There is no result for {unscored:,} of its {count(len(results), 'cell')}.")
    notes += _unscored_notes([result for result in results if result.stored])  # a table shows these as not run
    return {"command": command_of(planner), "is_cut": planner.is_cut([each.cell for each in results]), "notes": notes}


def cell_numbers(results: list[CellResult], output: Path) -> pd.DataFrame:
    rows = []
    for result in results:
        run, folder = result.run, result.cell.folder
        row = result.cell.values | {"model": result.model, "dataset": result.dataset}
        if run:
            row |= {"mean": run.mean, "std": run.std, "val": run.val, "splits": run.splits, "seeds": run.seeds}
        place = folder.relative_to(output).as_posix() if folder and result.stored else None
        rows.append(row | {"cuts": "; ".join(result.cell.cuts), "not_run": result.reason, "run": place})
    return pd.DataFrame(rows)


def command_of(planner: Planner) -> str:
    keys = {override: override_key(override) for override in planner.job.overrides}
    words = [o for o, key in keys.items() if key not in OWN_KEYS and key != "budget" and _shown(key)]
    return command_line(["study", *words, f"budget={planner.budget.name}"])


def _shown(key: str) -> bool:
    return key.startswith("budget.") or key.replace("/", ".").split(".")[0] not in UNSHOWN


def _tuning_notes(results: list[CellResult]) -> Iterator[str]:
    if kept := [result.cell.values for result in results if result.cell.keeps_stored_defaults]:
        yield KEPT_CELLS.format(describe_cells(kept, [result.cell.values for result in results]))
    winners = {result.cell.winner.result.id: result.cell.winner for result in results if result.cell.winner}
    for run, graph in column_labels(list(winners.values())).items():
        point = describe_point({key: run.result.settings[key] for key in sorted(run.tuned_keys)})
        yield f"On {graph}, the cells start from the winner of {run.result.model}: {point}."
    points = {
        (result.dataset, result.settings["split.name"]): result.cell.tuned for result in results if result.cell.tuned
    }
    for (dataset, split), tuned in points.items():
        point = describe_point(tuned.best or {})
        yield f"The shared point of {dataset} with split={split} is {tuned.model}'s: {point}."
