import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from hetero_bench.base.errors import UserError
from hetero_bench.config.checks import show
from hetero_bench.config.overrides import override_key, override_section, override_value
from hetero_bench.config.protocol import EXECUTION_KEYS, LABEL_KEYS, SCORED_SECTIONS
from hetero_bench.config.trees import flatten
from hetero_bench.data.own.settings import PATH_KEYS
from hetero_bench.records.formats import read_arrays
from hetero_bench.records.kept_source import SOURCE
from hetero_bench.records.result import RESULT, Result
from hetero_bench.records.saved_model import DESCRIPTION, MODEL
from hetero_bench.records.trials import TRIALS, Trial, describe_point, read_trials

STATUS = {"complete": "FINISHED", "pruned": "FINISHED", "interrupted": "KILLED", "failed": "FAILED"}
CURVES = ("train_loss", "val_loss", "val_score")
CURVE_POINTS = 100  # logging every epoch would take seconds and megabytes a run
NAME_LENGTH, PARAM_LENGTH = 250, 6000  # MLflow's limits
LATEST_TIME = 2**35  # in seconds: the year 3058

# The user's files may be moved. The fingerprint says whether they hold the same graph.
PATH_PARAMS = {f"dataset.{key}" for key in (*PATH_KEYS, "args.root")}
NAMED_SECTIONS = (*SCORED_SECTIONS, "recipe", "sweep")
UNNAMED_KEYS = {*LABEL_KEYS, *EXECUTION_KEYS, *PATH_PARAMS, "sweep.job", "sweep.jobs", "sweep.workers"}
VALUE_LENGTH = 20  # in a run's name

Numbers = dict[str, float | None]


def full_name(result: Result) -> str:
    """Add the chosen settings that the labels do not show, as in `gcn on texas, lr=0.05 graph.noise=0.5`.

    MLflow's table cuts a long name, so those that differ between the jobs of one command come first.
    """
    name = result.title + (", tuned" if result.sweep else "")
    if result.member_of:
        return name
    typed = {override_key(override): override_value(override) for override in result.overrides}
    searched = result.sweep.keys if result.sweep else []
    changed = {key: None for key in result.recipe.changed if key not in typed and key not in searched}  # in a file
    words = []
    for key, typed_value in sorted((typed | changed).items(), key=lambda pair: pair[0] not in result.varied):
        value = show(result.settings.get(key, typed_value))
        if override_section(key) in NAMED_SECTIONS and key not in UNNAMED_KEYS and not _shows(result, key, value):
            short_key = re.sub(r"^(sweep\.space\.)?(train|model)\.", "", key)
            short_value = value if len(value) <= VALUE_LENGTH else f"{value[: VALUE_LENGTH - 1]}…"
            words.append(f"{short_key}={short_value}")
    return f"{name}, {' '.join(words)}" if words else name


def _shows(result: Result, key: str, value: str) -> bool:
    section, _, name = key.partition(".")
    label = _labels(result).get(section)
    if label is None:
        return False
    if not name:
        return value in ("custom", "files", "pyg") or label.partition("-")[0].lower() == value.lower()
    if name == "_target_":
        return value.rpartition(".")[2] in label
    if name.startswith("args."):
        return value in label
    return f"-{name.rpartition('.')[2]}_{value}" in label


def check(result: Result) -> None:
    """Refuse a folder that could be logged only in part."""
    environment = result.environment
    times = _is_time(environment.started) and _is_time(environment.ended)
    if not (times and result.state in STATUS and re.fullmatch(r"\w+", result.id + (result.member_of or ""))):
        raise UserError(
            f"{result.folder / RESULT} has an impossible id, state or time. Restore it, or run its job again."
        )
    curves(result)  # each of the two refuses a damaged file
    trials(result)


def params(result: Result) -> dict[str, str]:
    values = _labels(result)
    if not result.sweep or result.state == "complete":  # until then, a sweep's settings are open
        values |= {
            "split": result.split.name,
            "split.hash": result.split.hash,
            "recipe": result.recipe.name,
            "dataset.fingerprint": result.dataset.fingerprint,
            **flatten({section: result.config[section] for section in SCORED_SECTIONS}),
        }
    if sweep := result.sweep:
        values |= {"sweep": sweep.name, "sweep.select": sweep.select}
        if sweep.best_by_split:
            values |= dict.fromkeys(sweep.keys, "per split")
    left_out = (*EXECUTION_KEYS, "model.members.")  # the members are runs of their own
    return _as_params({key: value for key, value in values.items() if not key.startswith(left_out)})


