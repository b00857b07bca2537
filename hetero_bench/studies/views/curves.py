from dataclasses import dataclass

import pandas as pd

from hetero_bench.reports.pages.charts import COLORS, MARKERS, Chart, Panel, series
from hetero_bench.reports.pages.page import display_name
from hetero_bench.studies.claims import Exhibit
from hetero_bench.studies.results import CellResult, scored

LINES = ("-", "--", ":", "-.")


@dataclass(frozen=True)
class CurveOptions:
    along: dict[str, str]  # each key, and the label of its axis
    kin: tuple[tuple[str, ...], ...] = ()  # models that share a colour


def present(results: list[CellResult], options: CurveOptions) -> Exhibit:
    numbers = pd.DataFrame(
        {"key": key, "value": result.cell.values[key], "dataset": result.dataset, "model": result.model}
        | {"mean": run.mean, "std": run.std}
        for key in options.along
        for result, run in scored(results)
        if key in result.cell.values
    )
    if numbers.empty:
        return Exhibit()
    panels = list(numbers.groupby(["key", "dataset"], sort=False))
    styles = {model: series(index, ls=LINES[index % len(LINES)]) for index, model in enumerate(numbers.model.unique())}
    for family, models in enumerate(options.kin):
        for place, model in enumerate(models):
            styles[model] = {"color": COLORS[family % len(COLORS)], "marker": MARKERS[place], "ls": LINES[place % 4]}

    def draw(all_axes: list[Panel]) -> None:
        for axes, ((key, dataset), panel) in zip(all_axes, panels, strict=True):
            values = list(dict.fromkeys(panel.value))  # evenly spaced, as listed
            for model, curve in panel.groupby("model", sort=False):
                spread = 100 * curve["std"].fillna(0)
                name = display_name(str(model))
                axes.errorbar(curve.value.map(values.index), 100 * curve["mean"], spread, label=name, **styles[model])
            low, high = axes.get_ylim()
            axes.set_ylim(max(low, 0), min(high, 100))
            axes.set_xticks(range(len(values)), [f"{v:g}" if isinstance(v, float) else str(v) for v in values])
            axes.set(title=display_name(str(dataset)), xlabel=options.along[str(key)], ylabel="Test score (%)")

    across = numbers.dataset.nunique()
    return Exhibit([Chart("figure", "Mean ± standard deviation.", numbers, draw, len(panels), across, (4.0, 2.8))])
