"""Models × data sets, ours above the published."""

from dataclasses import dataclass, field
from statistics import fmean

import pandas as pd

from hetero_bench.analysis.comparison import grouped
from hetero_bench.analysis.selection import best_on_validation
from hetero_bench.analysis.statistics import ALPHA, p_against_best
from hetero_bench.config import recipes
from hetero_bench.pages.page import Entry, Tabular, percent, points
from hetero_bench.records.result import RESULT
from hetero_bench.studies.claims import Findings
from hetero_bench.studies.results import CellResult, Grid, as_grid, columns_of, describe

AVERAGE = "Average"
Row = list[Entry | str]


@dataclass(frozen=True)
class Options:
    sections: tuple[str, ...] = ()  # a table for each value of these keys
    families: dict[str, tuple[str, ...]] = field(default_factory=dict)  # a row that is the best of several
    gains: tuple[tuple[str, ...], ...] = ()  # pairs of rows
    published: dict[str, dict[str, float]] = field(default_factory=dict)  # in percent, where no recipe has them
    published_columns: int = 0  # how many a published average covers


def present(results: list[CellResult], options: Options) -> Findings:
    sections = grouped(results, lambda result: describe("", result, options.sections))
    names = ["table"] if len(sections) == 1 else [f"table{number + 1}" for number in range(len(sections))]
    return Findings(
        [_Section(own, options).table(name, title) for name, (title, own) in zip(names, sections.items(), strict=True)]
    )


class _Section:
    def __init__(self, results: list[CellResult], options: Options) -> None:
        self.grid, self.options = _with_families(as_grid(results), options), options
        self.columns = columns_of(self.grid)
        self.ours = {(r, c): run.mean for r, row in self.grid.items() for c, own in row.items() if (run := own.run)}
        self.theirs = {(r, c): s for r, row in self.grid.items() for c in row if (s := self._published(r, c))}
        self.p_values = {column: self._p_values(column) for column in self.columns}
        for row in self.grid:
            for means in (self.ours, self.theirs):
                if all((row, column) in means for column in self.columns):
                    means[row, AVERAGE] = fmean(means[row, column] for column in self.columns)
            if len(self.columns) == options.published_columns and AVERAGE in options.published.get(row, {}):
                self.theirs[row, AVERAGE] = options.published[row][AVERAGE] / 100

    def table(self, name: str, title: str) -> Tabular:
        columns = [*self.columns, *[AVERAGE] * (len(self.columns) > 1)]
        rows: list[Row] = [[row, *(self._entry(row, column) for column in columns)] for row in self.grid]
        pairs = [pair for pair in self.options.gains if len(pair) == 2 and self.grid.keys() >= set(pair)]
        gains: list[Row] = [[f"{a} over {b}", *(self._gain(a, b, column) for column in columns)] for a, b in pairs]
        numbers = pd.DataFrame(
            {"model": row, "dataset": column, "mean": self.ours.get((row, column))}
            | {"std": (own := self.grid[row].get(column)) and own.run and own.run.std}
            | {"published": self.theirs.get((row, column)), "p_against_best": self.p_values.get(column, {}).get(row)}
            for row in self.grid
            for column in columns
        )
        caption = (
            f"Test score in percent{f', with {title}' * bool(title)}. Beneath: splits × seeds"
            + ", then the published score and our difference from it" * bool(self.theirs)
            + ". Bold: not significantly worse than the best. †: cut by the budget."
            + " The last rows are relative gains." * bool(gains)
        )
        return Tabular(name, caption, ["Model", *columns], rows, numbers, gains)

    def _entry(self, row: str, column: str) -> Entry | str:
        result, ours, theirs = self.grid[row].get(column), self.ours.get((row, column)), self.theirs.get((row, column))
        details = (
            [f"{percent(theirs)} ({points(ours - theirs)})" if ours is not None else percent(theirs)] if theirs else []
        )
        if result is None:
            cut = any(own.cell.cuts for own in self.grid[row].values())
            return "–" if ours is None else Entry(percent(ours), ("", *details) if details else (), "†" * cut)
        if (run := result.run) is None:
            return Entry("diverged" if result.stored else "not run", ("", *details) if details else ())
        protocol = (
            run.protocol
            + f", {result.model}" * (row in self.options.families)
            + f", {run.trials} trials" * bool(run.trials)
        )
        protocol += f", {run.lost} lost" * bool(run.lost)
        bold = self.p_values[column].get(row, 0) >= ALPHA
        return Entry(
            percent(run.mean, run.std),
            (protocol, *details),
            "†" * bool(result.cell.cuts),
            bold,
            run.result.folder / RESULT,
        )

    def _gain(self, row: str, base: str, column: str) -> Entry:
        ours, theirs = (
            f"{means[row, column] / means[base, column] - 1:+.1%}"
            if (row, column) in means and means.get((base, column))
            else ""
            for means in (self.ours, self.theirs)
        )
        return Entry(ours or "–", (f"published {theirs}",) * bool(theirs and ours))

    def _published(self, row: str, column: str) -> float | None:
        """Only a row that bears a model's plain name can have the score of that model's recipe."""
        if (own := self.options.published.get(row, {}).get(column)) is not None:
            return own / 100
        config, run = self.grid[row][column].cell.config, self.grid[row][column].run
        split = run.result.split.name if run else config.split.name.replace("auto", "geom_gcn")
        published = recipes.published(config.recipe.name, split, row, column)
        return published.mean if published else None

    def _p_values(self, column: str) -> dict[str, float]:
        runs = {name: run for name, row in self.grid.items() if column in row and (run := row[column].run)}
        if not runs:
            return {}
        common = set.intersection(*(set(run.by_split) for run in runs.values()))
        scores = {name: {split: run.by_split[split] for split in sorted(common)} for name, run in runs.items()}
        return p_against_best(scores, next(iter(runs.values())).sizes)


def _with_families(grid: Grid, options: Options) -> Grid:
    family_of = {member: family for family, members in options.families.items() for member in members}
    merged: Grid = {}
    for name, members in grouped(grid, lambda row: family_of.get(row, row)).items():
        for column in columns_of({member: grid[member] for member in members}):
            rivals = [grid[member][column] for member in members if column in grid[member]]
            merged.setdefault(name, {})[column] = best_on_validation(
                rivals, lambda rival: rival.run.val if rival.run else -1
            )
    return merged
