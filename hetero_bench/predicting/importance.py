"""Which columns a saved model relies on: how much its validation loss rises when one is shuffled."""

from pathlib import Path

import numpy as np
import scipy.sparse as sp

from hetero_bench.base.terminal import note
from hetero_bench.base.terminal.progress import Progress
from hetero_bench.data.graph import Features, compact
from hetero_bench.experiment.experiment import Experiment
from hetero_bench.predicting.scorer import Scorer
from hetero_bench.records.formats import Record
from hetero_bench.records.saved_model import find_model
from hetero_bench.training.blending import as_logits
from hetero_bench.training.decisions import loss_of

REPLICATES, MOST_COLUMNS = 3, 50


def column_importance(folder: Path, experiment: Experiment) -> list[Record]:
    """The rise as a share of the loss. Shuffling among the validation nodes tests their own values; shuffling among all
    other nodes tests their neighbours'.
    """
    graph, task = experiment.graph, experiment.task
    owners = np.array(graph.names.features if graph.names else [])
    columns = list(dict.fromkeys(owners.tolist()))
    if len(columns) > MOST_COLUMNS:
        note(f"note: With over {MOST_COLUMNS} columns, it is not measured which of them matter.")
    if not 0 < len(columns) <= MOST_COLUMNS:
        return []
    folder, saved = find_model(folder)
    scorer, random = Scorer(folder, saved, graph, is_original=True), np.random.default_rng(task.seed)
    replicates = [each for each in saved.replicates if each.seed == 0][:REPLICATES] or saved.replicates[:1]
    base, rises = 0.0, np.zeros((len(columns), 2))
    with Progress("Shuffling each column", len(replicates) * len(columns)) as progress:
        for number, replicate in enumerate(replicates):
            val, known = task.val[replicate.split], task.train[replicate.split].spread_over(graph.num_nodes)
            sides = val.nodes, np.setdiff1d(np.arange(graph.num_nodes), val.nodes)
            losses = [loss_of(as_logits(scorer.probabilities(replicate, replicate.blend, graph.x, known)), val, task)]
            for index, column in enumerate(columns):
                for nodes in sides:
                    x = _shuffled(graph.x, owners == column, nodes, random)
                    losses.append(
                        loss_of(as_logits(scorer.probabilities(replicate, replicate.blend, x, known)), val, task)
                    )
                progress.update(number * len(columns) + index + 1)
            base += losses[0]
            rises += np.reshape(losses[1:], rises.shape) - losses[0]
    shares = rises / max(base, 1e-9)
    return [
        {"column": column, "own": own, "neighbors": other} for column, (own, other) in zip(columns, shares, strict=True)
    ]


def _shuffled(x: Features, features: np.ndarray, nodes: np.ndarray, random: np.random.Generator) -> Features:
    order = np.arange(x.shape[0])
    order[nodes] = random.permutation(nodes)
    return compact(x @ sp.diags_array(~features * 1.0) + x[order] @ sp.diags_array(features * 1.0))
