from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Literal

import pandas as pd

from hetero_bench.base.grouping import grouped
from hetero_bench.config import recipes
from hetero_bench.records.caveats import keeps_protocol, published_beside, shortfalls
from hetero_bench.reports.labels import with_settings
from hetero_bench.reports.pages.page import Block, Bullets, Entry, Row, Tabular, display_name, percent, points
from hetero_bench.reports.pages.summary import METRIC_NAMES
from hetero_bench.reports.significance import compare
from hetero_bench.reports.standings import SHORTENED, Standings, caption, limits_note, replicates_beneath
from hetero_bench.reports.statistics import Difference
from hetero_bench.studies.claims import Exhibit
from hetero_bench.studies.results import CellResult, Grid, as_grid, columns_of
from hetero_bench.training.scoring.scores import best_on_validation

Metric = Literal["nic", "h_neighbor", "h_edge", "h_node", "h_adjusted", "h_class", "label_informativeness"]

AVERAGE = "Average"
BENEATH = "Beneath a score is the published one, with our difference from it, if the run kept to the paper's protocol."


@dataclass(frozen=True)
class TableOptions:
    sections: tuple[str, ...] = ()  # a table for each value of these keys
    families: dict[str, tuple[str, ...]] = field(default_factory=dict)  # a row that is the best of several
    gains: tuple[tuple[str, ...], ...] = ()  # pairs of rows
    metrics: tuple[Metric, ...] = ()  # of each graph, to show with the gains
    published: dict[str, dict[str, float]] = field(default_factory=dict)  # in percent, where no recipe has them
    published_columns: int = 0  # how many a published average covers
    names: dict[str, str] = field(default_factory=dict)  # to show, by label


def present(results: list[CellResult], options: TableOptions) -> Exhibit:
    sections = grouped(results, lambda result: with_settings("", result.settings, options.sections))
    blocks: list[Block] = []
    for number, (title, members) in enumerate(sections.items(), start=1):
        blocks += _Section(members, options).blocks(str(number) if len(sections) > 1 else "", title)
    return Exhibit(blocks)


