import csv
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hetero_bench.base.errors import UserError
from hetero_bench.base.files import atomically
from hetero_bench.config.checks import show
from hetero_bench.records.migrations.files import upgrade_trial
from hetero_bench.records.spreadsheet import as_text, from_text

TRIALS, SWEEP_PAGE = "trials.csv", "sweep.html"
FORMAT = 2
DIVERGED = "diverged"
SPLIT_COLUMN = "val_split_"
LEADING, TRAILING = ("split", "trial", "state", "val"), ("started", "seconds", "error", "format")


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
    split: int | None = None  # whose search it belongs to, where each split has its own

    @property
    def name(self) -> str:
        return str(self.number) if self.split is None else f"{self.number} of split {self.split}"


def describe_point(point: dict[str, Any]) -> str:
    """Write it for people, as `lr=0.01 dropout=0.5`. A key has its section only where that is needed."""
    names = [key.rpartition(".")[2] for key in point]
    words = [
        f"{name if names.count(name) == 1 else key}={f'{value:.4g}' if isinstance(value, float) else show(value)}"
        for name, (key, value) in zip(names, point.items(), strict=True)
    ]
    return " ".join(words) or "the fixed settings"


def write_trials(path: Path, trials: list[Trial], keys: list[str]) -> None:
    """A trial of one split's search names that split. Any other has a column for each split's score."""
    splits = sorted({split for trial in trials if trial.split is None for split in trial.val_by_split})
    columns = [*LEADING, *keys, *(f"{SPLIT_COLUMN}{split}" for split in splits), *TRAILING]
    if all(trial.split is None for trial in trials):
        columns.remove("split")
    with atomically(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, columns, extrasaction="ignore")
        writer.writeheader()
        for trial in trials:
            row = {"split": trial.split, "trial": trial.number, "state": trial.state, "val": trial.val}
            row |= {key: _cell(value) for key, value in trial.point.items()}
            row |= {f"{SPLIT_COLUMN}{split}": val for split, val in trial.val_by_split.items()}
            row |= {"started": trial.started, "seconds": round(trial.seconds, 3), "error": as_text(trial.error)}
            writer.writerow(row | {"format": FORMAT})


def read_trials(path: Path) -> list[Trial]:
    try:
        with path.open(newline="", encoding="utf-8") as file:
            return [_parse(upgrade_trial(row)) for row in csv.DictReader(file)]
    except (OSError, KeyError, ValueError, TypeError, AttributeError, csv.Error) as error:
        raise UserError(f"{path} is damaged. Run its sweep again, which trains nothing twice.") from error


def _parse(row: dict[str, str]) -> Trial:
    row = {key: from_text(cell) for key, cell in row.items()}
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
        split=int(row["split"]) if "split" in row else None,
    )


def _cell(value: Any) -> str:
    """Write a swept value. Text gets quotes if it would otherwise be read back as a number, `true` or the like."""
    if not isinstance(value, str):
        return show(value)
    return as_text(value) if _value(value) == value else json.dumps(value, ensure_ascii=False)


def _value(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text
