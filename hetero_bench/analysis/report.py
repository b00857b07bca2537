"""The page of `hetero-bench report`."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from hetero_bench.analysis.comparison import Benchmark, average_ranks, grouped
from hetero_bench.analysis.statistics import ALPHA
from hetero_bench.config.checks import show
from hetero_bench.pages.charts import Chart, series, shorten
from hetero_bench.pages.page import Block, Bullets, Entry, Page, Tabular, number, percent, points
from hetero_bench.pages.summary import METRIC_NAMES, SCORE_NAMES
from hetero_bench.records.result import RESULT
from hetero_bench.terminal import count

if TYPE_CHECKING:
    from matplotlib.axes import Axes

COLUMNS_A_TABLE, MOST_PANELS = 9, 12
SHOWN_METRICS = ("nic", "h_neighbor", "h_edge")
BOLD = (
    "Bold: the best, and all that are not significantly worse (paired by split with seeds averaged, Nadeau and "
    f"Bengio's corrected t-test, Holm's adjustment, {ALPHA:.0%}). A column with one model or one split has none."
)


def report_page(columns: list[Benchmark], output: Path, skipped: Sequence[str] = ()) -> Page:
    ranks, ranked = average_ranks(columns)
    numbers = _numbers(columns, ranks, output)
    parts = [columns[start : start + COLUMNS_A_TABLE] for start in range(0, len(columns), COLUMNS_A_TABLE)]
    blocks: list[Block] = [
        _table(part, ranks if part is parts[-1] else {}, numbers if part is parts[0] else None) for part in parts
    ]
    notes = [BOLD, "Of several runs for one cell, validation chose."]
    if ranks:
        names = f": {', '.join(c.name for c in ranked)}" if len(ranked) < len(columns) and len(ranked) < 10 else ""
        notes.append(
            f"The average rank is over the {count(len(ranked), 'data set')} that all ranked models ran{names}."
        )
    blocks.append(Bullets([*notes, *_flags(columns), *(f"Skipped: {reason}" for reason in skipped)]))
    return Page("Results", [*blocks, _scores_chart(columns, numbers), _metrics_chart(columns)])


def _table(columns: list[Benchmark], ranks: dict[str, float], numbers: pd.DataFrame | None) -> Tabular:
    models = sorted({*ranks, *(model for column in columns for model in column.cells)})
    rows: list[list[Entry | str]] = [
        [model, *(_entry(column, model) for column in columns), *[number(ranks.get(model), 2)] * bool(ranks)]
        for model in models
    ]
    footer: list[list[Entry | str]] = [
        [METRIC_NAMES[name], *(number(column.first.metrics[name]) for column in columns), *[""] * bool(ranks)]
        for name in SHOWN_METRICS
    ]
    header = ["Model", *map(_heading, columns), *["Average rank"] * bool(ranks)]
    caption = (
        "Test accuracy in percent, mean ± standard deviation. Beneath: splits × seeds, the tuning budget, and where "
        "the protocol is a paper's, its score and our difference from it."
    )
    return Tabular("report", caption, header, rows, numbers, footer)


def _heading(column: Benchmark) -> str:
    score = "" if column.first.result.score == "accuracy" else f", {SCORE_NAMES[column.first.result.score]}"
    return column.name + score + "‡" * column.unequal_budgets + "§" * bool(column.unequal_graph_keys)


def _entry(column: Benchmark, model: str) -> Entry | str:
    if (cell := column.cells.get(model)) is None:
        return "–"
    run, details = cell.run, [f"{cell.run.protocol}, {cell.budget}"]
    if published := cell.published:
        details.append(f"published {percent(published.mean)} ({points(run.mean - published.mean)})")
    bold = column.p_values.get(model, 0) >= ALPHA
    return Entry(
        percent(run.mean, run.std), tuple(details), "†" * bool(run.shortfalls), bold, run.result.folder / RESULT
    )


def _flags(columns: list[Benchmark]) -> Iterator[str]:
    for column in columns:
        runs = [cell.run for cell in column.cells.values()]
        for causes, own in grouped(runs, lambda run: "; ".join(run.shortfalls)).items():
            if causes:
                yield f"† Partial protocol on {column.name} for {', '.join(run.result.model for run in own)}: {causes}."
        if column.unequal_budgets:
            budgets = "; ".join(f"{model} {cell.budget}" for model, cell in column.cells.items())
            yield f"‡ Unequal tuning budgets on {column.name}: {budgets}."
        for key in column.unequal_graph_keys:
            values = grouped(runs, lambda run, key=key: show(run.result.settings.get(key)))  # type: ignore[misc]
            sides = "; ".join(
                f"{value} for {', '.join(run.result.model for run in own)}" for value, own in values.items()
            )
            yield f"§ Unequal {key} on {column.name}: {sides}."


def _numbers(columns: list[Benchmark], ranks: dict[str, float], output: Path) -> pd.DataFrame:
    """A row a cell. Scores are fractions, as in every file."""
    rows = []
    for column in columns:
        for model, cell in column.cells.items():
            run, published, p = cell.run, cell.published, column.p_values.get(model)
            rows.append(
                {"model": model, "dataset": column.name, "score": run.result.score, "mean": run.mean, "std": run.std}
                | {"val": run.val, "splits": run.splits, "seeds": run.seeds, "settings_tried": cell.tried}
                | {"published": published and published.mean, "difference": published and run.mean - published.mean}
                | {"p_against_best": p, "bold": p is not None and p >= ALPHA, "average_rank": ranks.get(model)}
                | {"partial": "; ".join(run.shortfalls), "unequal_budgets": column.unequal_budgets}
                | {"unequal_graph_keys": " ".join(column.unequal_graph_keys), **run.metrics}
                | {
                    "fingerprint": run.result.dataset.fingerprint,
                    "split": run.result.split.name,
                    "split_hash": run.result.split.hash,
                }
                | {"run": run.result.folder.relative_to(output).as_posix()}
            )
    return pd.DataFrame(rows)


def _scores_chart(columns: list[Benchmark], numbers: pd.DataFrame) -> Chart:
    shown = sorted(columns, key=lambda column: -len(column.cells))[:MOST_PANELS]

    def draw(panels: list["Axes"]) -> None:
        for axes, column in zip(panels, shown, strict=True):
            own = numbers[numbers.dataset == column.name]
            places = range(len(own))
            axes.errorbar(100 * own["mean"], places, xerr=100 * own["std"].fillna(0), ls="", label="Ours", **series(0))
            if own.published.notna().any():
                axes.plot(100 * own.published.astype(float), places, ls="", mfc="none", label="Published", **series(1))
            axes.set_yticks(places, map(shorten, own.model))
            axes.set(title=shorten(column.name), xlabel=f"Test {SCORE_NAMES[column.first.result.score]} (%)")
            axes.set_ylim(len(own) - 0.5, -0.5)

    which = f", on the {MOST_PANELS} data sets with the most models" * (len(columns) > MOST_PANELS)
    drawn = numbers[numbers.dataset.isin([c.name for c in shown])][["dataset", "model", "mean", "std", "published"]]
    inches = 3.6, 1.1 + 0.2 * len(shown[0].cells)
    return Chart("scores", f"Mean ± standard deviation{which}.", drawn, draw, len(shown), panel_inches=inches)


def _metrics_chart(columns: list[Benchmark]) -> Chart:
    best = [max((cell.run for cell in column.cells.values()), key=lambda run: run.val) for column in columns]
    numbers = pd.DataFrame(
        {"dataset": column.name, "model": run.result.model, "mean": run.mean}
        | {m: run.metrics[m] for m in SHOWN_METRICS}
        for column, run in zip(columns, best, strict=True)
    )

    def draw(panels: list["Axes"]) -> None:
        for axes, metric in zip(panels, SHOWN_METRICS, strict=True):
            axes.set(xlabel=METRIC_NAMES[metric], ylabel="Test score (%)")
            if len(numbers) > MOST_PANELS:
                axes.plot(numbers[metric], 100 * numbers["mean"], ls="", **series(0))
                continue
            for index, row in enumerate(numbers.to_dict("records")):  # a legend skips a label that starts with _
                axes.plot(row[metric], 100 * row["mean"], ls="", label=f" {shorten(row['dataset'])}", **series(index))

    caption = "Each data set's best model, chosen on validation, against the graph's metrics."
    return Chart("metrics", caption, numbers, draw, len(SHOWN_METRICS))
