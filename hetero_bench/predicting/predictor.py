"""A predictor is a fitted model in memory: a plain run's, a sweep's winners, or the blend of `model=auto`."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
from scipy.special import softmax

from hetero_bench.base.errors import UserError
from hetero_bench.data.graph import Features, Graph
from hetero_bench.data.own.preparation import Preparation
from hetero_bench.experiment.experiment import Experiment
from hetero_bench.predicting.origin import Origin, TrainingGraph
from hetero_bench.predicting.piece import Inputs, TrainedPiece
from hetero_bench.records.formats import read_arrays, write_arrays
from hetero_bench.records.kept_source import keep_source, only_kept_source
from hetero_bench.records.migrations.files import moment_of
from hetero_bench.records.predictions import Predictions
from hetero_bench.records.saved_model import (
    DESCRIPTION,
    GRAPH,
    Blend,
    SavedModel,
    SavedReplicate,
    damaged,
    find_model,
    weights_file,
)
from hetero_bench.training.scoring.blending import Mixture, as_logits
from hetero_bench.training.scoring.decisions import for_one_class
from hetero_bench.training.task import Replicate


@dataclass(frozen=True, eq=False)
class Predictor:
    description: SavedModel
    pieces: dict[str, TrainedPiece]
    training: TrainingGraph
    source: dict[str, bytes] = field(default_factory=dict)  # the user's files, to be saved with it
    folder: Path | None = None  # that it was loaded from, whose copy of those files it runs

    @classmethod
    def of(cls, experiment: Experiment, pieces: dict[str, TrainedPiece], replicates: list[SavedReplicate]) -> Self:
        graph, config = experiment.graph, experiment.config
        numbered = Preparation([str(label) for label in range(graph.num_classes)], graph.x.shape[1], [])
        description = SavedModel(
            title=f"{config.model.name} on {config.dataset.name}",
            dataset=config.tree["dataset"],
            directed=graph.directed,
            preparation=graph.names.preparation if graph.names else numbered,
            pieces={name: piece.settings for name, piece in pieces.items()},
            replicates=replicates,
        )
        splits = {split.index: split for split in experiment.splits.members}
        training = TrainingGraph.of(graph, [splits[replicate.split] for replicate in replicates])
        return cls(description, pieces, training, experiment.source.kept)

    @classmethod
    def load(cls, run: Path) -> Self:
        folder = find_model(run)
        description, training = SavedModel.read(folder), TrainingGraph.read(folder / GRAPH)
        training = replace(training, moment=moment_of(training.moment, description.dataset, description.preparation))
        classes = len(description.preparation.classes)
        if len(training.train_mask) != len(description.replicates) or training.labels.max() + 1 != classes:
            raise damaged(folder / DESCRIPTION)
        pieces = {
            name: TrainedPiece(settings, read_arrays(weights_file(folder, name)), classes)
            for name, settings in description.pieces.items()
        }
        return cls(description, pieces, training, folder=folder)

    def save(self, folder: Path) -> None:
        for name, piece in self.pieces.items():
            write_arrays(weights_file(folder, name), piece.arrays)
        self.training.write(folder / GRAPH)
        keep_source(folder, self.source)
        self.description.write(folder)

    def probabilities(self, graph: Graph) -> np.ndarray:
        """Return (replicates, nodes, classes) for a graph that was prepared as the training's was."""
        origin = Origin.find(self.training, graph)
        return self.predictions(origin).probabilities[:, origin.as_given]

    def predictions(self, origin: Origin) -> Predictions:
        """On the training's own graph, they are the run's. On any other, all replicates score every node."""
        blends = self._blends(origin)
        with self.own_source():
            probabilities = self._without_hindsight(origin, blends)
        replicates = self.description.replicates
        thresholds = [
            (blend.threshold, replicate.rare_class)
            for replicate, blend in zip(replicates, blends, strict=True)
            if blend.threshold is not None
        ]
        if origin.is_unchanged:
            return Predictions.out_of_sample(probabilities, origin.seen, *for_one_class(thresholds))
        had_a_say = origin.labels >= 0 if self.reads_labels else origin.seen.any(axis=0)
        held_out = ~had_a_say | origin.has_new_label
        return Predictions(probabilities, np.ones_like(origin.seen), held_out, *for_one_class(thresholds))

    def own_source(self) -> AbstractContextManager[None]:
        """During the block, a user's class is the one that was saved with the model."""
        return only_kept_source(self.folder) if self.folder else nullcontext()

    def labels_for(self, origin: Origin, index: int, node: int) -> np.ndarray:
        all_labels = origin.all_labels
        if (all_labels != origin.labels).any() and all_labels[node] < 0:
            return all_labels
        return self._old_labels(origin, index)

    def what_if(self, origin: Origin, index: int, x: Features, known: np.ndarray) -> np.ndarray:
        """Return a replicate's probabilities with other features or labels. It needs `own_source`."""
        inputs = Inputs(replace(origin.graph, x=x), known, origin.is_unchanged, origin.places)
        logits = self.blended(self.description.replicates[index], self._blends(origin)[index], inputs)
        return softmax(logits.astype(float), axis=1)

    def blended(self, replicate: SavedReplicate, blend: Blend, inputs: Inputs) -> np.ndarray:
        members = []
        for vote in blend.votes:
            logits = self.pieces[vote.piece].logits(Replicate(replicate.split, replicate.seed), inputs)
            members.append(as_logits(softmax(logits, axis=1)))
        mixture = Mixture(
            temperatures=np.array([vote.temperature for vote in blend.votes]),
            weights=np.array([vote.weight for vote in blend.votes]),
        )
        return mixture.logits(np.stack(members))

    @property
    def reads_labels(self) -> bool:
        """This is known once it has scored a graph."""
        return any(piece.reads_labels for piece in self.pieces.values())

    def _blends(self, origin: Origin) -> list[Blend]:
        if origin.has_the_same_nodes:
            return [replicate.blend for replicate in self.description.replicates]
        blends = [replicate.for_new_nodes for replicate in self.description.replicates if replicate.for_new_nodes]
        if len(blends) < len(self.description.replicates):
            raise UserError(
                f"{self.description.title} has weights for each node of its graph, so it cannot score one with other "
                "nodes. Train it on the new graph, or use a model without such weights, as model=auto does."
            )
        return blends

    def _without_hindsight(self, origin: Origin, blends: list[Blend]) -> np.ndarray:
        """A labelled node is scored without any label that the training lacked. The others may use all."""
        all_labels = origin.all_labels
        with_all = Inputs(origin.graph, all_labels, origin.is_unchanged, origin.places)
        unlabeled = all_labels < 0
        gains_by_new_labels = (all_labels != origin.labels).any() and unlabeled.any()
        rows = []
        for index, (replicate, blend) in enumerate(zip(self.description.replicates, blends, strict=True)):
            logits = self.blended(replicate, blend, replace(with_all, known=self._old_labels(origin, index)))
            if self.reads_labels and gains_by_new_labels:
                logits[unlabeled] = self.blended(replicate, blend, with_all)[unlabeled]
            rows.append(softmax(logits.astype(float), axis=1))
        return np.stack(rows)

    def _old_labels(self, origin: Origin, index: int) -> np.ndarray:
        return np.where(self.training.train_mask[index], origin.labels, -1) if origin.is_unchanged else origin.labels
