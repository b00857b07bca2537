"""With `settings: tuned`, a cell takes the settings that a sweep found for its model on its graph."""

from collections.abc import Sequence
from typing import Any

from hetero_bench.config.protocol import changes_data, scored_values
from hetero_bench.config.schema import Config
from hetero_bench.config.study import SETTINGS, Values
from hetero_bench.experiment.experiment import Experiment
from hetero_bench.records.migrations.digests import equal_sources
from hetero_bench.reports.choosing import Precedence, ranked
from hetero_bench.reports.labels import NAME_THE_CLASS, tunable_keys
from hetero_bench.reports.runs import Run


def origins_of(cell: Values, common: Values) -> list[Values]:
    """Say where to look for a cell's tuning: at the cell itself, and then at the model and graph that it varies."""
    own = {key: value for key, value in cell.items() if key != SETTINGS}
    on_plain_graph = {key: value for key, value in own.items() if not key.startswith(("graph.", "train."))}
    bare = {key: value for key, value in on_plain_graph.items() if not _is_of_model(key)}
    shared = {key: value for key, value in common.items() if _is_of_model(key) and not isinstance(value, list)}
    if own.get("model") == "custom":  # which is nothing without its class
        return [own, on_plain_graph, bare | shared | {key: own[key] for key in NAME_THE_CLASS if key in own}]
    return [own, on_plain_graph, bare | shared, bare]


def _is_of_model(key: str) -> bool:
    return key.lstrip("+").startswith("model.")


def find_winner(experiment: Experiment, runs: Sequence[Run]) -> Run | None:
    """Find the tuning of this model's present code on this graph, chosen as the report chooses a cell's run.

    One on the same kind of splits comes first, and then one with the same untuned arguments.
    """
    config = experiment.config
    sources = equal_sources(experiment.source.digest, is_built_in=config.model.convention is None)
    alike = [
        run
        for run in runs
        if (run.result.model, run.result.score) == (config.model.name, experiment.score)
        and run.result.dataset.fingerprint == experiment.graph.fingerprint
        and run.result.source in sources
        and run.result.state == "complete"
        and not (run.is_cell and config.sweep.active)  # which may be this very study's
    ]
    tunable = {key for run in alike for key in tunable_keys(run)}
    fixed = {key: value for key, value in scored_values(config).items() if _is_of_model(key) and key not in tunable}

    def fit(run: Run) -> tuple[object, ...]:
        arguments = sum(run.result.settings.get(key) == value for key, value in fixed.items())
        return run.result.split.name == experiment.splits.name, not run.is_cell, arguments, Precedence.of(run)

    return max((run for run in ranked(alike) if run.has_own_search), key=fit, default=None)


def settings_of(winner: Run, config: Config) -> dict[str, Any]:
    """Return those that `config` has too, but for the data, the splits and the seeds."""
    added = winner.tuned_keys if config.model.convention else set()  # a sweep adds a class's own arguments
    return {
        key: winner.result.settings[key]
        for key in (*scored_values(config), *sorted(added))
        if key.startswith(("model.", "graph.", "train."))
        and key in winner.result.settings
        and key not in NAME_THE_CLASS
        and not changes_data(key)
    }
