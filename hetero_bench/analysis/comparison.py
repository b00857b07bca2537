"""Sorting runs into the cells of a models × data sets table."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import pandas as pd

from hetero_bench.analysis.runs import Run
from hetero_bench.analysis.selection import best_run
from hetero_bench.analysis.statistics import p_against_best
from hetero_bench.config.checks import show
from hetero_bench.config.protocol import scored_in
from hetero_bench.config.recipes import Published
from hetero_bench.terminal import count

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)

GRAPH_KEYS = ("graph.neighbors", "graph.self_loops", "graph.features")


@dataclass(frozen=True, eq=False)
class Contender:
    """All runs of one model's label on one graph, one set of splits and one score."""

    runs: list[Run]

    @cached_property
    def run(self) -> Run:
        return best_run(self.runs)

    @cached_property
    def tried(self) -> int:
        """The settings that validation chose among: the searches' trials, and each distinct plain run."""
        searches = grouped((run for run in self.runs if run.trials), lambda run: run.sweep_name)
        plain = {repr(sorted(scored_in(run.result.config).items())) for run in self.runs if not run.trials}
        return len(plain) + sum(max(run.trials for run in runs) for runs in searches.values())

    @property
    def budget(self) -> str:
        searched = any(run.trials for run in self.runs)
        return count(self.tried, "trial") if searched else "untuned" if self.tried == 1 else f"best of {self.tried}"

    @property
    def published(self) -> Published | None:
        return None if self.run.shortfalls else self.run.result.published


@dataclass(frozen=True, eq=False)
class Benchmark:
    """The cells whose scores can be paired."""

    name: str
    cells: dict[str, Contender]

    @property
    def first(self) -> Run:
        return next(iter(self.cells.values())).run

    @cached_property
    def p_values(self) -> dict[str, float]:
        return p_against_best({model: cell.run.by_split for model, cell in self.cells.items()}, self.first.sizes)

    @property
    def unequal_budgets(self) -> bool:
        return len({cell.tried for cell in self.cells.values()}) > 1

    @property
    def unequal_graph_keys(self) -> list[str]:
        return varying([cell.run.result.settings for cell in self.cells.values()], GRAPH_KEYS)


def columns_of(runs: Iterable[Run]) -> list[Benchmark]:
    ordered = sorted((run for run in runs if run.scored), key=lambda run: run.result.environment.started)
    groups = list(
        grouped(ordered, lambda run: (run.result.dataset.fingerprint, run.result.split.hash, run.result.score)).values()
    )
    columns = [
        Benchmark(
            name, {model: Contender(own) for model, own in sorted(grouped(group, lambda run: run.result.model).items())}
        )
        for name, group in zip(_names([group[0] for group in groups]), groups, strict=True)
    ]
    return sorted(columns, key=lambda column: column.name)


def average_ranks(columns: Sequence[Benchmark]) -> tuple[dict[str, float], list[Benchmark]]:
    """Ranks mean nothing across different fields, so take the largest block of models that all ran everywhere."""

    def covered(models: list[str]) -> list[Benchmark]:
        return [column for column in columns if column.cells.keys() >= set(models)]

    fields = [list(column.cells) for column in columns if len(column.cells) > 1]
    if not fields:
        return {}, []
    models = max(fields, key=lambda field: len(field) * len(covered(field)))
    means = pd.DataFrame([[round(c.cells[m].run.mean, 12) for m in models] for c in covered(models)], columns=models)
    return dict(zip(models, means.rank(axis=1, ascending=False).mean(), strict=True)), covered(models)


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def varying(settings: Sequence[Mapping[str, Any]], keys: Iterable[str]) -> list[str]:
    return [key for key in dict.fromkeys(keys) if any(own.get(key) != settings[0].get(key) for own in settings)]


def _names(runs: list[Run]) -> list[str]:
    """A data set's label, and where that is not enough, whatever tells it from its namesakes."""
    traits = [
        {key: value for key, value in run.result.settings.items() if key.startswith("dataset.") or key == "graph.noise"}
        | {"split": run.result.split.name, "splits": run.splits}
        for run in runs
    ]
    names = [run.result.dataset.name for run in runs]
    for indices in grouped(range(len(runs)), lambda index: runs[index].result.dataset.name).values():
        own = [traits[index] for index in indices]
        keys = [key for key in varying(own, own[0]) if key not in ("dataset.name", "dataset.nic_neighbors")]
        for index in indices:
            words = [f"{key.rpartition('.')[2]}={show(traits[index].get(key))}" for key in keys]
            names[index] += f" ({', '.join(words)})" if words else ""
    return [
        name
        if names.count(name) == 1
        else f"{name} (graph {run.result.dataset.fingerprint[:6]}, masks {run.result.split.hash[:6]})"
        for name, run in zip(names, runs, strict=True)
    ]
