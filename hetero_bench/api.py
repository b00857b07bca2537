"""The Python API runs the command line's jobs from a script or a notebook. docs/python.md describes it."""

import hashlib
import os
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from hetero_bench.base.errors import UserError
from hetero_bench.base.files import write_bytes
from hetero_bench.base.terminal import note
from hetero_bench.base.watching import freezing
from hetero_bench.cli import messages
from hetero_bench.cli.composing import compose_job, own_hydra
from hetero_bench.config.checks import build, show
from hetero_bench.config.overrides import override_key, override_section
from hetero_bench.data.graph import dense
from hetero_bench.data.own.files import Files
from hetero_bench.data.own.formats.content import Held
from hetero_bench.data.own.held import hold_data, hold_table, is_directed
from hetero_bench.data.own.settings import PATH_KEYS
from hetero_bench.data.splits import PARTS, choose_splits
from hetero_bench.records.result import Result

if TYPE_CHECKING:
    import pandas as pd
    from torch import nn
    from torch_geometric.data import Data

Given: TypeAlias = "Data | Mapping[str, Any]"

GRAPHS = "graphs"  # in the output folder, for those that `train` is given
# Hydra, torch's random numbers and the import system belong to the process, so threads take turns.
_turn = threading.RLock()


def load(name: str, *overrides: str) -> "Data":
    """Return a data set with `x`, `y`, `edge_index` as stored, and three masks of shape (nodes, splits)."""
    with _as_the_command():
        import torch
        from torch_geometric.data import Data

        job = compose_job((f"dataset={name}", *overrides))
        graph, given_splits = job.graphs.load(job.config)
        splits = choose_splits(given_splits, graph.y, job.config.split).members
    masks = {f"{part}_mask": np.stack([getattr(split, part) for split in splits], axis=1) for part in PARTS}
    edges = {key: values for key, values in graph.edges._asdict().items() if values is not None}
    arrays = {"x": dense(graph.x), "y": graph.y} | edges | masks
    return Data(**{key: torch.tensor(array) for key, array in arrays.items()})


def train(*overrides: str, model: "type[nn.Module] | str | None" = None, data: "Given | str | None" = None) -> Result:
    """Run `hetero-bench <overrides>` and return its result. `model` may be any class; `data` is as for `predict`."""
    with _as_the_command():
        from hetero_bench.running.train import train as train_job

        overrides = (*overrides, *_model_overrides(model, overrides))
        if data is not None:
            overrides = (*overrides, *_data_overrides(data, overrides))
        job = compose_job(overrides, model_class=model if isinstance(model, type) else None)
        return train_job(job)


def predict(run: "str | Path | Result", data: "Given | None" = None, explain: object = None) -> "pd.DataFrame":
    """Score a graph with the models that a run saved, and return the columns of predictions.csv.

    `data` is a PyG `Data`; or the keys of `dataset=files`, with paths or tables, as in {"nodes": …, "edges": …}.
    Without it, the run's own graph is scored. With an id or several in `explain`, it returns instead the columns of
    explanations.csv: what moved those nodes' scores most.
    """
    folder = run.folder if isinstance(run, Result) else Path(run).expanduser().absolute()
    with _as_the_command():
        from hetero_bench.predicting.new_graph import predict as predict_graph

        reader = None if data is None else _reader(data, needs_labels=False)
        typed = {key for key, value in data.items() if value is not None} if isinstance(data, Mapping) else set()
        frame, backtest, reasons = predict_graph(folder, reader, typed, compose_job(()).data, _ids(explain))
    if backtest:
        note(f"Backtest: {backtest}")
    return frame if reasons is None else reasons


def results(folder: str | Path = "outputs") -> "pd.DataFrame":
    """Return one row for each run in an output folder."""
    from hetero_bench.reports.runs import results_frame

    return results_frame(Path(folder).expanduser().absolute())


@contextmanager
def _as_the_command() -> Iterator[None]:
    """What the command would print as an error is raised as a `UserError`."""
    try:
        with _turn, _usual_torch(), own_hydra(), freezing():
            yield
    except UserError:
        raise
    except Exception as error:
        if message := messages.explain(error):
            raise UserError(message) from error
        raise


