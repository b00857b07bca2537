from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from hetero_bench.base.grouping import grouped
from hetero_bench.config import builtin
from hetero_bench.config.checks import show
from hetero_bench.records.migrations.settings import space_keys
from hetero_bench.reports.runs import Run

ALWAYS_TUNABLE = ("model.hidden", "model.layers", "model.dropout")
NAME_THE_CLASS = ("model.id", "model._target_", "model.convention")


def row_labels(runs: list[Run]) -> dict[Run, str]:
    """Give each run its model's label, with each argument outside the search space by which its runs differ."""
    labels = {}
    for label, namesakes in grouped(runs, lambda run: run.result.model).items():
        tunable = {key for run in namesakes for key in tunable_keys(run)}
        keys = [key for run in namesakes for key in run.result.scored_settings if key.startswith("model.")]
        keys = [key for key in dict.fromkeys(keys) if key not in tunable]
        chosen = {run: _chosen_arguments(run, keys) for run in namesakes}
        telling = varying(list(chosen.values()), keys)
        places = {run: (graph_of(run), repr(chosen[run])) for run in namesakes}
        rivals = grouped(places, places.__getitem__)
        by_recipe = {key for alike in rivals.values() for key in varying([run.result.settings for run in alike], keys)}
        for run in namesakes:
            shown = [key for key in keys if key in by_recipe or (key in telling and key in chosen[run])]
            labels[run] = with_settings(label, run.result.settings, shown)
    return {run: labels[run] for run in runs}


def tunable_keys(run: Run) -> set[str]:
    return {*ALWAYS_TUNABLE, *space_keys(run.result.settings), *run.tuned_keys}


def graph_of(run: Run) -> tuple[str, str, str]:
    return run.graph, run.result.split.hash, run.result.score


def column_labels(runs: list[Run]) -> dict[Run, str]:
    """Give each run its data set's label, and where that is not enough, whatever tells it from its namesakes."""
    columns = grouped(runs, graph_of)
    labels: dict[tuple[str, str, str], str] = {}
    for name, namesakes in grouped(columns, lambda graph: columns[graph][0].result.dataset.name).items():
        traits = {graph: _traits(columns[graph][0]) for graph in namesakes}
        keys = varying(list(traits.values()), traits[namesakes[0]])
        labels |= {graph: with_settings(name, traits[graph], keys) for graph in namesakes}
    for label, alike in grouped(labels, labels.__getitem__).items():
        if len(alike) > 1:
            labels |= {graph: f"{label} (graph {graph[0][:6]}, masks {graph[1][:6]})" for graph in alike}
    return {run: labels[graph_of(run)] for run in runs}


def _chosen_arguments(run: Run, keys: list[str]) -> dict[str, Any]:
    """Return those that no recipe set. A recipe may rightly give a model other arguments on each graph."""
    result = run.result
    has_defaults = builtin.read(f"model/{result.settings['model.id']}") or result.authors_settings
    chosen = (key for key in keys if key in result.recipe.changed or not has_defaults)
    return {key: result.settings[key] for key in chosen if key in result.settings}


def _traits(run: Run) -> dict[str, Any]:
    settings = run.result.scored_settings
    of_the_data = {key: value for key, value in settings.items() if key.startswith("dataset.") or key == "graph.noise"}
    of_the_data["split.per_class"] = settings.get("split.per_class")
    return of_the_data | {"dataset.score": run.result.score, "split": run.result.split.name, "splits": run.splits}


def varying(settings: Sequence[Mapping[str, Any]], keys: Iterable[str]) -> list[str]:
    return [key for key in dict.fromkeys(keys) if any(each.get(key) != settings[0].get(key) for each in settings)]


def with_settings(name: str, settings: Mapping[str, Any], keys: Iterable[str]) -> str:
    words = ", ".join(f"{key.rpartition('.')[2]}={show(settings.get(key))}" for key in keys)
    return f"{name} ({words})" if name and words else name or words


def short_value(value: object) -> str:
    return f"{value:.3g}" if isinstance(value, float) else show(value)
