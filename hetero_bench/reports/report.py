from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from hetero_bench.base.grouping import grouped
from hetero_bench.config.checks import show
from hetero_bench.records.caveats import published_beside, shortfalls
from hetero_bench.reports import report_tables
from hetero_bench.reports.by_node import node_charts
from hetero_bench.reports.comparison import Benchmark, Comparison
from hetero_bench.reports.pages.page import Block, Bullets, Entry, Heading, Page, Row, Tabular, number, percent, points
from hetero_bench.reports.pages.summary import METRIC_NAMES
from hetero_bench.reports.report_charts import SHOWN_METRICS, fullest, metrics_chart, scores_chart
from hetero_bench.reports.runs import Run
from hetero_bench.reports.standings import (
    SHORTENED,
    Place,
    caption,
    limits_note,
    replicates_beneath,
    tuning_budget,
    which_cells,
)

COLUMNS_A_TABLE = 9
UNEQUAL_BUDGETS, UNEQUAL_GRAPHS = "‡", "§"
DETAILS = Heading("Settings, costs and charts")


def report_page(comparison: Comparison, output: Path, skipped: Sequence[str] = ()) -> Page:
    columns = comparison.columns
    numbers = pd.DataFrame(_cell_numbers(comparison, column, row, output) for column in columns for row in column.cells)
    parts = [columns[start : start + COLUMNS_A_TABLE] for start in range(0, len(columns), COLUMNS_A_TABLE)]
    blocks: list[Block] = [
        _table(comparison, part, index, numbers if index == 0 else None) for index, part in enumerate(parts)
    ]
    blocks += [Bullets(_notes(comparison)), *report_tables.left_out(comparison, output, skipped)]
    if filled := [column for column in columns if column.cells]:
        blocks += [DETAILS, report_tables.hyperparameters(comparison), *report_tables.search_spaces(comparison)]
        blocks.append(report_tables.costs(comparison))
        blocks += [scores_chart(filled), *node_charts(fullest(filled)), metrics_chart(filled)]
    return Page("Results", blocks)


def _table(comparison: Comparison, columns: list[Benchmark], index: int, numbers: pd.DataFrame | None) -> Tabular:
    header = ["Model", *map(_heading, columns)]
    replicates = replicates_beneath([run for column in columns for run in column.cells.values()])
    rows: list[Row] = [[row, *(_entry(column, row, replicates) for column in columns)] for row in comparison.rows]
    footer: list[Row] = [
        [METRIC_NAMES[name], *(number(column.any_run.metrics[name]) for column in columns)] for name in SHOWN_METRICS
    ]
    text = caption({column.name: column.standings for column in columns})
    if any(column.unequal_budgets for column in columns):
        text += f" {UNEQUAL_BUDGETS}: the models had unequal numbers of trials, or rules for stopping them."
    if any(column.unequal_graph_keys for column in columns):
        text += f" {UNEQUAL_GRAPHS}: the models read the edges or scale the features differently."
    if len(comparison.common) > 1 and columns[-1] is comparison.columns[-1]:
        header += ["Average", "Rank"]
        for row, (average, rank) in zip(rows, comparison.overall.to_numpy(), strict=True):
            row.extend([percent(average), number(rank, 2)])
        for row in footer:
            row.extend(["", ""])
        over = "all data sets"
        if len(comparison.common) < len(comparison.columns):
            over = f"the data sets that all models ran ({', '.join(column.name for column in comparison.common)})"
        text += f" The average and the mean rank are over {over}."
    return Tabular("report", text, header, rows, numbers, footer, bare=f"table{index + 1}" if index else "table")


def _heading(column: Benchmark) -> str:
    heading = column.name
    if column.unequal_budgets:
        heading += UNEQUAL_BUDGETS
    if column.unequal_graph_keys:
        heading += UNEQUAL_GRAPHS
    return heading


def _entry(column: Benchmark, row: str, replicates: dict[Run, str]) -> Entry | str:
    if (run := column.cells.get(row)) is None:
        return "–"
    details = [replicates[run]] if run in replicates else []
    if published := published_beside(run.result):
        details.append(f"published {percent(published.mean)} ({points(run.mean - published.mean)})")
    return column.standings.entry(row, tuple(details))


def _notes(comparison: Comparison) -> list[str]:
    columns = comparison.columns
    runs = {
        (row, column.name): column.cells[row] for row in comparison.rows for column in columns if row in column.cells
    }
    notes = []
    causes: dict[str, list[Place]] = {}
    for place, run in runs.items():
        for cause in shortfalls(run.result):
            causes.setdefault(cause, []).append(place)
    if causes:
        notes.append(f"{SHORTENED} {_by_cells(causes, list(runs))}.")
    if unequal := _unequal_graph_keys(columns):
        notes.append(f"{UNEQUAL_GRAPHS} {unequal}")
    notes += limits_note({column.name: column.standings for column in columns})
    if len(columns) > 1 and len(comparison.common) < 2:
        notes.append("There is no average, since the models share fewer than two data sets. report.models picks some.")
    return notes


def _unequal_graph_keys(columns: list[Benchmark]) -> str:
    by_key: dict[str, dict[Place, str]] = {}
    for column in columns:
        for key, values in column.unequal_graph_keys.items():
            by_key.setdefault(key, {}).update({(row, column.name): show(value) for row, value in values.items()})
    return " ".join(
        f"{key}: {_by_cells(grouped(values, values.__getitem__), list(values))}." for key, values in by_key.items()
    )


def _by_cells(places: dict[str, list[Place]], among: list[Place]) -> str:
    return ", ".join(f"{words} ({which_cells(own, among)})" for words, own in places.items())


def _cell_numbers(comparison: Comparison, column: Benchmark, row: str, output: Path) -> dict[str, object]:
    """Return a row of report.csv. Scores are fractions, as in every file."""
    run, standings = column.cells[row], column.standings
    result = run.result
    published = published_beside(result)
    return {
        "model": comparison.rows[row],
        "dataset": column.label,
        "score": result.score,
        "mean": run.mean,
        "std": run.std,
        "val": run.val,
        "splits": run.splits,
        "seeds": run.seeds,
        "settings_tried": max(1, run.trials),
        "published": published.mean if published else None,
        "difference": run.mean - published.mean if published else None,
        "p_against_best": standings.p_values.get(row),
        "bold": standings.is_level(row),
        "average_rank": comparison.overall["rank"][row] if len(comparison.rows) > 1 else None,
        "partial": "; ".join(shortfalls(result)),
        "unequal_budgets": column.unequal_budgets,
        "unequal_graph_keys": " ".join(column.unequal_graph_keys),
        **run.metrics,
        "fingerprint": result.dataset.fingerprint,
        "split": result.split.name,
        "split_hash": result.split.hash,
        "run": report_tables.place(run, output),
        "best": row in standings.best,
        "tuning": tuning_budget(run),
        "parameters": result.parameters,
        "epoch_seconds": result.environment.epoch_seconds,
        "peak_bytes": result.environment.peak_bytes,
        "joined_runs": len(run.members),
        "reference": run.is_reference,
    }
