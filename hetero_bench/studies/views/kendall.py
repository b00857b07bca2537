import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import kendalltau

from hetero_bench.config import recipes
from hetero_bench.reports.pages.charts import Chart, Panel, series
from hetero_bench.reports.pages.page import Entry, Row, Tabular, display_name, number
from hetero_bench.reports.pages.summary import METRIC_NAMES
from hetero_bench.reports.runs import Run
from hetero_bench.reports.statistics import bootstrap_interval, kendall
from hetero_bench.studies.claims import Claim, Exhibit, Verdict
from hetero_bench.studies.results import CellResult, scored

METRICS, LARGE = ("h_node", "h_edge", "h_neighbor_as_published"), 500
SOURCES = {
    "our metrics, our accuracy": ("", "mean"),
    "published metrics, our accuracy": ("_published", "mean"),
    "our metrics, published accuracy": ("", "published"),
    "published metrics and accuracy": ("_published", "published"),
}


@dataclass(frozen=True)
class KendallOptions:
    ranked: str
    plotted: str
    published_metrics: dict[str, dict[str, float]]  # by metric, then by data set
    printed: dict[str, dict[str, float]]  # τ in size, by set of graphs, then by metric


def present(results: list[CellResult], options: KendallOptions) -> Exhibit:
    graphs = pd.DataFrame(_graph(result, run, options) for result, run in scored(results))
    if graphs.empty:
        return Exhibit()
    ranked, large = graphs[graphs.model == options.ranked], f"over {LARGE} nodes"
    sets = {large: ranked[ranked.nodes > LARGE], "all": ranked}
    taus = {
        (name, source, metric): _kendall(chosen[metric + suffix], chosen[accuracy])
        for name, chosen in sets.items()
        for source, (suffix, accuracy) in SOURCES.items()
        for metric in METRICS
    }
    rows: list[Row] = []
    exhibit = Exhibit()
    for name, chosen in sets.items():
        for source in SOURCES:
            pairs = (taus[name, source, metric] for metric in METRICS)
            rows.append([f"{name} ({len(chosen)})", source, *(Entry(number(t), (f"p {number(p)}",)) for t, p in pairs)])
        rows.append([name, "as printed, in size", *(number(options.printed.get(name, {}).get(m)) for m in METRICS)])
        exhibit.claims.append(judge(chosen, name, options.ranked))
    numbers = pd.DataFrame(
        [(*key, *pair) for key, pair in taus.items()], columns=["graphs", "from", "metric", "tau", "p"]
    )
    header = ["Graphs", "From", *(METRIC_NAMES[metric] for metric in METRICS)]
    exhibit.blocks.append(
        Tabular("table", f"Kendall's τ with {options.ranked}'s accuracy.", header, rows, numbers, labels=2)
    )
    if len(plotted := graphs[(graphs.model == options.plotted) & (graphs.nodes > LARGE)]):
        exhibit.blocks.append(_chart(plotted, options.plotted))
    return exhibit


def judge(graphs: pd.DataFrame, name: str, model: str) -> Claim:
    says = f"H_neighbor ranks {display_name(model)}'s accuracy better than node and edge homophily do ({name})."

    def lead(samples: np.ndarray) -> np.ndarray:
        accuracy = graphs["mean"].to_numpy()[samples]
        node, edge, neighbor = (kendall(graphs[metric].to_numpy()[samples], accuracy) for metric in METRICS)
        return -neighbor - np.maximum(node, edge)

    if len(graphs) < 3:
        return Claim(says)
    low, high = bootstrap_interval(lead, len(graphs))
    evidence = f"Its −τ leads the better of them by {lead(np.arange(len(graphs))):+z.2f} ({low:+z.2f} to {high:+z.2f})."
    return Claim(says, Verdict.above(0, low, high), evidence)


def _graph(result: CellResult, run: Run, options: KendallOptions) -> dict[str, object]:
    published = recipes.published(result.cell.config.recipe.name, run.result.split.name, result.model, result.dataset)
    return (
        {"model": result.model, "dataset": result.dataset, "nodes": run.result.dataset.nodes, "mean": run.mean}
        | {"published": published.mean if published else np.nan}
        | {metric: getattr(result.metrics, metric) for metric in METRICS}
        | {f"{m}_published": options.published_metrics.get(m, {}).get(result.dataset, np.nan) for m in METRICS}
    )


def _kendall(metric: pd.Series, accuracy: pd.Series) -> tuple[float, float]:
    with warnings.catch_warnings(action="ignore"):  # of too few graphs, which gives NaN
        tau, p = kendalltau(metric, accuracy) if len(metric) > 2 else (np.nan, np.nan)
    return float(tau), float(p)


def _chart(graphs: pd.DataFrame, model: str) -> Chart:
    def draw(panels: list[Panel]) -> None:
        for axes, metric in zip(panels, METRICS, strict=True):
            for index, row in enumerate(graphs.to_dict("records")):
                style = series(index, ls="", ms=7)
                axes.plot(row[metric], 100 * row["mean"], label=display_name(row["dataset"]), **style)
                axes.plot(row[f"{metric}_published"], 100 * row["published"], mfc="none", **style)
            axes.set(xlabel=METRIC_NAMES[metric], ylabel="Test accuracy (%)")

    caption = f"The accuracy of {model} against each metric. Filled marks are ours, and open ones published."
    return Chart("figure", caption, graphs, draw, len(METRICS))
