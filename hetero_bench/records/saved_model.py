"""A run's `model/` holds all that scoring another graph needs, and no pickle. MLflow loads it as a model too."""

import hashlib
import json
import platform
from importlib.metadata import version
from pathlib import Path
from typing import Self

import yaml
from pydantic import Field, model_validator

from hetero_bench.base.errors import UserError
from hetero_bench.base.files import write_text
from hetero_bench.config.trees import Tree
from hetero_bench.data.own.preparation import Preparation
from hetero_bench.records.formats import Record, plain, read_json, write_json
from hetero_bench.records.migrations.files import upgrade_model, with_formats
from hetero_bench.records.result import RESULT, Part

MODEL, DESCRIPTION, GRAPH, REQUIREMENTS = "model", "model.json", "graph.npz", "requirements.txt"
MODEL_FORMAT = 2


class Piece(Part):
    """It is one architecture: the run's model, one split's winner of a sweep, or a member of `auto`."""

    model: Tree
    graph: Tree
    seed: int | None  # that its replicates' seeds derive from
    has_a_row_per_node: bool
    accelerates: bool = False  # whether a user's class may be accelerated, as in its training
    precision: str = "float32"


class Vote(Part):
    piece: str
    weight: float = 1
    temperature: float = 1


class Blend(Part):
    votes: list[Vote] = Field(min_length=1)
    threshold: float | None  # of the rarer class's probability; None if the likeliest class is predicted


class SavedReplicate(Part):
    split: int
    seed: int
    rare_class: int
    blend: Blend
    for_new_nodes: Blend | None  # without the pieces that have a row per node; None if that leaves none

    @property
    def pieces(self) -> list[str]:
        votes = self.blend.votes + (self.for_new_nodes.votes if self.for_new_nodes else [])
        return [vote.piece for vote in votes]


class SavedModel(Part):
    title: str
    dataset: Tree
    directed: bool
    preparation: Preparation
    pieces: dict[str, Piece]
    replicates: list[SavedReplicate] = Field(min_length=1)

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        rules = self.preparation.rules
        of_the_matrix = len(self.preparation.matrix_fill) - len(self.preparation.taken_out)
        if rules and of_the_matrix + sum(rule.width for rule in rules) != self.preparation.width:
            raise ValueError("the rules do not give all features")
        if any(rule.kind == "category" and len(rule.categories) != rule.width for rule in rules):
            raise ValueError("a category is missing")
        if any(name not in self.pieces for replicate in self.replicates for name in replicate.pieces):
            raise ValueError("a piece is missing")
        return self

    def write(self, folder: Path) -> None:
        """Call this last, as it vouches for the other files."""
        _write_mlflow_files(folder)
        values = plain({"format": MODEL_FORMAT, **self.model_dump()})
        write_json(folder / DESCRIPTION, values | {"checksums": _checksums(values, folder)})

    @classmethod
    def read(cls, folder: Path) -> Self:
        stored = read_json(folder / DESCRIPTION, newest=MODEL_FORMAT)
        try:
            values = upgrade_model(stored)
            checksums = values.pop("checksums")
            saved = cls.model_validate(with_formats(values))
            found = _checksums(values, folder) if checksums else {}
            changed = [name for name, checksum in found.items() if checksum != checksums.get(name)]
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise damaged(folder / DESCRIPTION) from error
        if changed:
            raise damaged(folder / changed[0])
        return saved


def find_model(run: Path) -> Path:
    for folder in (run, run / MODEL):
        if (folder / DESCRIPTION).exists():
            return folder
    if not (run / RESULT).exists():
        raise UserError(f"{run} is not a job's folder. Give the one that a training's summary shows under Files.")
    remedy = read_json(run / RESULT).get("unsaved") or "Train it again with train.save=true."
    raise UserError(f"The run in {run} saved no model. {remedy}")


def weights_file(folder: Path, piece: str) -> Path:
    return folder / f"weights_{piece}.npz"


def damaged(path: Path) -> UserError:
    return UserError(f"{path} is damaged or missing. Restore it, or train the model again.")


def _checksums(description: Record, folder: Path) -> dict[str, str]:
    """That of the description is of its values, so its line ends and indentation may change."""
    checksums = {DESCRIPTION: hashlib.sha256(json.dumps(description, sort_keys=True).encode()).hexdigest()}
    for path in (folder / GRAPH, *(weights_file(folder, name) for name in description["pieces"])):
        if not path.is_file():
            raise damaged(path)
        with path.open("rb") as file:
            checksums[path.name] = hashlib.file_digest(file, "sha256").hexdigest()
    return checksums


def _write_mlflow_files(folder: Path) -> None:
    python, requirements = platform.python_version(), [f"-r {REQUIREMENTS}"]
    flavor = {
        "loader_module": "hetero_bench.pyfunc",
        "data": DESCRIPTION,
        "python_version": python,
        "env": {"virtualenv": "python_env.yaml", "conda": "conda.yaml"},
    }
    files = {
        "MLmodel": {"flavors": {"python_function": flavor}},
        "python_env.yaml": {"python": python, "build_dependencies": ["pip"], "dependencies": requirements},
        "conda.yaml": {"channels": ["conda-forge"], "dependencies": [f"python={python}", "pip", {"pip": requirements}]},
    }
    for name, values in files.items():
        write_text(folder / name, yaml.safe_dump(values))
    write_text(folder / REQUIREMENTS, f"--no-index\nhetero-bench>={version('hetero-bench')}\n")  # not ours on PyPI
