"""Show the time of an epoch. These cells run one at a time, and are never taken from other runs."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hetero_bench.base.bounds import Positive
from hetero_bench.reports.pages.charts import COLORS, Chart, Panel
from hetero_bench.reports.pages.page import Tabular, display_name
from hetero_bench.reports.statistics import Difference
from hetero_bench.studies.claims import Claim, Exhibit, Verdict
from hetero_bench.studies.results import CellResult, as_grid, scored


@dataclass(frozen=True)
class NearlyAsFast:
    says: str
    pairs: tuple[tuple[str, ...], ...]  # a model, and the one that it should be nearly as fast as
    most_ratio: Positive

    def judge(self, times: pd.DataFrame) -> Claim:
        """Judge by each pair's geometric mean ratio, with Student's interval over the graphs."""
        verdicts, evidence = [], []
        for slow, fast in self.pairs:
            if slow in times and fast in times:
                logs = np.log(times[slow] / times[fast])
                ratio = Difference(logs.mean(), logs.sem(), len(logs) - 1)
                low, high = np.exp(ratio.interval())
                verdicts.append(Verdict.above(-self.most_ratio, -high, -low))
                evidence.append(f"{slow} over {fast}: {np.exp(ratio.mean):.2f} ({low:.2f} to {high:.2f})")
        return Claim(self.says, Verdict.of_all(verdicts), "; ".join(evidence) + ".") if verdicts else Claim(self.says)


@dataclass(frozen=True)
class TimingOptions:
    claims: tuple[NearlyAsFast, ...] = ()


def present(results: list[CellResult], options: TimingOptions) -> Exhibit:
    times = pd.DataFrame(
        {
            row: {column: each.run and each.run.result.environment.epoch_seconds for column, each in cells.items()}
            for row, cells in as_grid(results).items()
        },
        dtype=float,
    )
    times = 1000 * times.dropna(how="all").dropna(axis=1, how="all")
    if times.dropna().empty:
        return Exhibit(["No graph has a time for every model. A time needs two epochs."])
    means = times.dropna().mean()

    def draw(panels: list[Panel]) -> None:
        (axes,) = panels
        axes.bar_label(axes.barh(means.index.map(display_name), means, color=COLORS[0]), fmt="%.1f", padding=3)
        axes.set(xlabel="Milliseconds an epoch", ylabel="Model")
        axes.invert_yaxis()
        axes.grid(False, axis="y")

    environments = [run.result.environment for _, run in scored(results)]
    devices = " and ".join(sorted({f"{each.device} ({each.device_name})" for each in environments}))
    threads = " or ".join(map(str, sorted({each.threads for each in environments})))
    caption = (
        f"One step and one evaluation: the mean over {len(times.dropna())} graphs, on {devices}. Threads: {threads}."
    )
    numbers = means.rename_axis("model").reset_index(name="milliseconds")
    chart = Chart("figure", caption, numbers, draw, panel_inches=(6, 3))
    table = Tabular.of("table", "Milliseconds an epoch.", times.T.rename_axis("Model").reset_index(), digits=1)
    return Exhibit([chart, table], [claim.judge(times.dropna()) for claim in options.claims])
