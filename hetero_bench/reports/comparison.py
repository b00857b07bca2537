"""Sorting runs into the cells of a models × data sets table."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from hetero_bench.base.errors import UserError, suggest
from hetero_bench.base.grouping import grouped
from hetero_bench.config import builtin
from hetero_bench.config.report import ReportSettings
from hetero_bench.records.caveats import searched_keys
from hetero_bench.reports.pages.names import display_name
from hetero_bench.reports.runs import Run
from hetero_bench.reports.selection import best_run
from hetero_bench.reports.standings import Standings, tuning_budget
from hetero_bench.reports.variants import varying, with_settings

GRAPH_KEYS = ("graph.neighbors", "graph.self_loops", "graph.features")


@dataclass(frozen=True, eq=False)
class Contender:
    """All runs of one model on one graph, one set of splits and one score."""

    label: str
    runs: list[Run]

    @cached_property
    def run(self) -> Run:
        return best_run(self.runs)

    @cached_property
    def tried(self) -> int:
        """The settings that validation chose among: the searches' trials, and each distinct plain run."""
        searches = grouped((run for run in self.runs if run.trials), lambda run: run.sweep_name)
        plain = {repr(sorted(run.result.scored_settings.items())) for run in self.runs if not run.trials}
        return len(plain) + sum(max(run.trials for run in runs) for runs in searches.values())

    @property
    def budget(self) -> str:
        return tuning_budget(self.run if self.run.trials else max(self.runs, key=lambda run: run.trials), self.tried)


@dataclass(frozen=True, eq=False)
class Benchmark:
    """A column: the cells whose scores can be paired, by the names of their rows."""

    label: str
    name: str
    cells: dict[str, Contender]

    @property
    def first(self) -> Run:
        return next(iter(self.cells.values())).run

    @cached_property
    def standings(self) -> Standings:
        return Standings({row: cell.run for row, cell in self.cells.items()})

    @property
    def unequal_budgets(self) -> bool:
        return len({cell.tried for cell in self.cells.values()}) > 1

    @property
    def unequal_graph_keys(self) -> list[str]:
        return varying([cell.run.result.settings for cell in self.cells.values()], GRAPH_KEYS)


@dataclass(frozen=True, eq=False)
class Comparison:
    rows: list[str]
    columns: list[Benchmark]

    @classmethod
    def of(cls, runs: Iterable[Run], wanted: ReportSettings | None = None) -> "Comparison":
        wanted = wanted or ReportSettings()
        runs = sorted((run for run in runs if run.scored), key=lambda run: run.result.environment.started)
        row_of, column_of = _row_labels(runs), _column_labels(runs)
        rows = _chosen(row_of, wanted.models, wanted, "model", lambda run: run.result.model)
        columns = _chosen(column_of, wanted.datasets, wanted, "data set", lambda run: run.result.dataset.name)
        known = {*row_of.values(), *column_of.values()}
        known |= {name for run in runs for name in (run.result.model, run.result.dataset.name)}
        if unknown := sorted(wanted.labels.keys() - known):
            raise UserError(f"report.names renames '{unknown[0]}', which no run has. {suggest(unknown[0], known)}")

        cells = grouped(runs, lambda run: (row_of[run], column_of[run]))
        benchmarks = []
        for column, name in columns.items():
            found = {rows[row]: Contender(row, cells[row, column]) for row in rows if (row, column) in cells}
            if found:
                benchmarks.append(Benchmark(column, name, found))
        return cls([row for row in rows.values() if any(row in column.cells for column in benchmarks)], benchmarks)

    @cached_property
    def common(self) -> list[Benchmark]:
        """The columns that all rows ran. Means and ranks over any others could not be compared."""
        return [column for column in self.columns if len(column.cells) == len(self.rows)]

    @cached_property
    def overall(self) -> pd.DataFrame:
        """Each row's `average` and `rank` over the common columns."""
        scores = [[round(column.cells[row].run.mean, 12) for row in self.rows] for column in self.common]
        means = pd.DataFrame(scores, columns=self.rows, dtype=float)
        return pd.DataFrame({"average": means.mean(), "rank": means.rank(axis=1, ascending=False).mean()})


