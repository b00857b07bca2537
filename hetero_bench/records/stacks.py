"""Finished stacks, kept on disk so that a job that is cut short need not train them again."""

from pathlib import Path

import numpy as np

from hetero_bench.base.errors import UserError
from hetero_bench.base.terminal import warn
from hetero_bench.records.formats import NewerFormatError, read_arrays, write_arrays
from hetero_bench.training.task import Outcome, Replicate


def save_stack(folder: Path, outcomes: list[Outcome], as_written: bool = False) -> None:
    for outcome in outcomes:
        arrays = {
            "replicate": outcome.replicate,
            "stack": [each.replicate for each in outcomes],
            "as_written": as_written,
            "diverged": outcome.state == "diverged",
            "best_epoch": outcome.best_epoch,
            "val": outcome.val,
            "logits": outcome.logits,
            **{f"readings.{name}": value for name, value in outcome.readings.items()},
            **{f"curves.{name}": value for name, value in outcome.curves.items()},
            **{f"weights.{name}": value for name, value in outcome.weights.items()},
        }
        write_arrays(_path(folder, outcome.replicate), arrays)


def load_stacks(folder: Path, wanted: list[Replicate], as_written: bool = False) -> dict[Replicate, Outcome]:
    """Return those of `wanted` that are there, and that ran a user's class in the same way.

    A stack that was saved only in part is left out, since its other rows might round differently without these.
    """
    outcomes = {}
    for replicate in wanted:
        if (path := _path(folder, replicate)).exists():
            try:
                arrays = read_arrays(path)
                is_whole = all(_path(folder, Replicate(*row)).exists() for row in arrays.get("stack", []))
                if is_whole and arrays.get("as_written", as_written) == as_written:
                    outcomes[replicate] = _outcome(arrays)
            except NewerFormatError:
                raise
            except (UserError, KeyError, TypeError):
                warn(f"{path} is damaged, and is trained again.")
    return outcomes


def _path(folder: Path, replicate: Replicate) -> Path:
    return folder / f"split{replicate.split}_seed{replicate.seed}.npz"


def _outcome(arrays: dict[str, np.ndarray]) -> Outcome:
    readings, curves, weights = (
        {name.removeprefix(prefix): value for name, value in arrays.items() if name.startswith(prefix)}
        for prefix in ("readings.", "curves.", "weights.")
    )
    return Outcome(
        Replicate(*arrays["replicate"].tolist()),
        state="diverged" if arrays["diverged"] else "complete",
        best_epoch=int(arrays["best_epoch"]),
        val=float(arrays["val"]),
        logits=arrays["logits"],
        readings=readings,
        curves=curves,
        weights=weights,
    )
