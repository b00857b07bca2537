"""Reading a graph that a saved model is to score, with the keys and the preparation of its training."""

from collections.abc import Set
from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from hetero_bench.base.errors import UserError
from hetero_bench.config.schema import DatasetConfig
from hetero_bench.data.graph import Graph, Names
from hetero_bench.data.own.settings import PATH_KEYS, Files
from hetero_bench.data.readers import Reader
from hetero_bench.data.sources import DataFolder
from hetero_bench.records.saved_model import SavedModel

if TYPE_CHECKING:
    pass

OF_THE_TRAINING_ONLY = (*PATH_KEYS, "split", "ignore", "text", "keep")


def read_like_the_training(saved: SavedModel, reader: Reader | None, typed: Set[str], data: DataFolder) -> Graph:
    """Without a `reader`, the training's own graph. `typed` names the reader's keys that the user has set now."""
    reader = reader or DatasetConfig.parse(saved.dataset).reader
    if isinstance(reader, Files):
        return _with_the_trainings_keys(reader, saved).read(data, saved.preparation)[0]
    graph, preparation = reader.read(data)[0], saved.preparation
    if graph.x.shape[1] != preparation.width or graph.num_classes > len(preparation.classes):
        raise UserError(
            f"{saved.title} takes {preparation.width:,} features and {len(preparation.classes)} classes, "
            f"and this graph has {graph.x.shape[1]:,} and {graph.num_classes:,}. Give it one like its own."
        )
    numbers = np.arange(graph.num_nodes)
    return replace(graph, names=graph.names or Names(numbers.astype(str).astype(object), numbers, [], preparation))


def _with_the_trainings_keys(reader: Files, saved: SavedModel) -> Files:
    """For each key that is not set now."""
    inherited: dict[str, Any] = {"directed": saved.directed}
    if isinstance(earlier := DatasetConfig.parse(saved.dataset).reader, Files):
        is_arrays = reader.path is not None and (reader.path.is_dir() or reader.path.suffix in (".npz", ".mat"))
        same_kind = (reader.path is None) == (earlier.path is None)
        for key in fields(Files):
            if key.name not in (*OF_THE_TRAINING_ONLY, "directed") and (
                same_kind or key.name in ("label", "unlabeled")
            ):
                inherited[key.name] = getattr(earlier, key.name)
        if is_arrays and not same_kind:
            del inherited["label"]
    usual = Files()
    return replace(
        reader, **{key: value for key, value in inherited.items() if getattr(reader, key) == getattr(usual, key)}
    )
