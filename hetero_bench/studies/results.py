from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from hetero_bench.base.grouping import grouped
from hetero_bench.config.protocol import changes_data
from hetero_bench.config.trees import flatten
from hetero_bench.experiment.graphs import Graphs
from hetero_bench.metrics import GraphMetrics, graph_metrics
from hetero_bench.records.result import GraphResult, Metrics, Result, SharedPoint
from hetero_bench.reports.labels import varying, with_settings
from hetero_bench.reports.runs import Run
from hetero_bench.studies.cells import Cell, Planner
from hetero_bench.training.scoring.scores import best_on_validation

# Rows by label, then columns by label.
Grid = dict[str, dict[str, "CellResult"]]


@dataclass(frozen=True, eq=False)
class CellResult:
    cell: Cell
    stored: GraphResult | None
    run: Run | None  # if it has a score
    reason: str  # why it has none

    @classmethod
    def of(cls, cell: Cell, failure: str | None = None) -> "CellResult":
        if cell.folder is None or (stored := cell.result()) is None:
            return cls(cell, None, None, cell.missing or failure or "it is not trained yet")
        if not isinstance(stored, Result):
            return cls(cell, stored, None, "")
        run = Run(stored, winner=cell.winner)
        return cls(cell, stored, run, "") if run.scored else cls(cell, stored, None, "every replicate diverged")

    @property
    def model(self) -> str:
        return self.cell.config.model.name

    @property
    def dataset(self) -> str:
        return self.cell.config.dataset.name

    @cached_property
    def settings(self) -> dict[str, Any]:
        return flatten(self.cell.config.tree) | self.cell.values

    @cached_property
    def metrics(self) -> Metrics | GraphMetrics:
        """Measure the graph again if the stored result lacks H_neighbor as published."""
        if self.stored and self.stored.graph_metrics.h_neighbor_as_published_by_class:
            return self.stored.graph_metrics
        graph, _ = Graphs.of(self.cell.config).load(self.cell.config)
        return graph_metrics(graph, self.cell.config.dataset.nic_neighbors)


def scored(results: list[CellResult]) -> list[tuple[CellResult, Run]]:
    return [(result, result.run) for result in results if result.run]


def as_grid(results: list[CellResult]) -> Grid:
    """A label gains whatever the study varies under it, so that no two cells share a place."""
    columns: dict[CellResult, str] = {}
    for name, namesakes in grouped(results, lambda result: result.dataset).items():
        keys = [key for key in _varied(namesakes) if changes_data(key) or key == "split"]
        columns |= {result: with_settings(name, result.settings, keys) for result in namesakes}
    grid: Grid = {}
    for name, namesakes in grouped(results, lambda result: result.model).items():
        by_column = grouped(namesakes, columns.get).values()
        keys = list(dict.fromkeys(key for rivals in by_column for key in _varied(rivals)))
        for result in namesakes:
            grid.setdefault(with_settings(name, result.settings, keys), {})[columns[result]] = result
    return grid


def columns_of(grid: Grid) -> list[str]:
    return list(dict.fromkeys(column for row in grid.values() for column in row))


def _varied(results: list[CellResult]) -> list[str]:
    return varying([result.settings for result in results], (key for result in results for key in result.cell.values))


def at_shared_points(planner: Planner, searched: list[CellResult]) -> dict[Cell, Cell]:
    """In "On Local Aggregation", all models on a data set take the point that is best for the best of them."""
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
