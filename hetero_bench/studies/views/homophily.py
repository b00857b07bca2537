from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd

from hetero_bench.reports.labels import with_settings
from hetero_bench.reports.pages.charts import Chart, Panel, second_axis, series
from hetero_bench.reports.pages.page import Entry, Row, Tabular, display_name, percent
from hetero_bench.reports.runs import Run
from hetero_bench.reports.statistics import bootstrap_interval, pearson
from hetero_bench.studies.claims import Claim, Exhibit, Verdict
from hetero_bench.studies.results import CellResult, scored

LEVEL, PREDICTED = "dataset.homophily", "gcn"


@dataclass(frozen=True)
class HomophilyOptions:
    """The published values are by panel, or by the start of a panel's title."""

    panels: tuple[str, ...] = ("dataset",)
    table: bool = False
    nic: Literal["nic", "nic_no_loops"] = "nic"
    published_correlations: dict[str, dict[str, float]] = field(default_factory=dict)  # nic and homophily
    published_scores: dict[str, dict[str, tuple[float, ...]]] = field(default_factory=dict)  # for 0, 0.1, ...


def present(results: list[CellResult], options: HomophilyOptions) -> Exhibit:
    levels = _levels(results, options)
    if levels.empty:
        return Exhibit()
    panels = dict(iter(levels.groupby("panel", sort=False)))
    correlations = pd.DataFrame(_correlations(str(name), panel, options) for name, panel in panels.items())

    def draw(all_axes: list[Panel]) -> None:
        for axes, (name, panel) in zip(all_axes, panels.items(), strict=True):
            _draw(axes, panel, list(levels.model.unique()))
            axes.set(title=name, xlabel="Homophily of the generator", ylabel="Test accuracy (%)")

    caption = "Accuracy (the band is one standard deviation over all trainings) and NIC against homophily."
    inches = (4.0, 2.9) if len(panels) > 1 else (6.0, 3.6)
    exhibit = Exhibit([Chart("figure", caption, levels, draw, len(panels), panel_inches=inches)])
    if options.table:
        exhibit.blocks.extend(_scores_table(str(name), panel) for name, panel in panels.items())
    exhibit.blocks.append(Tabular.of("correlations", "Pearson's correlation with GCN's accuracy.", correlations))
    exhibit.claims.append(judge(levels))
    return exhibit


def judge(levels: pd.DataFrame) -> Claim:
    says = "NIC correlates better with GCN's accuracy than homophily does."
    verdicts, evidence = [], []
    for name, curve in levels[levels.model == PREDICTED].groupby("panel", sort=False):
        lead = partial(_lead, curve)
        low, high = bootstrap_interval(lead, len(curve))
        verdicts.append(Verdict.above(0, low, high))
        evidence.append(f"{name}: a lead of {lead(np.arange(len(curve))):+z.3f} ({low:+z.3f} to {high:+z.3f})")
    return Claim(says, Verdict.of_all(verdicts), "; ".join(evidence) + ".") if verdicts else Claim(says)


def _lead(curve: pd.DataFrame, samples: np.ndarray) -> np.ndarray:
    nic, homophily, accuracy = (curve[name].to_numpy()[samples] for name in ("nic", "h_edge", "mean"))
    return pearson(nic, accuracy) - abs(pearson(homophily, accuracy))


def _levels(results: list[CellResult], options: HomophilyOptions) -> pd.DataFrame:
    places: dict[tuple[str, str, Any], list[Run]] = {}
    for result, run in scored(results):
        if LEVEL in result.settings:
            panel = with_settings("", result.settings, options.panels).removeprefix("dataset=")
            places.setdefault((panel, result.model, result.settings[LEVEL]), []).append(run)
    rows, metrics = [], {"nic": options.nic, "h_edge": "h_edge"}
    for (panel, model, level), runs in places.items():
        tests = pd.Series([row.test for run in runs for row in run.result.replicates], dtype=float)
        published = options.published_scores.get(panel, {}).get(model, ())
        rows.append(
            {"panel": panel, "model": model, "homophily": level, "mean": tests.mean(), "std": tests.std()}
            | {"trainings": tests.count(), "published": dict(enumerate(published)).get(round(10 * level, 6), np.nan)}
            | {name: np.mean([run.metrics[metric] for run in runs]) for name, metric in metrics.items()}
            | {"map_bound": runs[0].result.dataset.map_bound or np.nan}
        )
    return pd.DataFrame(rows)


def _draw(axes: Panel, panel: pd.DataFrame, models: list[str]) -> None:
    panel = panel.sort_values("homophily")
    for model, curve in panel.groupby("model", sort=False):
        style, mean, spread = series(models.index(str(model))), 100 * curve["mean"], 100 * curve["std"].fillna(0)
        axes.plot(curve.homophily, mean, label=display_name(str(model)), **style)
        axes.fill_between(curve.homophily, mean - spread, mean + spread, color=style["color"], alpha=0.2, lw=0)
    if panel.map_bound.notna().all():
        axes.axhline(100 * panel.map_bound.iloc[0], color="#777777", ls=":", label="MAP bound")
    nic = panel.groupby("homophily").nic.mean()
    second_axis(axes, "NIC (nats)").plot(nic.index, nic, color="black", ls="--", label="NIC (right axis)")


def _correlations(name: str, panel: pd.DataFrame, options: HomophilyOptions) -> dict[str, object]:
    curve = panel[panel.model == PREDICTED]
    nic, homophily = (
        float(pearson(curve[metric].to_numpy(), curve["mean"].to_numpy())) if len(curve) else np.nan
        for metric in ("nic", "h_edge")
    )
    published = next((value for start, value in options.published_correlations.items() if name.startswith(start)), {})
    theirs = {"NIC, published": published.get("nic"), "Homophily, published": published.get("homophily")}
    return {"Graphs": name, "Levels": len(curve), "NIC": nic, "Homophily": homophily, **theirs}


def _scores_table(name: str, panel: pd.DataFrame) -> Tabular:
    entries = {
        (row["homophily"], row["model"]): Entry(
            percent(row["mean"], row["std"]), () if pd.isna(row["published"]) else (f"{100 * row['published']:.0f}",)
        )
        for row in panel.to_dict("records")
    }
    models = list(panel.model.unique())
    rows: list[Row] = [
        [f"{level:g}", *(entries.get((level, model), "–") for model in models)]
        for level in sorted(set(panel.homophily))
    ]
    caption = f"Test accuracy in percent on {name}"
    if panel.published.notna().any():
        caption += ", with the published beneath"
    return Tabular("table", f"{caption}.", ["Homophily", *map(display_name, models)], rows)
