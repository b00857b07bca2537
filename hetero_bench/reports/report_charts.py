import math

import pandas as pd

from hetero_bench.base.errors import listing
from hetero_bench.records.caveats import published_beside
from hetero_bench.reports.comparison import Benchmark
from hetero_bench.reports.pages.charts import Chart, Panel, series, shorten
from hetero_bench.reports.pages.summary import METRIC_NAMES
from hetero_bench.training.scoring.scores import SCORES, best_on_validation

MOST_PANELS = 12
SHOWN_METRICS = ("nic", "h_neighbor", "h_edge")


def fullest(columns: list[Benchmark]) -> list[Benchmark]:
    first = sorted(columns, key=lambda column: -len(column.cells))[:MOST_PANELS]
    return [column for column in columns if column in first]


def scores_chart(columns: list[Benchmark]) -> Chart:
    shown = fullest(columns)
    rows = []
    for column in shown:
        for name, run in column.cells.items():
            published = published_beside(run.result)
            rows.append((column.name, name, run.mean, run.std, published.mean if published else math.nan))
    numbers = pd.DataFrame(rows, columns=["dataset", "model", "mean", "std", "published"])

    def draw(panels: list[Panel]) -> None:
        for axes, column in zip(panels, shown, strict=True):
            panel = numbers[numbers.dataset == column.name]
            places = range(len(panel))
            spread = 100 * panel["std"].fillna(0)
            axes.errorbar(100 * panel["mean"], places, xerr=spread, ls="", label="Measured", **series(0))
            if panel.published.notna().any():
                axes.plot(100 * panel.published, places, ls="", mfc="none", label="Published", **series(1))
            axes.set_yticks(places, map(shorten, panel.model))
            axes.set(title=shorten(column.name), xlabel=f"Test {SCORES[column.any_run.result.score].name} (%)")
            low, high = axes.get_xlim()
            axes.set(xlim=(max(low, 0), min(high, 100)), ylim=(len(panel) - 0.5, -0.5))

    caption = "The mean ± the standard deviation."
    if len(shown) < len(columns):
        caption += f" These are the {MOST_PANELS} data sets with the most models."
    inches = 3.6, 1.1 + 0.2 * max(len(column.cells) for column in shown)
    return Chart("scores", caption, numbers, draw, len(shown), panel_inches=inches)


def metrics_chart(columns: list[Benchmark]) -> Chart:
    """The papers claim that NIC and H_neighbor predict the gain over an MLP. Without one, the score stands in."""
    rows = []
    for column in columns:
        rivals = {name: run for name, run in column.cells.items() if run.reads_edges}
        name, run = best_on_validation((rivals or column.cells).items(), lambda pair: pair[1].val)
        gain = run.mean - column.mlp.mean if rivals and column.mlp else math.nan
        rows.append((column.name, name, run.mean, gain, *(run.metrics[metric] for metric in SHOWN_METRICS)))
    numbers = pd.DataFrame(rows, columns=["dataset", "model", "mean", "gain", *SHOWN_METRICS])
    has_gains = numbers.gain.notna().any()
    plotted, axis = ("gain", "Gain over the MLP (points)") if has_gains else ("mean", "Test score (%)")
    known = numbers.dropna(subset=plotted)

    def draw(panels: list[Panel]) -> None:
        for axes, metric in zip(panels, SHOWN_METRICS, strict=True):
            axes.set(xlabel=METRIC_NAMES[metric], ylabel=axis)
            if has_gains:
                axes.axhline(0, color="#777777", lw=0.8)
            if len(known) > MOST_PANELS:
                axes.plot(known[metric], 100 * known[plotted], ls="", **series(0))
                continue
            for index, row in enumerate(known.to_dict("records")):  # a legend skips a label that starts with _
                axes.plot(row[metric], 100 * row[plotted], ls="", label=f" {shorten(row['dataset'])}", **series(index))

    what = "gain over the MLP" if has_gains else "score"
    caption = f"The {what} of each data set's best graph model, chosen on validation, against the graph's metrics."
    if without := [column.name for column in columns if not column.mlp]:
        caption += f" For the gain over an MLP on {listing(without)}, train model=mlp there."
    return Chart("metrics", caption, numbers, draw, len(SHOWN_METRICS))