class _Section:
    """Rows and columns go by their labels, and get their names only when they are shown."""

    def __init__(self, results: list[CellResult], options: TableOptions) -> None:
        self.options = options
        self.grid = _with_families(as_grid(results), options)
        self.graphs = columns_of(self.grid)
        self.columns = [*self.graphs, AVERAGE] if len(self.graphs) > 1 else self.graphs
        cells = {(row, graph): result for row, results in self.grid.items() for graph, result in results.items()}
        self.runs = {place: result.run for place, result in cells.items() if result.run}
        self.standings = {
            graph: Standings({self._name(row): run for (row, column), run in self.runs.items() if column == graph})
            for graph in self.graphs
        }
        self.replicates = replicates_beneath(self.runs.values())
        self.ours = {place: run.mean for place, run in self.runs.items()}
        self.theirs = {place: score for place in cells if (score := self._published(*place))}
        for row in self.grid:
            for means in (self.ours, self.theirs):
                if all((row, graph) in means for graph in self.graphs):
                    means[row, AVERAGE] = fmean(means[row, graph] for graph in self.graphs)
            average = options.published.get(row, {}).get(AVERAGE)
            is_whole = len(self.graphs) == options.published_columns
            if average and is_whole and all(map(_is_comparable, self.grid[row].values())):
                self.theirs[row, AVERAGE] = average / 100

    def blocks(self, suffix: str, title: str) -> list[Block]:
        standings = {self._name(graph): column for graph, column in self.standings.items()}
        opening = f"With {title}. " if title else ""
        header = ["Model", *map(self._name, self.columns)]
        rows: list[Row] = [[self._name(row), *(self._entry(row, c) for c in self.columns)] for row in self.grid]
        name = f"table{suffix}"
        text, plain = (opening + caption(standings, marks) for marks in (True, False))
        table = Tabular(name, text, header, rows, self._numbers(), bare=name, plain_caption=plain)
        blocks: list[Block] = [table, Bullets([*([BENEATH] if self.theirs else []), *limits_note(standings)])]
        pairs = [pair for pair in self.options.gains if len(pair) == 2 and self.grid.keys() >= set(pair)]
        if pairs and self.runs:
            blocks.append(self._gains(f"gains{suffix}", pairs))
        return blocks

    def _name(self, label: str) -> str:
        return display_name(label, self.options.names)

    def _entry(self, row: str, column: str) -> Entry | str:
        ours, theirs = self.ours.get((row, column)), self.theirs.get((row, column))
        published = []
        if theirs:
            published = [percent(theirs) if ours is None else f"{percent(theirs)} ({points(ours - theirs)})"]
        result = self.grid[row].get(column)
        if result and result.run:
            details = [self.replicates[result.run]] if result.run in self.replicates else []
            if row in self.options.families:
                details.append(self._name(result.model))
            return self.standings[column].entry(self._name(row), (*details, *published))
        if result:
            return Entry("diverged" if result.stored else "not run", tuple(published))
        if ours is None:
            return "–"
        is_shortened = any(shortfalls(self.runs[row, graph].result) for graph in self.graphs)
        return Entry(percent(ours), tuple(published), SHORTENED if is_shortened else "")

    def _numbers(self) -> pd.DataFrame:
        standings = {AVERAGE: Standings({})} | self.standings
        return pd.DataFrame(
            {
                "model": row,
                "dataset": column,
                "mean": self.ours.get((row, column)),
                "std": self.runs[row, column].std if (row, column) in self.runs else None,
                "published": self.theirs.get((row, column)),
                "p_against_best": standings[column].p_values.get(self._name(row)),
                "best": self._name(row) in standings[column].best,
            }
            for row in self.grid
            for column in self.columns
        )

    def _gains(self, name: str, pairs: Sequence[tuple[str, ...]]) -> Tabular:
        metrics = {metric: self._metric(metric) for metric in self.options.metrics}
        rows: list[Row] = [
            [METRIC_NAMES[metric], *(f"{values[c]:.3f}" if c in values else "–" for c in self.columns)]
            for metric, values in metrics.items()
        ]
        numbers = []
        for row, base in pairs:
            entries: Row = [f"{self._name(row)} over {self._name(base)}"]
            for column in self.columns:
                ours, theirs = _gain(self.ours, row, base, column), _gain(self.theirs, row, base, column)
                if ours is None:
                    entries.append("–")
                    continue
                lead = self._lead(row, base, column)
                details = (lead.verdict, f"published {theirs:+z.1%}") if theirs is not None else (lead.verdict,)
                entries.append(Entry(f"{ours:+z.1%}", details, bold=lead.interval()[0] > 0))
                numbers.append((row, base, column, ours, theirs, lead.mean, *lead.interval(), lead.verdict))
            rows.append(entries)
        text, plain = (
            f"Relative gains in the test score. {mark}, by the paired test on the test nodes "
            "(two-sided, at 5%). The average's verdict is about these graphs alone."
            for mark in ("Bold: significantly better", "A ? marks one that is not significant")
        )
        columns = ["model", "over", "dataset", "gain", "published", "difference", "low", "high", "verdict"]
        header = ["Gain", *map(self._name, self.columns)]
        frame = pd.DataFrame(numbers, columns=columns)
        frame = frame.assign(**{metric: frame.dataset.map(values) for metric, values in metrics.items()})
        return Tabular(name, text, header, rows, frame, bare=name, plain_caption=plain)

    def _metric(self, metric: Metric) -> dict[str, float]:
        values = {graph: run.result.graph_metrics.numbers[metric] for (_, graph), run in self.runs.items()}
        return {graph: value for graph, value in values.items() if value is not None}

    def _lead(self, row: str, base: str, column: str) -> Difference:
        if column == AVERAGE:
            return Difference.average([self._lead(row, base, graph) for graph in self.graphs])
        return compare(self.runs[row, column].answers, self.runs[base, column].answers)

    def _published(self, row: str, graph: str) -> float | None:
        """Only a row that bears a model's plain name can have the score of that model's recipe."""
        result = self.grid[row][graph]
        if (listed := self.options.published.get(row, {}).get(graph)) is not None:
            return listed / 100 if _is_comparable(result) else None
        config = result.cell.config
        if row != config.model.id:
            return None
        if result.run:
            published = published_beside(result.run.result)
        else:
            published = recipes.published(config.recipe.name, config.split.name.replace("auto", "geom_gcn"), row, graph)
        return published.mean if published else None


def _is_comparable(result: CellResult) -> bool:
    """A score that the study lists holds for the very keys that the study sets."""
    return result.run is None or keeps_protocol(result.run.result, exempt=result.cell.values)


def _gain(means: dict[tuple[str, str], float], row: str, base: str, column: str) -> float | None:
    if (row, column) not in means or not means.get((base, column)):
        return None
    return means[row, column] / means[base, column] - 1


def _with_families(grid: Grid, options: TableOptions) -> Grid:
    family_of = {member: family for family, members in options.families.items() for member in members}
    merged: Grid = {}
    for name, members in grouped(grid, lambda row: family_of.get(row, row)).items():
        for column in columns_of({member: grid[member] for member in members}):
            rivals = [grid[member][column] for member in members if column in grid[member]]
            best = best_on_validation(rivals, lambda rival: rival.run.val if rival.run else -1)
            merged.setdefault(name, {})[column] = best
    return merged
