"""The page of `hetero-bench report`."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from hetero_bench.base.grouping import grouped
from hetero_bench.config.checks import show
from hetero_bench.records.caveats import published_beside, shortfalls
from hetero_bench.reports.comparison import Benchmark, Comparison
from hetero_bench.reports.pages.page import Block, Bullets, Entry, Page, Row, Tabular, number, percent, points
from hetero_bench.reports.pages.summary import METRIC_NAMES
from hetero_bench.reports.report_charts import SHOWN_METRICS, metrics_chart, scores_chart
from hetero_bench.reports.runs import Run
from hetero_bench.reports.standings import SHORTENED, caption

COLUMNS_A_TABLE = 9
UNEQUAL_BUDGETS, UNEQUAL_GRAPHS = "‡", "§"
BENEATH = (
    "Beneath a score: splits × seeds, the tuning budget, and where the protocol is a paper's, its score and our "
    "difference from it. Of several runs for one cell, validation chose."
)


def report_page(comparison: Comparison, output: Path, skipped: Sequence[str] = ()) -> Page:
    columns = comparison.columns
    numbers = pd.DataFrame(_cell_numbers(comparison, column, row, output) for column in columns for row in column.cells)
    parts = [columns[start : start + COLUMNS_A_TABLE] for start in range(0, len(columns), COLUMNS_A_TABLE)]
    blocks: list[Block] = [
        _table(comparison, part, index, numbers if index == 0 else None) for index, part in enumerate(parts)
    ]
    notes = [BENEATH, *(note for column in columns for note in _flags(column))]
    if len(columns) > 1 and len(comparison.common) < 2:
        notes.append("There is no average, since the models share fewer than two data sets. report.models picks some.")
    blocks.append(Bullets([*notes, *(f"Skipped: {reason}" for reason in skipped)]))
    return Page("Results", [*blocks, _costs(comparison), scores_chart(columns), metrics_chart(columns)])


def _table(comparison: Comparison, columns: list[Benchmark], index: int, numbers: pd.DataFrame | None) -> Tabular:
    header = ["Model", *map(_heading, columns)]
    rows: list[Row] = [[row, *(_entry(column, row) for column in columns)] for row in comparison.rows]
    footer: list[Row] = [
        [METRIC_NAMES[name], *(number(column.first.metrics[name]) for column in columns)] for name in SHOWN_METRICS
    ]
    budgets = {row: {c.name: c.cells[row].budget for c in columns if row in c.cells} for row in comparison.rows}
    text = caption({column.name: column.standings for column in columns}, budgets)
    if any(column.unequal_budgets for column in columns):
        text += f" {UNEQUAL_BUDGETS}: unequal tuning budgets."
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


def _entry(column: Benchmark, row: str) -> Entry | str:
    if (cell := column.cells.get(row)) is None:
        return "–"
    run = cell.run
    details = [f"{run.splits} × {run.seeds}, {cell.budget}"]
    if published := published_beside(run.result):
        details.append(f"published {percent(published.mean)} ({points(run.mean - published.mean)})")
    return column.standings.entry(row, tuple(details))


def _costs(comparison: Comparison) -> Tabular:
    def cost(run: Run) -> str:
        seconds = run.result.environment.epoch_seconds
        return f"{number(run.result.parameters)} / {number(seconds and 1000 * seconds, 2)}"

    columns = comparison.columns[:COLUMNS_A_TABLE]
    rows: list[Row] = [
        [row, *(cost(c.cells[row].run) if row in c.cells else "–" for c in columns)] for row in comparison.rows
    ]
    devices = sorted({cell.run.result.environment.device_name for c in columns for cell in c.cells.values()})
    text = (
        f"Parameters / milliseconds per epoch of one replicate, on {' or '.join(devices)}. "
        "The times are each run's own, with whatever else the machine was doing."
    )
    return Tabular("costs", text, ["Model", *(column.name for column in columns)], rows, bare="costs")


def _flags(column: Benchmark) -> Iterator[str]:
    runs = column.standings.runs
    for causes, rows in grouped(runs, lambda row: "; ".join(shortfalls(runs[row].result))).items():
        if causes:
            yield f"{SHORTENED} Shortened on {column.name} for {', '.join(rows)}: {causes}."
    for key in column.unequal_graph_keys:
        values = {row: show(run.result.settings.get(key)) for row, run in runs.items()}
        sides = (f"{value} for {', '.join(rows)}" for value, rows in grouped(values, values.__getitem__).items())
        yield f"{UNEQUAL_GRAPHS} Unequal {key} on {column.name}: {'; '.join(sides)}."
    yield from column.standings.limits(column.name)


def _cell_numbers(comparison: Comparison, column: Benchmark, row: str, output: Path) -> dict[str, object]:
    """A row of report.csv. Scores are fractions, as in every file."""
    cell, standings = column.cells[row], column.standings
    run, result = cell.run, cell.run.result
    published = published_beside(result)
    return {
        "model": cell.label,
        "dataset": column.label,
        "score": result.score,
        "mean": run.mean,
        "std": run.std,
        "val": run.val,
        "splits": run.splits,
        "seeds": run.seeds,
        "settings_tried": cell.tried,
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
        "run": result.folder.relative_to(output).as_posix(),
        "best": row in standings.best,
        "tuning": cell.budget,
        "parameters": result.parameters,
        "epoch_seconds": result.environment.epoch_seconds,
    }