def metrics(result: Result) -> Numbers:
    values: Numbers = {}
    for part, spread in {"val": result.val, "test": result.test, "backtest": result.backtest}.items():
        if spread:
            values |= {f"{part}_{result.score}_mean": spread.mean, f"{part}_{result.score}_std": spread.std}
    values["replicates"] = sum(row.state == "complete" for row in result.replicates)
    if result.sweep:
        values |= {f"trials_{state}": number for state, number in result.sweep.counts.items()}
    values |= {f"weight_{member.name}": member.weight for member in result.members}
    values |= {"parameters": result.parameters, "epoch_seconds": result.environment.epoch_seconds}
    return values | result.graph_metrics.numbers | {"seconds": result.environment.seconds}


def curves(result: Result) -> list[tuple[str, float, int]]:
    """Return (name, value, epoch) for the mean over the replicates still running, at evenly spaced epochs."""
    path = result.folder / "curves.npz"
    if result.state == "interrupted" or not path.exists():
        return []  # a requeued job would lay a second curve over the first
    arrays, points = read_arrays(path), []
    for name in CURVES:
        curve = arrays.get(name)
        if curve is None or curve.ndim != 2 or curve.dtype.kind != "f":
            raise UserError(f"{path} is damaged: it has no table {name}. Restore it, or delete it.")
        epochs = curve.shape[1]
        for epoch in np.linspace(0, epochs - 1, min(epochs, CURVE_POINTS)).round().astype(int).tolist():
            if values := curve[np.isfinite(curve[:, epoch]), epoch].tolist():
                points.append((name.replace("score", result.score), sum(values) / len(values), epoch))
    return points


def files(result: Result) -> list[Path]:
    """Return the files that become artifacts, relative to the result's folder."""
    paths = list(result.folder.glob("[!.]*"))
    if (result.folder / MODEL / DESCRIPTION).exists() and not result.member_of:
        paths += (result.folder / MODEL).rglob("*")
    if result.keeps_source:
        paths += (result.folder / SOURCE).rglob("*")
    return sorted(path.relative_to(result.folder) for path in paths if path.is_file())


def trials(result: Result) -> list[Trial]:
    """Return those that get a child run. A split's own search shows its winner alone, or the table would drown."""
    path = result.folder / TRIALS
    found = read_trials(path) if path.exists() else []
    for trial in found:
        if trial.state not in STATUS or not (_is_time(trial.started) and _is_time(trial.started + trial.seconds)):
            raise UserError(
                f"{path} is damaged at trial {trial.number}. Run its sweep again, which trains nothing twice."
            )
    shown = [trial for trial in found if trial.split is None]
    winners = result.sweep.best_by_split if result.sweep else {}
    for split, point in winners.items():
        shown += [trial for trial in found if trial.split == split and _as_params(trial.point) == _as_params(point)]
    return shown


def trial_name(result: Result, trial: Trial) -> str:
    """The settings come first: they are what tells a sweep's children apart in a narrow column."""
    ending = "" if trial.state == "complete" else f", {trial.state}"
    split = "" if trial.split is None else f"split {trial.split}: "
    return f"{split}{describe_point(trial.point)} ({result.title}{ending})"


def trial_params(result: Result, trial: Trial) -> dict[str, str]:
    return _as_params(_labels(result) | trial.point)


def trial_metrics(result: Result, trial: Trial) -> Numbers:
    """A pruned trial's score covers fewer epochs or splits, so it gets a name of its own."""
    name = f"val_{result.score}_{'mean' if trial.state == 'complete' else 'when_pruned'}"
    return {name: trial.val, "seconds": round(trial.seconds, 3)}


def _labels(result: Result) -> dict[str, str]:
    return {"model": result.model, "dataset": result.dataset.name}


def _as_params(values: Mapping[str, Any]) -> dict[str, str]:
    """Cut them as MLflow cuts them, so that they equal what it has stored."""
    return {key: show(value)[:PARAM_LENGTH] for key, value in values.items()}


def _is_time(seconds: float) -> bool:
    return 0 <= seconds < LATEST_TIME
