"""Histograms of CAGNN's α by layer."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hetero_bench.base.bounds import Count, Share
from hetero_bench.records.formats import read_arrays
from hetero_bench.reports.pages.charts import COLORS, Chart, Panel
from hetero_bench.reports.pages.names import display_name
from hetero_bench.reports.pages.page import Tabular
from hetero_bench.studies.claims import Claim, Findings, Verdict
from hetero_bench.studies.results import CellResult, scored

EDGES = np.linspace(0, 1, 41)


@dataclass(frozen=True)
class Median:
    """A claim that the median α lies in a range."""

    says: str
    dataset: str
    layer: Count
    low: Share
    high: Share


@dataclass(frozen=True)
class Options:
    claims: tuple[Median, ...] = ()


def present(results: list[CellResult], options: Options) -> Findings:
    several = len({result.model for result in results}) > 1
    gates = {
        (result.cell.title if several else result.dataset, layer + 1): alpha[np.isfinite(alpha)]
        for result, run in scored(results)
        if (run.result.folder / "readings.npz").exists()
        for layer, alpha in enumerate(read_arrays(run.result.folder / "readings.npz")["alpha"].swapaxes(0, 1))
    }
    if not gates:
        return Findings(["None of these models has a gate."])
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
    table = Tabular.of(
        "table", "α by layer.", pd.DataFrame([(*k, *q) for k, q in quartiles.items()], columns=columns), 2
    )
    claims = [
        Claim(claim.says, Verdict.of(claim.low <= found[1] <= claim.high), f"The median is {found[1]:.2f}.")
        if (found := quartiles.get((claim.dataset, claim.layer)))
        else Claim(claim.says)
        for claim in options.claims
    ]
    return Findings(
        [Chart("figure", "α at the best epoch, over all nodes and trainings.", numbers, draw, len(names)), table],
        claims,
    )
