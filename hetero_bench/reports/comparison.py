from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from hetero_bench.base.errors import UserError, suggest
from hetero_bench.base.grouping import grouped
from hetero_bench.config.schema import ReportSettings
from hetero_bench.reports.choosing import choose
from hetero_bench.reports.labels import column_labels
from hetero_bench.reports.pages.page import display_name
from hetero_bench.reports.runs import Run
from hetero_bench.reports.standings import Standings

GRAPH_KEYS = ("graph.neighbors", "graph.self_loops", "graph.features")
STOPPING_KEYS = ("train.epochs", "train.patience", "train.stop")
UNASKED = "report.models or report.datasets does not name it."


@dataclass(frozen=True, eq=False)
class Benchmark:
    """A column holds the runs whose scores can be paired, by the names of their rows."""

    label: str
    name: str
    cells: dict[str, Run]
    unfilled: dict[str, Run]  # which only older code ran
    mlp: Run | None  # even if its row is not shown

    @property
    def any_run(self) -> Run:
        return next(iter((self.cells | self.unfilled).values()))

    @cached_property
    def standings(self) -> Standings:
        return Standings(self.cells)

    @property
    def unequal_budgets(self) -> bool:
        return len({_budget(run) for run in self.cells.values()}) > 1

    @cached_property
    def unequal_graph_keys(self) -> dict[str, dict[str, object]]:
        """Give each such key's values by row. A key does not count for a model that tuned it, or cannot feel it."""
        unequal = {}
        for key in GRAPH_KEYS:
            values = {row: run.result.settings.get(key) for row, run in self.cells.items() if _is_fixed(key, run)}
            if len(set(values.values())) > 1:
                unequal[key] = values
        return unequal


@dataclass(frozen=True, eq=False)
class Comparison:
    rows: dict[str, str]  # each one's label, by its name
    columns: list[Benchmark]
    left_out: dict[Run, str]  # each with the reason
    unfilled: list[Run]  # for each cell that only older code ran

    @classmethod
    def of(cls, runs: Iterable[Run], wanted: ReportSettings | None = None, with_cells: bool = False) -> "Comparison":
        wanted = wanted or ReportSettings()
        lineup = choose(runs, with_cells)
        row_of = lineup.shown | lineup.unfilled
        if not row_of:
            return cls({}, [], lineup.left_out, [])
        column_of = column_labels(list(row_of))
        rows = _chosen(row_of, wanted.models, wanted, "model", lambda run: run.result.model)
        columns = _chosen(column_of, wanted.datasets, wanted, "data set", lambda run: run.result.dataset.name)
        known = {*row_of.values(), *column_of.values()}
        known |= {name for run in (*row_of, *lineup.left_out) for name in (run.result.model, run.result.dataset.name)}
        if unknown := sorted(wanted.labels.keys() - known):
            raise UserError(f"report.names renames '{unknown[0]}', which no run has. {suggest(unknown[0], known)}")

        by_column = grouped(row_of, column_of.__getitem__)
        benchmarks = []
        for column, name in columns.items():
            found = {row_of[run]: run for run in by_column[column]}
            asked = {rows[row]: found[row] for row in rows if row in found}
            cells = {row: run for row, run in asked.items() if run in lineup.shown}
            unfilled = {row: run for row, run in asked.items() if run in lineup.unfilled}
            mlps = (run for run in by_column[column] if run in lineup.shown and run.result.model == "mlp")
            if asked:
                benchmarks.append(Benchmark(column, name, cells, unfilled, next(mlps, None)))
        if not benchmarks:
            raise UserError("None of those models ran on those data sets. Ask for others, or train them first.")

        used = {row for column in benchmarks for row in column.cells | column.unfilled}
        shown = {run for column in benchmarks for run in column.cells.values()}
        unasked = {member: UNASKED for run in lineup.shown if run not in shown for member in run.members}
        return cls(
            rows={name: row for row, name in rows.items() if name in used},
            columns=[column for column in benchmarks if column.cells] or benchmarks,
            left_out=lineup.left_out | unasked,
            unfilled=[run for column in benchmarks for run in column.unfilled.values()],
        )

    @cached_property
    def common(self) -> list[Benchmark]:
        """Return the columns that all rows ran. Means and ranks over any others could not be compared."""
        return [column for column in self.columns if len(column.cells) == len(self.rows)]

    @cached_property
    def overall(self) -> pd.DataFrame:
        scores = [[round(column.cells[row].mean, 12) for row in self.rows] for column in self.common]
        means = pd.DataFrame(scores, columns=list(self.rows), dtype=float)
        return pd.DataFrame({"average": means.mean(), "rank": means.rank(axis=1, ascending=False).mean()})


def _chosen(
    labels: dict[Run, str], asked: Sequence[str] | None, wanted: ReportSettings, noun: str, base: Callable[[Run], str]
) -> dict[str, str]:
    """Return the names to show, by label, in order. Asking for a model or a data set brings its variants too."""
    names = {label: display_name(label, wanted.labels) for label in sorted(set(labels.values()))}
    if asked is not None:
        bases = {label: base(run) for run, label in labels.items()}
        order = []
        for word in asked:
            found = [label for label, name in names.items() if word in (label, name, bases[label])]
            if not found:
                raise UserError(f"No finished run outside a study has the {noun} '{word}'. {suggest(word, names)}")
            order += found
        names = {label: names[label] for label in order}
    for name, alike in grouped(names, names.__getitem__).items():
        if len(alike) > 1 and name in wanted.labels.values():
            raise UserError(f"report.names gives {' and '.join(alike)} one name, '{name}'. Give each its own.")
        if len(alike) > 1:
            names |= {label: label for label in alike}
    return names


def _budget(run: Run) -> tuple[object, ...]:
    """A search that covered its whole space had as many trials as it could use."""
    if not run.trials:
        return ()
    settings, trials = run.result.settings, run.trials
    if run.result.sweep and run.result.state == "complete" and not run.grid_keys:
        trials = max(trials, settings.get("sweep.trials") or 0)
    return trials, *(None if key in run.tuned_keys else settings.get(key) for key in STOPPING_KEYS)


def _is_fixed(key: str, run: Run) -> bool:
    return key not in run.tuned_keys and (run.reads_edges or key == "graph.features")
