from dataclasses import dataclass

import numpy as np
import pandas as pd

from hetero_bench.base.bounds import Count, Share
from hetero_bench.records.formats import read_arrays
from hetero_bench.reports.pages.charts import COLORS, Chart, Panel
from hetero_bench.reports.pages.page import Tabular, display_name
from hetero_bench.studies.claims import Claim, Exhibit, Verdict
from hetero_bench.studies.results import CellResult, scored

EDGES = np.linspace(0, 1, 41)


@dataclass(frozen=True)
class Median:
    says: str
    dataset: str
    layer: Count
    low: Share
    high: Share

    def judge(self, quartiles: dict[tuple[str, int], list[float]]) -> Claim:
        if (self.dataset, self.layer) not in quartiles:
            return Claim(self.says)
        _, median, _ = quartiles[self.dataset, self.layer]
        return Claim(self.says, Verdict.of(self.low <= median <= self.high), f"The median is {median:.2f}.")


@dataclass(frozen=True)
class GateOptions:
    claims: tuple[Median, ...] = ()


def present(results: list[CellResult], options: GateOptions) -> Exhibit:
    several = len({result.model for result in results}) > 1
    gates = {
        (result.cell.title if several else result.dataset, layer + 1): alpha[np.isfinite(alpha)]
        for result, run in scored(results)
        if (run.result.folder / "readings.npz").exists()
        for layer, alpha in enumerate(read_arrays(run.result.folder / "readings.npz")["alpha"].swapaxes(0, 1))
    }
    if not gates:
        return Exhibit(["None of these models has a gate."])
    shares = {key: np.histogram(alpha, EDGES)[0] / len(alpha) for key, alpha in gates.items()}
    quartiles = {key: np.quantile(alpha, [0.25, 0.5, 0.75]).tolist() for key, alpha in gates.items()}
    names = list(dict.fromkeys(name for name, _ in gates))

    def draw(panels: list[Panel]) -> None:
        for (name, layer), share in shares.items():
            axes, color = panels[names.index(name)], COLORS[(layer - 1) % len(COLORS)]
            axes.stairs(100 * share, EDGES, label=f"Layer {layer}", ls="-" if layer % 2 else "--", color=color, lw=1.5)
            axes.set(title=display_name(name), xlabel="α: the weight of a node's neighbours", ylabel="Nodes (%)")

    bins = [(*key, *bar) for key, share in shares.items() for bar in zip(EDGES, EDGES[1:], share, strict=False)]
    numbers = pd.DataFrame(bins, columns=["dataset", "layer", "from", "to", "share"])
    columns = ["Graph", "Layer", "Lower quartile", "Median", "Upper quartile"]
    by_layer = pd.DataFrame([(*key, *values) for key, values in quartiles.items()], columns=columns)
    chart = Chart("figure", "α at the best epoch, over all nodes and trainings.", numbers, draw, len(names))
    claims = [claim.judge(quartiles) for claim in options.claims]
    return Exhibit([chart, Tabular.of("table", "α by layer.", by_layer, digits=2)], claims)
