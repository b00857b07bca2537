"""Finished stacks, kept on disk so that a job that is cut short loses only the running ones."""

from pathlib import Path

from hetero_bench.records.formats import read_arrays, write_arrays
from hetero_bench.training.task import Outcome, Replicate


def save_stack(folder: Path, outcomes: list[Outcome]) -> None:
    for outcome in outcomes:
        arrays = {
            "replicate": outcome.replicate,
            "diverged": outcome.state == "diverged",
            "best_epoch": outcome.best_epoch,
            "val": outcome.val,
            "logits": outcome.logits,
            **{f"readings.{name}": value for name, value in outcome.readings.items()},
            **{f"curves.{name}": value for name, value in outcome.curves.items()},
        }
        write_arrays(folder / "split{}_seed{}.npz".format(*outcome.replicate), arrays)


def load_stacks(folder: Path) -> dict[Replicate, Outcome]:
    outcomes = map(_load, folder.glob("split*_seed*.npz"))
    return {outcome.replicate: outcome for outcome in outcomes}


def _load(path: Path) -> Outcome:
    arrays = read_arrays(path)
    readings, curves = (
        {name.removeprefix(prefix): value for name, value in arrays.items() if name.startswith(prefix)}
        for prefix in ("readings.", "curves.")
    )
    return Outcome(
        Replicate(*arrays["replicate"].tolist()),
        state="diverged" if arrays["diverged"] else "complete",
        best_epoch=int(arrays["best_epoch"]),
        val=float(arrays["val"]),
        logits=arrays["logits"],
        readings=readings,
        curves=curves,
    )
