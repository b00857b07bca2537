"""A run's `model/` folder: all that scoring another graph needs, and no pickle. MLflow loads it as a model too."""

from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from pydantic import ValidationError, model_validator

from hetero_bench.base.errors import UserError
from hetero_bench.base.files import write_text
from hetero_bench.config.trees import Tree
from hetero_bench.data.own.preparation import Preparation
from hetero_bench.records.formats import read_arrays, read_json, write_arrays, write_json
from hetero_bench.records.result import RESULT, Part
from hetero_bench.training.task import Outcome

MODEL, DESCRIPTION, GRAPH = "model", "model.json", "graph.npz"
BEST_EPOCH = ".best_epoch"  # beside a replicate's weights: a model with stages needs it


class Piece(Part):
    """One architecture: the run's model, one winner of `sweep.select=per_split`, or a member of `auto`."""

    model: Tree
    graph: Tree
    has_a_row_per_node: bool


class Vote(Part):
    piece: str
    weight: float = 1
    temperature: float = 1


class Blend(Part):
    votes: list[Vote]
    threshold: float | None  # of the rarer class's probability; None if the likeliest class is predicted


class SavedReplicate(Part):
    split: int
    seed: int
    rare_class: int
    blend: Blend
    for_new_nodes: Blend | None  # without the pieces that have a row per node; None if that leaves none


class SavedModel(Part):
    title: str
    dataset: Tree
    directed: bool
    preparation: Preparation
    pieces: dict[str, Piece]
    replicates: list[SavedReplicate]

    @model_validator(mode="before")
    @classmethod
    def _share_rare_class(cls, values: Any) -> Any:
        """Release b872cc5 stored one for all replicates."""
        match values:
            case {"rare_class": shared, "replicates": [*replicates]}:
                for replicate in replicates:
                    if isinstance(replicate, dict):
                        replicate["rare_class"] = shared
        return values

    def write(self, folder: Path) -> None:
        """Last, as it vouches for the other files."""
        flavor = {"loader_module": "hetero_bench.pyfunc", "data": DESCRIPTION}
        write_text(folder / "MLmodel", yaml.safe_dump({"flavors": {"python_function": flavor}}))
        write_text(folder / "requirements.txt", f"hetero-bench>={version('hetero-bench')}\n")
        write_json(folder / DESCRIPTION, self.model_dump())


def find_model(run: Path) -> tuple[Path, SavedModel]:
    """From a job's folder, or the `model/` in it."""
    folder = run if (run / DESCRIPTION).exists() else run / MODEL
    if not (folder / DESCRIPTION).exists():
        if (run / RESULT).exists():
            raise UserError(f"The run in {run} saved no model. Train it again with train.save=true.")
        raise UserError(f"{run} is not a job's folder. Give the one that a training's summary shows under Files.")
    try:
        return folder, SavedModel.model_validate(read_json(folder / DESCRIPTION))
    except ValidationError as error:
        raise UserError(f"{folder / DESCRIPTION} is damaged. Restore it, or train the model again.") from error


def weights_file(folder: Path, piece: str) -> Path:
    return folder / f"weights_{piece}.npz"


def write_weights(path: Path, outcomes: list[Outcome], more: Mapping[str, Any]) -> None:
    arrays = dict(more)
    for outcome in outcomes:
        prefix = _prefix(*outcome.replicate)
        arrays |= {prefix + name: value for name, value in (outcome.weights | {BEST_EPOCH: outcome.best_epoch}).items()}
    write_arrays(path, arrays)


class Weights:
    def __init__(self, path: Path) -> None:
        self.arrays = read_arrays(path)

    def of(self, split: int, seed: int) -> dict[str, np.ndarray]:
        prefix = _prefix(split, seed)
        return {name.removeprefix(prefix): value for name, value in self.arrays.items() if name.startswith(prefix)}


def _prefix(split: int, seed: int) -> str:
    return f"split{split}_seed{seed}/"
