"""The rule of "On Local Aggregation": on a data set, all models take the point that is best for the best of them."""

from dataclasses import replace

from hetero_bench.analysis.comparison import grouped
from hetero_bench.studies.cells import Cell, Planner
from hetero_bench.studies.results import Result, scored


def at_shared_points(planner: Planner, searched: list[Result]) -> dict[Cell, Cell]:
    """For each cell that searched, the one that takes its place."""
    successors: dict[Cell, Cell] = {}
    for rivals in grouped(searched, lambda r: repr({**r.cell.values, "model": None})).values():
        runs = [run for _, run in scored(rivals)]
        if len(runs) < len(rivals):  # the best of only some would be another rule
            reason = next(result.reason for result in rivals if result.reason)
            successors |= {r.cell: replace(r.cell, folder=None, missing=f"a search failed: {reason}") for r in rivals}
            continue
        winner = max(runs, key=lambda run: round(run.val, 12))
        sweep = winner.record["sweep"]
        counts = {state: sum(run.record["sweep"][state] for run in runs) for state in ("complete", "pruned", "failed")}
        tuned = counts | {"best": sweep["best"], "study": sweep["study"], "model": winner.model}
        for result in rivals:
            cell = planner.cell(result.cell.values, sweep["best"])
            cuts = dict.fromkeys([*cell.cuts, *result.cell.cuts])
            successors[result.cell] = replace(cell, notes={"tuned": tuned}, cuts=tuple(cuts))
    return successors
