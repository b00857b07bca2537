"""Scoring a graph with a saved model: the training's own, a later state of it, or another with the same columns."""

from collections.abc import Set
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from hetero_bench.base.errors import UserError
from hetero_bench.base.terminal import count, note, warn
from hetero_bench.data.graph import Graph, Names
from hetero_bench.data.own.encoding import FAR_OUTSIDE
from hetero_bench.data.readers import Reader
from hetero_bench.data.sources import DataFolder
from hetero_bench.predicting.reading import read_like_the_training, refuse_reversed_edges
from hetero_bench.predicting.scorer import Scorer
from hetero_bench.records.formats import read_arrays
from hetero_bench.records.kept_source import only_kept_source
from hetero_bench.records.predictions import Predictions
from hetero_bench.records.saved_model import GRAPH, find_model
from hetero_bench.training.decisions import for_one_class

if TYPE_CHECKING:
    import pandas as pd


def predict(run: Path, reader: Reader | None, typed: Set[str], data: DataFolder) -> "pd.DataFrame":
    """The columns of predictions.csv. Without a `reader`, for the graph of the training."""
    folder, saved = find_model(run)
    graph = read_like_the_training(saved, reader, typed, data)
    assert graph.names is not None
    for line in graph.names.notes:
        if line.startswith(FAR_OUTSIDE):
            warn(line)
        else:
            note(f"note: {line}")
    origin = _Origin(read_arrays(folder / GRAPH), graph, graph.names)
    refuse_reversed_edges(saved, reader, typed, graph, origin.stored["ids"], origin.stored["edge_index"])
    blends = [each.blend if origin.has_the_same_nodes else each.for_new_nodes for each in saved.replicates]
    if None in blends:
        raise UserError(
            f"{saved.title} has weights for each node of its graph, so it cannot score one with other nodes. "
            "Train it on the new graph, or use a model without such weights, as model=auto does."
        )
    scorer = Scorer(folder, saved, graph, origin.is_unchanged)
    probabilities, thresholds = [], []
    with only_kept_source(folder):
        for index, (replicate, blend) in enumerate(zip(saved.replicates, filter(None, blends), strict=True)):
            probabilities.append(scorer.probabilities(replicate, blend, graph.x, origin.known_labels(index)))
            if blend.threshold is not None:
                thresholds.append((blend.threshold, replicate.rare_class))

    seen = origin.seen
    if scorer.has_read_labels and not origin.is_unchanged:
        known = origin.known_labels(0) >= 0
        seen = seen | known
        if known.any():
            note(f"note: The model reads labels, and was given all {count(int(known.sum()), 'known one')}.")
        else:
            warn("The model reads labels, and this graph has none. Expect it to do worse than it scored.")
    return Predictions(np.stack(probabilities), seen, *for_one_class(thresholds)).frame(graph.names, graph.y)


@dataclass(frozen=True, eq=False)
class _Origin:
    """How a graph relates to the one that the model was trained on."""

    stored: dict[str, np.ndarray]
    graph: Graph
    names: Names

    @cached_property
    def earlier(self) -> np.ndarray:
        """Each node's place in the training's graph, or -1. Equal ids count only if most of their edges remain."""
        places = {id: place for place, id in enumerate(self.stored["ids"].tolist())}
        earlier = np.array([places.get(id, -1) for id in self.names.ids])
        now, then = earlier[self.graph.edge_index], self.stored["edge_index"].astype(np.int64)
        then = then[:, np.isin(then, earlier).all(axis=0)]
        now = now[:, (now >= 0).all(axis=0)]
        kept = np.isin(then[0] * len(places) + then[1], now[0] * len(places) + now[1])
        return earlier if 2 * kept.sum() >= len(kept) else np.full_like(earlier, -1)

    @cached_property
    def has_the_same_nodes(self) -> bool:
        return np.array_equal(self.earlier, np.arange(len(self.stored["ids"])))

    @cached_property
    def is_unchanged(self) -> bool:
        """But for labels that are left out."""
        graph = self.graph
        return (
            self.has_the_same_nodes
            and np.array_equal(graph.edge_index, self.stored["edge_index"])
            and graph.features_digest == self.stored["features"]
            and bool(((graph.y < 0) | (graph.y == self.stored["labels"])).all())
        )

    @property
    def seen(self) -> np.ndarray:
        return (self.stored["train_mask"] | self.stored["val_mask"])[:, self.earlier] & (self.earlier >= 0)

    def known_labels(self, replicate: int) -> np.ndarray:
        """On the unchanged graph its training labels, which give the run's own answers. On any other, all there are."""
        if self.is_unchanged:
            return np.where(self.stored["train_mask"][replicate], self.stored["labels"], -1)
        remembered = np.where(self.earlier >= 0, self.stored["labels"][self.earlier], -1)
        return np.where(self.graph.y >= 0, self.graph.y, remembered)
