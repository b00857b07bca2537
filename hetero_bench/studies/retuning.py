"""In "On Local Aggregation", all models on a data set take the point that is best for the best of them."""

from dataclasses import replace

from hetero_bench.base.grouping import grouped
from hetero_bench.records.result import SharedPoint
from hetero_bench.studies.cells import Cell, Planner
from hetero_bench.studies.results import CellResult, scored
from hetero_bench.training.scoring.scores import best_on_validation


def at_shared_points(planner: Planner, searched: list[CellResult]) -> dict[Cell, Cell]:
    successors: dict[Cell, Cell] = {}
    for rivals in grouped(searched, lambda r: repr({**r.cell.values, "model": None})).values():
        runs = [run for _, run in scored(rivals)]
        if len(runs) < len(rivals):  # the best of only some would be another rule
            reason = next(result.reason for result in rivals if result.reason)
            successors |= {r.cell: replace(r.cell, folder=None, missing=f"a search failed: {reason}") for r in rivals}
            continue
        winner = best_on_validation(runs, lambda run: run.val).result
        sweeps = [run.result.sweep for run in runs if run.result.sweep]
        assert winner.sweep is not None
        counts = {state: sum(sweep.counts[state] for sweep in sweeps) for state in winner.sweep.counts}
        tuned = SharedPoint(**counts, best=winner.sweep.best, study=winner.sweep.study, model=winner.model)
        for result in rivals:
            cell = planner.cell(result.cell.values, winner.sweep.best)
            cuts = dict.fromkeys([*cell.cuts, *result.cell.cuts])
            successors[result.cell] = replace(cell, tuned=tuned, cuts=tuple(cuts))
    return successors
