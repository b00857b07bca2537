from dataclasses import dataclass

import numpy as np
import pandas as pd

from hetero_bench.reports.pages.charts import Chart, Panel, series
from hetero_bench.reports.pages.page import Block, Entry, Row, Tabular, number
from hetero_bench.reports.pages.summary import METRIC_NAMES
from hetero_bench.reports.runs import METRICS
from hetero_bench.reports.statistics import RESAMPLES, spearman
from hetero_bench.studies.claims import Claim, Exhibit, Verdict
from hetero_bench.studies.results import CellResult, as_grid, columns_of
from hetero_bench.training.scoring.scores import best_on_validation

FEWEST_GRAPHS = 4
KINDS = ("real", "generated")
NAMES = {name: METRIC_NAMES[name] for name in METRICS} | {"h_neighbor": "−H_neighbor"}  # so that more is better


@dataclass(frozen=True)
class PowerOptions:
    baseline: str = "mlp"
    plain: str = "gcn"  # also ranked by itself


def present(results: list[CellResult], options: PowerOptions) -> Exhibit:
    graphs = _gains(results, options)
    if len(graphs) < FEWEST_GRAPHS:
        return Exhibit([f"Fewer than {FEWEST_GRAPHS} graphs have a score for {options.baseline} and a GNN."])
    sets = {"All": (graphs, "gain"), **{kind.capitalize(): (graphs[graphs.kind == kind], "gain") for kind in KINDS}}
    sets[f"All, {options.plain} alone"] = graphs.dropna(subset="plain_gain"), "plain_gain"
    draws = {
        f"{name} ({len(members)} graphs)": _bootstrap(members, gain)
        for name, (members, gain) in sets.items()
        if len(members) >= FEWEST_GRAPHS
    }
    summaries = {name: _summary(members) for name, members in draws.items()}
    numbers = pd.concat(summaries, names=["graphs", "metric"]).reset_index()
    entries = {
        (row["metric"], row["graphs"]): Entry(
            number(row["rho"], 2),
            (f"{number(row['low'], 2)} to {number(row['high'], 2)}", f"best in {row['best']:.0%}"),
        )
        for row in numbers.to_dict("records")
    }
    overall = next(iter(draws.values()))
    order = list(overall.iloc[0].sort_values(ascending=False).index)
    rows: list[Row] = [[NAMES[metric], *(entries[metric, name] for name in draws)] for metric in order]
    caption = (
        f"Spearman's ρ between a metric and the gain over {options.baseline} of the GNN that validation chose. "
        f"Beneath: the 95% interval from {RESAMPLES:,} bootstrap samples of the graphs, and how often it came first."
    )
    blocks: list[Block] = [Tabular("table", caption, ["Metric", *draws], rows, numbers), _chart(graphs, order, options)]
    claims = [_beats_homophily(overall, metric) for metric in ("nic", "h_neighbor")]
    leaders = (f"{name}: {NAMES[str(members.iloc[0].fillna(-1).idxmax())]}." for name, members in draws.items())
    return Exhibit([" ".join(["The metric with the highest ρ.", *leaders]), *blocks], claims)


def _gains(results: list[CellResult], options: PowerOptions) -> pd.DataFrame:
    grid, rows = as_grid(results), []
    for column in columns_of(grid):
        runs = {name: run for name, row in grid.items() if column in row and (run := row[column].run)}
        if (baseline := runs.pop(options.baseline, None)) and runs:
            best = best_on_validation(runs.items(), lambda pair: pair[1].val)[0]
            plain = runs[options.plain].mean - baseline.mean if options.plain in runs else np.nan
            kind = "generated" if "dataset.homophily" in baseline.result.settings else "real"
            gains = {"gain": runs[best].mean - baseline.mean, "plain_gain": plain}
            rows.append({"graph": column, "kind": kind, "chosen": best, **gains, **baseline.metrics})
    return pd.DataFrame(rows)


def _bootstrap(graphs: pd.DataFrame, gain: str) -> pd.DataFrame:
    """Return each metric's ρ on the graphs themselves, and then on each sample. All metrics share the samples."""
    samples = np.random.default_rng(0).integers(len(graphs), size=(RESAMPLES + 1, len(graphs)))
    samples[0] = np.arange(len(graphs))
    gains = graphs[gain].to_numpy()[samples]
    return pd.DataFrame({metric: spearman(_oriented(graphs, metric)[samples], gains) for metric in METRICS})


def _oriented(graphs: pd.DataFrame, metric: str) -> np.ndarray:
    return graphs[metric].to_numpy() * (-1 if metric == "h_neighbor" else 1)


def _summary(draws: pd.DataFrame) -> pd.DataFrame:
    samples = draws.iloc[1:].dropna(how="all")
    first = samples.eq(samples.max(axis=1), axis=0)
    best = first.div(first.sum(axis=1), axis=0).mean()  # a tie is shared
    return pd.DataFrame(
        {"rho": draws.iloc[0], "low": samples.quantile(0.025), "high": samples.quantile(0.975), "best": best}
    )


def _beats_homophily(draws: pd.DataFrame, metric: str) -> Claim:
    lead = draws[metric] - draws["h_edge"]
    low, high = lead.iloc[1:].quantile([0.025, 0.975])
    says = f"{METRIC_NAMES[metric]} predicts the gain better than edge homophily does."
    evidence = f"Its ρ is ahead by {lead.iloc[0]:+z.2f} ({low:+z.2f} to {high:+z.2f})."
    return Claim(says, Verdict.above(0, low, high), evidence)


def _chart(graphs: pd.DataFrame, order: list[str], options: PowerOptions) -> Chart:
    def draw(panels: list[Panel]) -> None:
        for axes, metric in zip(panels, order, strict=True):
            for index, kind in reversed(list(enumerate(KINDS))):
                members = graphs[graphs.kind == kind]
                style = series(index, ls="", mfc="none" if index else None)
                axes.plot(_oriented(members, metric), 100 * members.gain, label=f"{kind.capitalize()} graphs", **style)
            axes.set(xlabel=NAMES[metric], ylabel=f"Gain over {options.baseline} (points)")

    caption = "The gain against each metric, from the best predictor to the worst."
    return Chart("figure", caption, graphs, draw, len(order), across=4, panel_inches=(2.8, 2.5))
