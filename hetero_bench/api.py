"""The Python API: the command line's jobs, from a script or a notebook. docs/python.md describes it."""

import hashlib
import io
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np

from hetero_bench.base import frozen
from hetero_bench.base.errors import UserError
from hetero_bench.base.files import write_bytes
from hetero_bench.base.terminal import warn
from hetero_bench.cli.composing import compose_job, own_hydra
from hetero_bench.cli.messages import explain
from hetero_bench.config.checks import build
from hetero_bench.config.overrides import override_key, override_section
from hetero_bench.data.graph import dense
from hetero_bench.data.own.settings import PATH_KEYS, Files
from hetero_bench.data.splits import PARTS, choose_splits
from hetero_bench.records.result import Result

if TYPE_CHECKING:
    import pandas as pd
    from torch import nn
    from torch_geometric.data import Data

GRAPHS = "graphs"  # in the output folder, for those that `train` is given


def load(name: str, *overrides: str) -> "Data":
    """A data set with `x`, `y`, `edge_index` as stored, and three masks of shape (nodes, splits)."""
    import torch
    from torch_geometric.data import Data

    with _as_the_command():
        job = compose_job((f"dataset={name}", *overrides))
        graph, given_splits = job.graphs.load(job.config)
        splits = choose_splits(given_splits, graph.y, job.config.split).members
    masks = {f"{part}_mask": np.stack([getattr(split, part) for split in splits], axis=1) for part in PARTS}
    arrays = {"x": dense(graph.x), "y": graph.y, "edge_index": graph.edge_index} | masks
    return Data(**{key: torch.tensor(array) for key, array in arrays.items()})


def train(*overrides: str, model: "type[nn.Module] | str | None" = None, data: "Data | str | None" = None) -> Result:
    """Run `hetero-bench <overrides>` and return its result. `model` may be any class, and `data` any PyG `Data`."""
    from hetero_bench.running.train import train as train_job

    with _as_the_command():
        overrides = (*overrides, *_model_overrides(model, overrides))
        if data is not None:
            overrides = (*overrides, *_data_overrides(data, overrides))
        job = compose_job(overrides, model_class=model if isinstance(model, type) else None)
        return train_job(job)


def predict(run: "str | Path | Result", data: "Data | Mapping[str, Any] | None" = None) -> "pd.DataFrame":
    """Score a graph with the models that a run saved, and return the columns of predictions.csv.

    `data` is a PyG `Data`; or the keys of `dataset=files`, with paths or DataFrames, as in {"nodes": …, "edges": …}.
    Without it, the run's own graph is scored.
    """
    from hetero_bench.predicting.new_graph import predict as predict_graph

    folder = run.folder if isinstance(run, Result) else Path(run).expanduser().absolute()
    with _as_the_command(), TemporaryDirectory() as scratch:
        reader = None if data is None else _reader(data, Path(scratch))
        typed = set(data) if isinstance(data, Mapping) else set()
        return predict_graph(folder, reader, typed, compose_job(()).data)


def _reader(data: "Data | Mapping[str, Any]", scratch: Path) -> Files:
    import pandas as pd

    if not isinstance(data, Mapping):
        np.savez(scratch / "graph.npz", allow_pickle=False, **_arrays(data, needs_labels=False))
        return Files(path=scratch / "graph.npz")
    keys = dict(data)
    for key, value in data.items():
        if isinstance(value, pd.DataFrame):
            keys[key] = scratch / f"{key}.csv"
            value.to_csv(keys[key], index=value.index.name is not None)
        elif key in PATH_KEYS:
            keys[key] = Path(value).expanduser()
    return build(Files, {key: str(value) if isinstance(value, Path) else value for key, value in keys.items()}, "data")


def results(folder: str | Path = "outputs") -> "pd.DataFrame":
    """One row for each run in an output folder."""
    from hetero_bench.reports.runs import results_frame

    return results_frame(Path(folder).expanduser().absolute())


@contextmanager
def _as_the_command() -> Iterator[None]:
    """What the command would print as an error is raised as a `UserError`."""
    try:
        with own_hydra(), frozen.freezing():
            yield
    except UserError:
        raise
    except Exception as error:
        if message := explain(error):
            raise UserError(message) from error
        raise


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


def _data_overrides(data: "Data | str", overrides: tuple[str, ...]) -> list[str]:
    """The graph is saved beside the runs, so that a folder's rerun.yaml and every worker can read it."""
    keys = {override_key(str(override)) for override in overrides}
    if keys & {"dataset", "dataset.path"}:
        raise UserError("The graph is given twice, as an override and as data=. Remove one.")
    if isinstance(data, str):
        return [f"dataset={data}"]
    content = io.BytesIO()
    np.savez_compressed(content, allow_pickle=False, **_arrays(data))
    digest = hashlib.sha256(content.getvalue()).hexdigest()[:8]
    where = tuple(override for override in overrides if override_section(str(override)) == "paths")
    path = compose_job(where).config.paths.output / GRAPHS / f"graph_{digest}.npz"
    if not path.exists():
        write_bytes(path, content.getvalue())
    directed = [] if "dataset.directed" in keys else [f"dataset.directed={str(data.is_directed()).lower()}"]
    return ["dataset=files", f"dataset.path={path}", *directed]


def _arrays(data: "Data", needs_labels: bool = True) -> dict[str, np.ndarray]:
    """Named as `dataset=files` reads them from an `.npz`."""
    import torch
    from torch_geometric.data import Data

    def array(value: object) -> np.ndarray:
        tensor = torch.as_tensor(value).detach().cpu().to_dense()
        return (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy()

    if not isinstance(data, Data):
        raise UserError(f"data= takes one PyG Data, and got a {type(data).__name__}. Of a Dataset, pass dataset[0].")
    if missing := [
        key for key in (("y", "edge_index") if needs_labels else ("edge_index",)) if getattr(data, key) is None
    ]:
        raise UserError(f"The Data has no {' and no '.join(missing)}. Give it labels as y, and edges as edge_index.")
    labels = np.full(data.num_nodes, -1) if data.y is None else array(data.y)
    arrays = {"node_labels": labels, "edges": array(data.edge_index).T}
    if data.x is not None:
        arrays["node_features"] = array(data.x)
    masks = {part: array(data[f"{part}_mask"]) for part in PARTS if f"{part}_mask" in data and needs_labels}
    for part, mask in masks.items():
        if len(mask) != len(data.y) or mask.ndim > 2 or not np.isin(mask, (0, 1)).all():
            raise UserError(f"{part}_mask is no mask. Give True or False for each node, or a column of them per split.")
    if len(masks) == len(PARTS):
        arrays |= {f"{part}_masks": mask.T for part, mask in masks.items()}
    elif masks:
        warn("The Data lacks one of train_mask, val_mask and test_mask, so the splits are random.")
    return arrays
