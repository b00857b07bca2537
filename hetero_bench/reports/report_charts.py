"""The charts of `hetero-bench report`."""

import math
from typing import TYPE_CHECKING

import pandas as pd

from hetero_bench.records.caveats import published_beside
from hetero_bench.reports.comparison import Benchmark
from hetero_bench.reports.pages.charts import Chart, series, shorten
from hetero_bench.reports.pages.summary import METRIC_NAMES
from hetero_bench.reports.selection import best_on_validation
from hetero_bench.training.scores import SCORES

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_PANELS = 12
SHOWN_METRICS = ("nic", "h_neighbor", "h_edge")


def scores_chart(columns: list[Benchmark]) -> Chart:
    fullest = sorted(columns, key=lambda column: -len(column.cells))[:MOST_PANELS]
    shown = [column for column in columns if column in fullest]
    rows = []
    for column in shown:
        for name, cell in column.cells.items():
            published = published_beside(cell.run.result)
            rows.append((column.name, name, cell.run.mean, cell.run.std, published.mean if published else math.nan))
    numbers = pd.DataFrame(rows, columns=["dataset", "model", "mean", "std", "published"])

    def draw(panels: list["Axes"]) -> None:
        for axes, column in zip(panels, shown, strict=True):
            panel = numbers[numbers.dataset == column.name]
            places = range(len(panel))
            spread = 100 * panel["std"].fillna(0)
            axes.errorbar(100 * panel["mean"], places, xerr=spread, ls="", label="Measured", **series(0))
            if panel.published.notna().any():
                axes.plot(100 * panel.published, places, ls="", mfc="none", label="Published", **series(1))
            axes.set_yticks(places, map(shorten, panel.model))
            axes.set(title=shorten(column.name), xlabel=f"Test {SCORES[column.first.result.score].name} (%)")
            low, high = axes.get_xlim()
            axes.set(xlim=(max(low, 0), min(high, 100)), ylim=(len(panel) - 0.5, -0.5))

    caption = "The mean ± the standard deviation."
    if len(shown) < len(columns):
        caption += f" These are the {MOST_PANELS} data sets with the most models."
    inches = 3.6, 1.1 + 0.2 * len(fullest[0].cells)
    return Chart("scores", caption, numbers, draw, len(shown), panel_inches=inches)


def metrics_chart(columns: list[Benchmark]) -> Chart:
    rows = []
    for column in columns:
        name, cell = best_on_validation(column.cells.items(), lambda pair: pair[1].run.val)
        rows.append((column.name, name, cell.run.mean, *(cell.run.metrics[metric] for metric in SHOWN_METRICS)))
    numbers = pd.DataFrame(rows, columns=["dataset", "model", "mean", *SHOWN_METRICS])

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
