"""Running a saved model on a graph, on the CPU."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy.special import softmax

from hetero_bench.base.errors import UserError
from hetero_bench.config.checks import build
from hetero_bench.config.schema import ModelConfig
from hetero_bench.data import edges, relations
from hetero_bench.data.graph import Features, Graph
from hetero_bench.data.transforms import GraphSettings, scale_features
from hetero_bench.nn import Adjacency, SparseMatrix
from hetero_bench.nn.foreign import describe
from hetero_bench.records.saved_model import BEST_EPOCH, Blend, Piece, SavedModel, SavedReplicate, Weights, weights_file
from hetero_bench.training.blending import as_logits
from hetero_bench.training.building import blank_model, build_model
from hetero_bench.training.traits import Traits


class Scorer:
    """For one graph's edges. `is_original` says that they are those of the training."""

    def __init__(self, folder: Path, saved: SavedModel, graph: Graph, is_original: bool) -> None:
        classes = len(saved.preparation.classes)
        self.runners = {
            name: _Runner(piece, weights_file(folder, name), graph, classes, is_original)
            for name, piece in saved.pieces.items()
        }

    def probabilities(self, replicate: SavedReplicate, blend: Blend, x: Features, known: np.ndarray) -> np.ndarray:
        """`known` has the labels that the models may read, and -1 elsewhere."""
        total = np.zeros(())
        for vote in blend.votes:
            logits = as_logits(softmax(self.runners[vote.piece].logits(replicate, x, known), axis=1))
            total = total + vote.weight * softmax(logits / vote.temperature, axis=1)
        return total

    @property
    def has_read_labels(self) -> bool:
        return any(runner.has_read_labels for runner in self.runners.values())


@dataclass(eq=False)
class _Runner:
    piece: Piece
    path: Path
    graph: Graph
    classes: int
    is_original: bool
    has_read_labels: bool = False

    def logits(self, replicate: SavedReplicate, x: Features, known: np.ndarray) -> np.ndarray:
        state = self._weights.of(replicate.split, replicate.seed)
        best_epoch = int(state.pop(BEST_EPOCH))
        x = scale_features(x, self._settings.features, self._weights.arrays.get("moments"))
        with torch.random.fork_rng(devices=[]), torch.no_grad():
            model: Any = build_model(self._factory, x.shape[1], self.classes, x.shape[0])
            traits = Traits.of(model)
            if traits.is_fitted:
                self.has_read_labels = traits.reads_labels
                return model.logits(state, x, self._adjacency.edges, known)
            self._load(model, state)
            if starts := traits.stage_starts:
                traits.begin_stage(sum(best_epoch >= start for start in starts))
            if traits.take_labels:
                traits.take_labels(torch.tensor(known))
            features = torch.tensor(x) if isinstance(x, np.ndarray) else SparseMatrix.from_scipy(x)
            logits = model.eval()(features, self._adjacency).numpy()
        self.has_read_labels = Traits.of(model).reads_labels
        return logits

    def _load(self, model: torch.nn.Module, state: dict[str, np.ndarray]) -> None:
        try:
            model.load_state_dict(model.state_dict() | {name: torch.tensor(value) for name, value in state.items()})
        except RuntimeError as error:
            raise UserError(
                f"The weights in {self.path} do not fit {self.piece.model['_target_']} as it is defined now "
                f"({describe(error)}). Use the definition that the run kept in source/."
            ) from error

    @cached_property
    def _weights(self) -> Weights:
        return Weights(self.path)

    @cached_property
    def _factory(self) -> Any:
        return ModelConfig.parse(self.piece.model).factory()

    @cached_property
    def _settings(self) -> GraphSettings:
        return build(GraphSettings, self.piece.graph, "graph")

    @cached_property
    def _adjacency(self) -> Adjacency:
        graph, settings = self.graph, self._settings
        reads = edges.messages(graph.edge_index, graph.num_nodes, settings.neighbors, settings.self_loops)
        if "typed_edges" in self._weights.arrays:
            embedding = Traits.of(blank_model(self._factory, graph.x.shape[1], self.classes)).relations
            stored = self._weights.arrays["typed_edges"]
            reads = stored if self.is_original else relations.typed_graph(graph, settings, embedding, None)  # type: ignore[arg-type]
        return Adjacency(reads, graph.num_nodes)
