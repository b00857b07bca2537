"""Measure which columns a fitted model relies on, by how much its validation loss rises when one is shuffled."""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from hetero_bench.base.terminal import note
from hetero_bench.base.terminal.progress import Progress
from hetero_bench.data.graph import Features, Names, compact
from hetero_bench.data.own.layout.columns import COUNTS
from hetero_bench.experiment.experiment import Experiment
from hetero_bench.predicting.piece import Inputs
from hetero_bench.predicting.predictor import Predictor
from hetero_bench.records.result import Importance
from hetero_bench.records.saved_model import SavedReplicate
from hetero_bench.training.scoring.decisions import loss_of

REPLICATES, MOST_COLUMNS = 3, 50


def column_importance(predictor: Predictor, experiment: Experiment) -> list[Importance]:
    """Shuffling among the validation nodes tests their own values, and among all others their neighbours'."""
    graph, task = experiment.graph, experiment.task
    owners = np.array(_owners(graph.names) if graph.names else [])
    columns = list(dict.fromkeys(owners.tolist()))
    if len(columns) > MOST_COLUMNS:
        note(f"note: With over {MOST_COLUMNS} columns, it is not measured which of them matter.")
    if not 0 < len(columns) <= MOST_COLUMNS:
        return []
    random = np.random.default_rng(task.seed)
    every = predictor.description.replicates
    replicates = [each for each in every if each.seed == 0][:REPLICATES] or every[:1]

    def loss(replicate: SavedReplicate, x: Features) -> float:
        known = task.train[replicate.split].spread_over(graph.num_nodes)
        inputs = Inputs(replace(graph, x=x), known, is_original=True, places=np.arange(graph.num_nodes))
        logits = predictor.blended(replicate, replicate.blend, inputs)
        return loss_of(logits, task.val[replicate.split], task)

    total, rises = 0.0, np.zeros((len(columns), 2))
    with Progress("Shuffling each column", len(replicates) * len(columns)) as progress:
        for number, replicate in enumerate(replicates):
            val_nodes = task.val[replicate.split].nodes
            other_nodes = np.setdiff1d(np.arange(graph.num_nodes), val_nodes)
            unshuffled = loss(replicate, graph.x)
            total += unshuffled
            for index, column in enumerate(columns):
                for side, nodes in enumerate((val_nodes, other_nodes)):
                    shuffled = _shuffled(graph.x, owners == column, nodes, random)
                    rises[index, side] += loss(replicate, shuffled) - unshuffled
                progress.update(number * len(columns) + index + 1)
    shares = rises / max(total, 1e-9)
    return [
        Importance(column=column, own=own, neighbors=neighbors)
        for column, (own, neighbors) in zip(columns, shares.tolist(), strict=True)
    ]


def _owners(names: Names) -> list[str]:
    """Return each feature's column. If there are too many, the summaries of one column of the edges count as one."""
    features, summaries = names.features, {rule.column for rule in names.preparation.summaries}
    edge_rules = names.preparation.edges
    for column in (*edge_rules.categories, *edge_rules.numbers, edge_rules.time, COUNTS):
        if len(set(features)) > MOST_COLUMNS:
            together = {name for name in summaries if name.startswith(f"{column}: ")}
            features = [f"{column}: all summaries" if name in together else name for name in features]
    return features


def _shuffled(x: Features, features: np.ndarray, nodes: np.ndarray, random: np.random.Generator) -> Features:
    order = np.arange(x.shape[0])
    order[nodes] = random.permutation(nodes)
    return compact(x @ sp.diags_array(~features * 1.0) + x[order] @ sp.diags_array(features * 1.0))
