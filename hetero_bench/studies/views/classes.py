from dataclasses import dataclass

import pandas as pd
from scipy.stats import pearsonr

from hetero_bench.reports.pages.charts import Chart, Panel, second_axis, series
from hetero_bench.reports.pages.page import display_name
from hetero_bench.reports.statistics import pearson
from hetero_bench.studies.claims import Claim, Exhibit, Verdict
from hetero_bench.studies.results import CellResult, scored

STRONG = 0.5


@dataclass(frozen=True)
class ClassOptions:
    pass


def present(results: list[CellResult], options: ClassOptions) -> Exhibit:
    several = len({result.model for result in results}) > 1
    panels = {
        result.cell.title if several else result.dataset: pd.DataFrame(
            {"accuracy": run.result.test_by_class, "h_neighbor": result.metrics.h_neighbor_as_published_by_class},
            dtype=float,
        ).dropna()
        for result, run in scored(results)
    }
    if not panels:
        return Exhibit()

    def draw(all_axes: list[Panel]) -> None:
        for axes, (name, by_class) in zip(all_axes, panels.items(), strict=True):
            axes.plot(by_class.index, 100 * by_class.accuracy, label="Accuracy", **series(1))
            title = f"{display_name(name)} (r = {_fit(by_class):.2f})"
            axes.set(title=title, xlabel="Class", ylabel="Test accuracy (%)", xticks=by_class.index)
            twin = second_axis(axes, "−H_neighbor")
            twin.plot(by_class.index, -by_class.h_neighbor, ls="--", label="−H_neighbor (right axis)", **series(0))

    numbers = pd.concat(panels, names=["dataset", "class"]).reset_index()
    caption = "Each class's accuracy and negated H_neighbor as published, with Pearson's r between them."
    return Exhibit([Chart("figure", caption, numbers, draw, len(panels), panel_inches=(3.8, 2.6))], [judge(numbers)])


def _fit(classes: pd.DataFrame) -> float:
    return float(pearson(classes.accuracy.to_numpy(), -classes.h_neighbor.to_numpy()))


def judge(numbers: pd.DataFrame) -> Claim:
    verdicts, evidence = [], []
    for name, classes in numbers.groupby("dataset", sort=False):
        r = _fit(classes)
        low, high = (-1, 1) if pd.isna(r) else pearsonr(classes.accuracy, -classes.h_neighbor).confidence_interval()
        verdicts.append(Verdict.above(STRONG, low, high))
        evidence.append(f"{name}: {r:.2f} ({low:.2f} to {high:.2f})")
    verdict = Verdict.UNDECIDED
    if verdicts.count(Verdict.HELD) > len(verdicts) / 2:
        verdict = Verdict.HELD
    elif verdicts.count(Verdict.FAILED) >= len(verdicts) / 2:
        verdict = Verdict.FAILED
    says = f"On most graphs, a class's accuracy follows its negated H_neighbor (r above {STRONG})."
    return Claim(says, verdict, "; ".join(evidence) + ".")
