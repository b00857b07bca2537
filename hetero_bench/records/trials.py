"""A sweep's finished trials, and trials.csv."""

import csv
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hetero_bench.base.errors import UserError
from hetero_bench.base.files import atomically
from hetero_bench.config.checks import show
from hetero_bench.records.formats import FORMAT

TRIALS = "trials.csv"
DIVERGED = "diverged"
LOST = "lost twice to the machine"  # how the error begins of a trial whose workers crashed
SPLIT_COLUMN = "val_split_"
LEADING, TRAILING = ("trial", "state", "val"), ("started", "seconds", "error", "format")


@dataclass(frozen=True)
class Trial:
    number: int  # Optuna's
    state: str  # complete, pruned or failed
    val: float | None  # the mean over the splits; of a pruned trial, as far as it got
    point: dict[str, Any]
    val_by_split: dict[int, float]
    started: float
    seconds: float
    error: str
    epochs: int | None = None  # trained, over all splits; only the journal has it


def describe_point(point: dict[str, Any]) -> str:
    """For people: `lr=0.01 dropout=0.5`, with a key's section only where it is needed."""
    names = [key.rpartition(".")[2] for key in point]
    words = [
        f"{name if names.count(name) == 1 else key}={f'{value:.4g}' if isinstance(value, float) else show(value)}"
        for name, (key, value) in zip(names, point.items(), strict=True)
    ]
    return " ".join(words) or "the fixed settings"


def write_trials(path: Path, trials: list[Trial], keys: list[str]) -> None:
    splits = sorted({split for trial in trials for split in trial.val_by_split})
    with atomically(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow([*LEADING, *keys, *(f"{SPLIT_COLUMN}{split}" for split in splits), *TRAILING])
        for trial in trials:
            values = [show(trial.point[key]) for key in keys] + [trial.val_by_split.get(s) for s in splits]
            trailing = [trial.started, round(trial.seconds, 3), trial.error, FORMAT]
            writer.writerow([trial.number, trial.state, trial.val, *values, *trailing])


def read_trials(path: Path) -> list[Trial]:
    try:
        with path.open(newline="", encoding="utf-8") as file:
            return [_parse(row) for row in csv.DictReader(file)]
    except (OSError, KeyError, ValueError, TypeError, AttributeError, csv.Error) as error:
        raise UserError(f"{path} is damaged. Run its sweep again, which trains nothing twice.") from error


def _parse(row: dict[str, str]) -> Trial:
    others = {key: text for key, text in row.items() if key not in LEADING + TRAILING}
    splits = [key for key in others if key.startswith(SPLIT_COLUMN)]
    return Trial(
        number=int(row["trial"]),
        state=row["state"],
        val=float(row["val"]) if row["val"] else None,
        point={key: _value(text) for key, text in others.items() if key not in splits},
        val_by_split={int(key.removeprefix(SPLIT_COLUMN)): float(row[key]) for key in splits if row[key]},
        started=float(row["started"]),
        seconds=float(row["seconds"]),
        error=row["error"],
    )


def _value(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text
