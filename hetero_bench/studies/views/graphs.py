from dataclasses import dataclass, field

import pandas as pd

from hetero_bench.reports.pages.page import Entry, Row, Tabular, number
from hetero_bench.reports.pages.summary import METRIC_NAMES
from hetero_bench.reports.runs import metrics_of
from hetero_bench.studies.claims import Claim, Exhibit, Verdict
from hetero_bench.studies.results import CellResult, as_grid

NAMES = {"nodes": "Nodes", "edges": "Edges", "features": "Features", "classes": "Classes"} | {
    name: METRIC_NAMES[name] for name in ("h_edge", "nic", "nic_no_loops", "h_neighbor")
}
NIC_TOLERANCE = 0.01


@dataclass(frozen=True)
class GraphOptions:
    published: dict[str, dict[str, int | float]] = field(default_factory=dict)  # by quantity, then by data set


def present(results: list[CellResult], options: GraphOptions) -> Exhibit:
    records = {column: result.stored for row in as_grid(results).values() for column, result in row.items()}
    ours = {column: dict(record.dataset) | metrics_of(record) for column, record in records.items() if record}

    def entry(quantity: str, column: str) -> Entry:
        theirs = options.published.get(quantity, {}).get(column)
        value = number(ours[column][quantity]) if column in ours else "not run"
        return Entry(value, () if theirs is None else (number(theirs, 2),))

    rows: list[Row] = [[name, *(entry(key, column) for column in records)] for key, name in NAMES.items()]
    numbers = pd.DataFrame(
        {"dataset": c, "quantity": name, "ours": ours[c][key], "published": options.published.get(key, {}).get(c)}
        for c in ours
        for key, name in NAMES.items()
    )
    exhibit = Exhibit([Tabular("table", "Ours, with the published value beneath.", ["", *records], rows, numbers)])
    if published := options.published.get("nic"):
        says = f"NIC is within {NIC_TOLERANCE} of the published value on every graph."
        gaps = {column: abs(ours[column]["nic"] - value) for column, value in published.items() if column in ours}
        claim = Claim(says)
        if len(gaps) == len(published):
            worst = max(gaps, key=gaps.__getitem__)
            evidence = f"The largest gap is {gaps[worst]:.4f}, on {worst}."
            claim = Claim(says, Verdict.of(gaps[worst] <= NIC_TOLERANCE), evidence)
        exhibit.claims.append(claim)
    return exhibit
