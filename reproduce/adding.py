"""Run a study, and pack each of its cells into the package as soon as it has finished."""

import json
import lzma
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from hetero_bench.base.errors import UserError
from hetero_bench.base.files import write_bytes
from hetero_bench.config.overrides import command_line, override_section
from hetero_bench.config.study import value_of
from hetero_bench.records.formats import FORMAT, Record, plain, read_arrays, read_json
from hetero_bench.records.result import Result
from hetero_bench.reports import reference_runs
from hetero_bench.reports.reference_runs import FIRST_CLASS, SUFFIX
from hetero_bench.reports.runs import PREDICTED, is_study_cell
from reproduce.studies import listed_cells, planned, start, words_of

QUANTILES = (np.arange(500) + 0.5) / 500  # as a sample, they have the histogram of all nodes, to 0.2% a bar
SECONDS_BETWEEN_LOOKS = 20


def add(study: str, output: Path, models: list[str], graphs: list[str], keys: list[str], renew: bool) -> bool:
    """Say whether every cell ran. Of the `models` and `graphs`, those that the study lacks are passed over."""
    words = [*words_of(study), *keys, f"study.reference={not renew}"]
    for key, names in {"model": models, "dataset": graphs}.items():
        known = {value_of(cell, key) for cell in listed_cells(study)}
        if chosen := [name for name in names if name in known]:
            words.append(f"study.{key}s=[{','.join(chosen)}]")
        if lacking := [name for name in names if name not in known]:
            print(f"{study} has no {key} {', '.join(lacking)}")
        if names and not chosen:
            return False
    _, cells = planned(words, output)
    waiting = {cell.folder: cell for cell in cells if cell.folder and is_study_cell(cell.folder)}
    with start(words, output) as process:
        while process.returncode is None:
            with suppress(subprocess.TimeoutExpired):
                process.wait(SECONDS_BETWEEN_LOOKS)
            for folder, cell in list(waiting.items()):
                if isinstance(result := cell.result(), Result):
                    pack(result, study)
                    print(f"Added {result.folder.name}", flush=True)
                    del waiting[folder]
    return process.returncode == 0


def pack(result: Result, study: str) -> None:
    if result.score != "accuracy":
        raise UserError(f"{result.title} is scored by {result.score}, but a reference run keeps no probabilities.")
    record = {"result": _portable(result, study), "predicted": _predicted(result), "readings": {}}
    if (readings := result.folder / "readings.npz").exists():
        arrays = {name: array for name, array in read_arrays(readings).items() if name not in ("split", "seed")}
        record["readings"] = {name: _quantiles(array) for name, array in arrays.items()}
    with runs_on(result.dataset.name) as runs:
        runs[result.folder.name] = plain(record)


@contextmanager
def runs_on(dataset: str) -> Iterator[Record]:
    """Yield a data set's packed runs by name, and keep the changes. Together they compress far better than apart."""
    path = reference_runs.SHIPPED / f"{dataset}{SUFFIX}"
    runs = read_json(path, decode=lzma.decompress)["runs"] if path.exists() else {}
    yield runs
    text = json.dumps({"format": FORMAT, "runs": dict(sorted(runs.items()))}, separators=(",", ":"), allow_nan=False)
    write_bytes(path, lzma.compress(text.encode()))


def _portable(result: Result, study: str) -> Record:
    """Leave out this machine's paths, and each replicate's scores by class, which follow from its predictions."""
    unkept = {"commanded": True, "varied": True, "replicates": {"__all__": {"test_by_class"}}}
    values = result.model_dump(exclude_unset=True, exclude=unkept)
    values["config"]["paths"] = {"output": "outputs", "data": "data"}
    values["overrides"] = [word for word in result.overrides if override_section(word) not in ("paths", "mlflow")]
    values["line"] = command_line(["study", *words_of(study)])
    if result.sweep:
        values["sweep"]["study"] = ""
    return values


def _predicted(result: Result) -> list[str]:
    rows = [row for row in result.replicates if row.state == "complete"]
    if not rows:
        return []
    arrays = read_arrays(result.folder / PREDICTED)
    replicates = zip(arrays["split"].tolist(), arrays["seed"].tolist(), strict=True)
    tested = (classes[mask] for classes, mask in zip(arrays["predicted"], arrays["test_mask"], strict=True))
    by_replicate = dict(zip(replicates, tested, strict=True))
    return [(by_replicate[row.split, row.seed] + FIRST_CLASS).astype(np.uint8).tobytes().decode() for row in rows]


def _quantiles(reading: np.ndarray) -> np.ndarray:
    """Turn (replicates, layers, nodes) into (1, layers, quantiles), of the finite values of all replicates."""
    layers = [layer[np.isfinite(layer)].astype(float) for layer in reading.swapaxes(0, 1)]
    return np.array([[np.quantile(layer, QUANTILES) for layer in layers if len(layer)]]).round(3)