def _chosen(
    labels: dict[Run, str], asked: Sequence[str] | None, wanted: ReportSettings, noun: str, base: Callable[[Run], str]
) -> dict[str, str]:
    """The names to show, by label, in order. Asking for a model or a data set brings its variants too."""
    names = {label: display_name(label, wanted.labels) for label in sorted(set(labels.values()))}
    if asked is not None:
        bases = {label: base(run) for run, label in labels.items()}
        order = []
        for word in asked:
            found = [label for label, name in names.items() if word in (label, name, bases[label])]
            if not found:
                raise UserError(f"No finished run has the {noun} '{word}'. {suggest(word, names)}")
            order += found
        names = {label: names[label] for label in order}
    for name, alike in grouped(names, names.__getitem__).items():
        if len(alike) > 1 and name in wanted.labels.values():
            raise UserError(f"report.names gives {' and '.join(alike)} one name, '{name}'. Give each its own.")
        if len(alike) > 1:
            names |= {label: label for label in alike}
    return names


def _row_labels(runs: list[Run]) -> dict[Run, str]:
    """A model's label, with each argument outside its search space by which its runs differ."""
    labels = {}
    for label, namesakes in grouped(runs, lambda run: run.result.model).items():
        searched = {key for run in namesakes for key in (*searched_keys(run.result), *_space_of(run))}
        keys = [key for run in namesakes for key in run.result.scored_settings if key.startswith("model.")]
        keys = [key for key in dict.fromkeys(keys) if key not in searched]
        chosen = {run: _chosen_arguments(run, keys) for run in namesakes}
        telling = varying(list(chosen.values()), keys)
        places = {run: (_graph_of(run), repr(chosen[run])) for run in namesakes}
        rivals = grouped(places, places.__getitem__)
        by_recipe = {key for alike in rivals.values() for key in varying([run.result.settings for run in alike], keys)}
        for run in namesakes:
            shown = [key for key in keys if key in by_recipe or (key in telling and key in chosen[run])]
            labels[run] = with_settings(label, run.result.settings, shown)
    return labels


def _space_of(run: Run) -> list[str]:
    model = builtin.read(f"model/{run.result.settings['model.id']}") or {}
    return [f"model.{key}" for key in model.get("space", {}).get("model", {})]


def _chosen_arguments(run: Run, keys: list[str]) -> dict[str, Any]:
    """Those that no recipe set. A recipe may rightly give a model other arguments on each graph."""
    result = run.result
    is_built_in = builtin.read(f"model/{result.settings['model.id']}") is not None
    chosen = (key for key in keys if key in result.recipe.changed or not is_built_in)
    return {key: result.settings[key] for key in chosen if key in result.settings}


def _graph_of(run: Run) -> tuple[str, str, str]:
    return run.result.dataset.as_undirected or run.result.dataset.fingerprint, run.result.split.hash, run.result.score


def _column_labels(runs: list[Run]) -> dict[Run, str]:
    """A data set's label, and where that is not enough, whatever tells it from its namesakes."""
    columns = grouped(runs, _graph_of)
    labels: dict[tuple[str, str, str], str] = {}
    for name, namesakes in grouped(columns, lambda graph: columns[graph][0].result.dataset.name).items():
        traits = {graph: _traits(columns[graph][0]) for graph in namesakes}
        keys = varying(list(traits.values()), traits[namesakes[0]])
        labels |= {graph: with_settings(name, traits[graph], keys) for graph in namesakes}
    for label, alike in grouped(labels, labels.__getitem__).items():
        if len(alike) > 1:
            labels |= {graph: f"{label} (graph {graph[0][:6]}, masks {graph[1][:6]})" for graph in alike}
    return {run: labels[_graph_of(run)] for run in runs}


def _traits(run: Run) -> dict[str, Any]:
    settings = run.result.scored_settings
    of_the_data = {key: value for key, value in settings.items() if key.startswith("dataset.") or key == "graph.noise"}
    return of_the_data | {"dataset.score": run.result.score, "split": run.result.split.name, "splits": run.splits}
