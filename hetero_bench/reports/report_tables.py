import os
import shlex
from collections.abc import Callable, Sequence
from pathlib import Path

import pandas as pd

from hetero_bench.base.errors import listing
from hetero_bench.base.grouping import grouped
from hetero_bench.config.checks import show
from hetero_bench.config.overrides import command_line, config_flags, override_key
from hetero_bench.config.protocol import changes_data
from hetero_bench.records.result import Result
from hetero_bench.reports.comparison import Comparison
from hetero_bench.reports.labels import ALWAYS_TUNABLE, NAME_THE_CLASS, short_value
from hetero_bench.reports.pages.page import Block, Command, Heading, Row, Tabular, number
from hetero_bench.reports.runs import Run

USUAL_KEYS = ("train.lr", "train.weight_decay", *ALWAYS_TUNABLE)
STOPPING_KEYS = ("train.epochs", "train.patience")
AT_FULL_SPEED, NOT_AT_FULL_SPEED = ("built in", "accelerated", "–"), "*"
MOST_NAMED = 4  # runs, for each reason


def hyperparameters(comparison: Comparison) -> Tabular:
    rows: list[Row] = []
    numbers = []
    for row, label in comparison.rows.items():
        runs = {column: column.cells[row] for column in comparison.columns if row in column.cells}
        keys = _hyperparameters(list(runs.values()))
        for key in keys:
            values = (runs[c].result.settings.get(key) if c in runs else None for c in comparison.columns)
            rows.append([row if key == keys[0] else "", key, *("–" if v is None else short_value(v) for v in values)])
        for column, run in runs.items():
            numbers += [(label, column.label, *entry) for entry in _by_split(run, keys)]
    caption = "The hyperparameters."
    if any(run.has_own_search for column in comparison.columns for run in column.cells.values()):
        caption += " Where each split chose its own on validation, these are the ones that stand for all splits."
    header = ["Model", "Key", *(column.name for column in comparison.columns)]
    frame = pd.DataFrame(numbers, columns=["model", "dataset", "split", "seed", "key", "value", "tuned"])
    return Tabular("hyperparameters", caption, header, rows, frame, labels=2, bare="hyperparameters")


def _hyperparameters(runs: list[Run]) -> list[str]:
    """List the usual keys that the model has, those that no recipe set, and its rule for stopping."""
    given = {key for run in runs for key in (*run.result.recipe.changed, *run.result.arguments)}
    given |= {key for run in runs for key in run.result.authors_settings}
    tuned = {key for run in runs for key in run.tuned_keys}
    own = ({key for key in given if not (changes_data(key) or "adapter." in key)} | tuned) - {
        *STOPPING_KEYS,
        *NAME_THE_CLASS,
    }
    keys = dict.fromkeys([*USUAL_KEYS, *sorted(own), *STOPPING_KEYS])
    return [key for key in keys if any(key in run.tuned_keys or _uses(run.result, key) for run in runs)]


def _uses(result: Result, key: str) -> bool:
    if key.startswith("train.") and result.parameters is None and not result.members:  # it is fitted in one go
        return False
    if key in ALWAYS_TUNABLE and result.settings.get("model.convention"):  # it is passed only on request
        return key in (*result.arguments, *result.recipe.changed)
    return result.settings.get(key) is not None


def _by_split(run: Run, keys: list[str]) -> list[tuple[object, ...]]:
    entries: list[tuple[object, ...]] = []
    for portion in run.portions:
        result = portion.result
        for split in portion.splits:
            values = result.settings | result.points_by_split.get(split, {})
            entries += [(split, values["seed"], key, show(values.get(key)), key in run.tuned_keys) for key in keys]
    return entries


def search_spaces(comparison: Comparison) -> list[Tabular]:
    entries = [
        (row, key, _searched(run, key), column.name)
        for row in comparison.rows
        for column in comparison.columns
        if (run := column.cells.get(row)) and run.has_own_search
        for key in sorted(run.tuned_keys)
    ]
    rows: list[Row] = []
    for row, own in grouped(entries, lambda entry: entry[0]).items():
        for place, ((key, values), alike) in enumerate(sorted(grouped(own, lambda entry: entry[1:3]).items())):
            where = "all" if len(alike) == len(comparison.columns) else ", ".join(entry[3] for entry in alike)
            rows.append(["" if place else row, key, values, where])
    caption = "The search spaces. A range includes its ends: log is log-uniform, and int has whole numbers."
    header = ["Model", "Key", "Values", "Data sets"]
    return [Tabular("search_spaces", caption, header, rows, labels=4, bare="search_spaces")] if rows else []