@contextmanager
def _usual_torch() -> Iterator[None]:
    """Run with gradients and in float32, as a new process does, whatever the caller has set."""
    import torch

    callers_dtype = torch.get_default_dtype()
    torch.set_default_dtype(torch.float32)
    try:
        with torch.inference_mode(False), torch.enable_grad(), torch.autocast("cpu", enabled=False):
            yield
    finally:
        torch.set_default_dtype(callers_dtype)


def _ids(given: Any) -> list[str]:
    if given is None:
        return []
    given = given.tolist() if hasattr(given, "tolist") else given  # a tensor, an array or a column
    ids = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not ids:
        raise UserError("explain= lists no id. Give it one, or leave it out to get the predictions.")
    return list(map(str, ids))


def _model_overrides(model: object, overrides: tuple[str, ...]) -> list[str]:
    from torch import nn

    if model is None:
        return []
    keys = {override_key(str(override)) for override in overrides}
    if ("model" if isinstance(model, str) else "model._target_") in keys:
        raise UserError("The model is given twice, as an override and as model=. Remove one.")
    if isinstance(model, str):
        return [f"model={model}"]
    if not (isinstance(model, type) and issubclass(model, nn.Module)):
        raise UserError("model= takes a subclass of torch.nn.Module. Pass the class itself, as in model=MyNet.")
    target = f"model._target_='{model.__module__}.{model.__name__}'"
    return [target] if "model" in keys else ["model=custom", target]


def _reader(data: Given, needs_labels: bool) -> Files:
    """What is no file is held in memory."""
    if not isinstance(data, Mapping):
        return Files(path=hold_data(data, needs_labels))
    keys, paths = {}, dict[str, Any]()
    for key, value in data.items():
        if isinstance(value, np.ndarray | np.generic):  # MLflow's server makes an array of every JSON value
            value = value.tolist()
        if key not in PATH_KEYS or value is None:
            keys[key] = list(value) if isinstance(value, tuple) else value
        elif isinstance(value, str | os.PathLike):
            paths[key] = Path(value).expanduser()
        elif key == "path":
            raise UserError('data["path"] takes the path of a file. Give tables as "nodes" and "edges".')
        else:
            paths[key] = hold_table(f'data["{key}"]', value)
    return replace(build(Files, keys, "data"), **paths)


def _data_overrides(data: "Given | str", overrides: tuple[str, ...]) -> list[str]:
    keys = {override_key(str(override)) for override in overrides}
    if keys & {"dataset", "dataset.path"}:
        raise UserError("The graph is given twice, as an override and as data=. Remove one.")
    if isinstance(data, str):
        return [f"dataset={data}"]
    reader = _reader(data, needs_labels=True)
    values = {key: value for key, value in vars(reader).items() if value != getattr(Files, key)}
    if twice := [key for key in values if f"dataset.{key}" in keys]:
        raise UserError(f"dataset.{twice[0]} is given twice, as an override and in data=. Remove one.")
    if not isinstance(data, Mapping) and "dataset.directed" not in keys:
        values["directed"] = is_directed(data, as_files_are="model=auto" in overrides)
    where = tuple(override for override in overrides if override_section(str(override)) == "paths")
    values |= _saved(values, compose_job(where).config.paths.output / GRAPHS)
    return ["dataset=files", *(f"dataset.{key}={_written(value)}" for key, value in values.items())]


def _saved(values: Mapping[str, Any], folder: Path) -> dict[str, Path]:
    """What is held in memory is saved beside the runs, so that a folder's rerun.yaml and every worker can read it."""
    held = {key: value.content for key, value in values.items() if isinstance(value, Held)}
    digest = hashlib.sha256()
    for content in held.values():
        digest.update(content)
    stem = f"graph_{digest.hexdigest()[:8]}"
    paths = {key: folder / (f"{stem}.npz" if key == "path" else f"{stem}_{key}.parquet") for key in held}
    for key, path in paths.items():
        if not path.exists():
            write_bytes(path, held[key])
    return paths


def _written(value: object) -> str:
    """Write the value of an override. `compose_job` quotes it, and the reader takes a list of columns apart."""
    if isinstance(value, tuple):
        return "[" + ",".join('"' + name.replace('"', '""') + '"' for name in value) + "]"
    return show(value)
