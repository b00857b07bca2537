"""Writing a finished job's `model/` folder."""

import shutil
from pathlib import Path

import numpy as np

from hetero_bench.data.own.preparation import Preparation
from hetero_bench.data.transforms import feature_moments
from hetero_bench.experiment.experiment import Experiment
from hetero_bench.fits.auto import Portfolio
from hetero_bench.fits.trainings import Evaluation
from hetero_bench.records.formats import write_arrays
from hetero_bench.records.kept_source import keep_source
from hetero_bench.records.saved_model import (
    GRAPH,
    MODEL,
    Blend,
    Piece,
    SavedModel,
    SavedReplicate,
    Vote,
    weights_file,
    write_weights,
)
from hetero_bench.training.decisions import Decision

ONLY_PIECE = "model"


def save_evaluations(folder: Path, experiment: Experiment, evaluations: list[Evaluation]) -> None:
    """There are several where each split has its own winner."""
    pieces, replicates = {}, []
    for number, evaluation in enumerate(evaluations):
        name, trained = f"winner_{number}" if len(evaluations) > 1 else ONLY_PIECE, evaluation.experiment
        outcomes = [outcome for _, outcome in sorted(evaluation.outcomes.items()) if outcome.state == "complete"]
        pieces[name] = _piece(trained)
        write_weights(weights_file(folder / MODEL, name), outcomes, _fitted_inputs(trained))
        for outcome in outcomes:
            decision = Decision.of(trained.task, outcome)
            blend = Blend(votes=[Vote(piece=name)], threshold=decision.threshold if decision.uses_threshold else None)
            for_new_nodes = None if trained.has_a_row_per_node else blend
            replicates.append(
                SavedReplicate(
                    **outcome.replicate._asdict(),
                    rare_class=decision.val.rare_class,
                    blend=blend,
                    for_new_nodes=for_new_nodes,
                )
            )
    _describe(folder / MODEL, experiment, pieces, sorted(replicates, key=lambda each: (each.split, each.seed)))


def save_portfolio(folder: Path, portfolio: Portfolio) -> None:
    """With copies of the members that have a say, so that the folder stands alone."""
    blends = [blend for each in portfolio.blends for blend in (each.blend, each.for_new_nodes) if blend]
    pieces = {}
    (folder / MODEL).mkdir(exist_ok=True)
    for name in dict.fromkeys(vote.piece for blend in blends for vote in blend.votes):
        pieces[name] = _piece(Experiment.load(portfolio.experiment.members[name], portfolio.job.graphs))
        weights = weights_file(portfolio.trained[name].result.folder / MODEL, ONLY_PIECE)
        shutil.copyfile(weights, weights_file(folder / MODEL, name))
    _describe(folder / MODEL, portfolio.experiment, pieces, portfolio.blends)


def _piece(experiment: Experiment) -> Piece:
    tree = experiment.config.tree
    return Piece(model=tree["model"], graph=tree["graph"], has_a_row_per_node=experiment.has_a_row_per_node)


def _fitted_inputs(experiment: Experiment) -> dict[str, np.ndarray]:
    inputs = {}
    if experiment.config.graph.features == "standardized":
        inputs["moments"] = feature_moments(experiment.graph.x)
    if len(experiment.task.edge_index) > 2:  # Geom-GCN's typed edges, which may come from its authors' files
        inputs["typed_edges"] = experiment.task.edge_index
    return inputs


def _describe(folder: Path, experiment: Experiment, pieces: dict[str, Piece], replicates: list[SavedReplicate]) -> None:
    graph, config = experiment.graph, experiment.config
    splits = {split.index: split for split in experiment.splits.members}
    arrays = {
        "ids": graph.names.ids.astype(str) if graph.names else np.arange(graph.num_nodes).astype(str),
        "labels": graph.y,
        "edge_index": graph.edge_index.astype(np.int32),
        "features": graph.features_digest,
        "train_mask": [splits[each.split].train for each in replicates],
        "val_mask": [splits[each.split].val for each in replicates],
    }
    write_arrays(folder / GRAPH, arrays)
    keep_source(folder, experiment.source.kept)
    numbered = Preparation(list(map(str, range(graph.num_classes))), graph.x.shape[1], [])
    saved = SavedModel(
        title=f"{config.model.name} on {config.dataset.name}",
        dataset=config.tree["dataset"],
        directed=graph.directed,
        preparation=graph.names.preparation if graph.names else numbered,
        pieces=pieces,
        replicates=replicates,
    )
    saved.write(folder)