def _searched(run: Run, key: str) -> str:
    values = run.result.settings.get(f"sweep.space.{key}")
    if key in run.grid_keys:
        values = [member.result.settings.get(key) for member in run.members]
    return ", ".join(dict.fromkeys(map(show, values if isinstance(values, list) else [values])))


def costs(comparison: Comparison) -> Tabular:
    kinds: dict[str, Callable[[Result], str]] = {
        "Parameters": lambda result: number(result.parameters),
        "Time per epoch (ms)": _epoch_time,
        "How it ran": how_it_ran,
        "Peak memory (MB)": lambda result: _scaled(result.environment.peak_bytes, 1e-6, digits=1),
    }
    columns = comparison.columns
    rows: list[Row] = []
    for row in comparison.rows:
        for place, (name, cost) in enumerate(kinds.items()):
            values = (cost(column.cells[row].result) if row in column.cells else "–" for column in columns)
            rows.append(["" if place else row, name, *values])
    devices = sorted({run.result.environment.device_name for column in columns for run in column.cells.values()})
    caption = (
        f"The costs of one replicate, on {' or '.join(devices)}. The memory is that of its tensors. "
        "The times are each run's own, with whatever else the machine was doing."
    )
    if any(_epoch_time(run.result).endswith(NOT_AT_FULL_SPEED) for column in columns for run in column.cells.values()):
        caption += (
            f" A time with {NOT_AT_FULL_SPEED} is that of a training which spilled, ran in batches or lacked an "
            "acceleration, so it cannot be compared with the others."
        )
    header = ["Model", "Cost", *(column.name for column in columns)]
    return Tabular("costs", caption, header, rows, labels=2, bare="costs")


def how_it_ran(result: Result) -> str:
    environment, settings = result.environment, result.settings
    if environment.epoch_seconds is None:
        return "–"
    if environment.spilled:
        return "spilled"
    if settings.get("train.batch_size"):
        return "in batches"
    told = environment.acceleration
    if told and told.faster:
        return "partly accelerated" if told.slow else "accelerated"
    if told or settings.get("model.convention") or "." in str(settings.get("model.conv")):
        return "as written"
    lacks_kernels = environment.kernels is False and environment.device == "cpu" and result.parameters is not None
    return "without kernels" if lacks_kernels else "built in"


def _epoch_time(result: Result) -> str:
    mark = "" if how_it_ran(result) in AT_FULL_SPEED else NOT_AT_FULL_SPEED
    return _scaled(result.environment.epoch_seconds, 1000, digits=2) + mark


def _scaled(value: float | None, factor: float, digits: int) -> str:
    return number(None if value is None else factor * value, digits)


def left_out(comparison: Comparison, output: Path, skipped: Sequence[str]) -> list[Block]:
    """`skipped` has a reason for each folder that could not be read."""
    reasons = comparison.left_out
    rows: list[Row] = [
        [why, listing(sorted({run.result.title for run in runs}), MOST_NAMED), str(len(runs))]
        for why, runs in grouped(reasons, reasons.__getitem__).items()
    ]
    rows += [[why, "", "1"] for why in skipped]
    if not rows:
        return []
    each = [(run.result.model, run.result.dataset.name, run.mean, reasons[run], place(run, output)) for run in reasons]
    numbers = pd.DataFrame(each, columns=["model", "dataset", "mean", "why", "run"])
    caption = "These runs are not in the tables. left_out.csv names their folders."
    blocks: list[Block] = [
        Heading("Left out"),
        Tabular("left_out", caption, ["Why", "Which", "Runs"], rows, numbers, labels=2),
    ]
    if comparison.unfilled:
        blocks.append("A cell that only older code ran is empty. To fill it, run:")
        blocks.append(Command("\n".join(dict.fromkeys(_command(run) for run in comparison.unfilled))))
    return blocks


def place(run: Run, output: Path) -> str:
    return Path(os.path.relpath(run.result.folder, output)).as_posix()


def _command(run: Run) -> str:
    """A run that was joined from several needs the multirun that made them."""
    result = run.result
    if len(run.members) > 1 and result.line:
        return result.line
    words = [word for word in result.overrides if override_key(word) != "sweep.job"]
    return command_line(words, config_flags(shlex.split(result.line or "")))
