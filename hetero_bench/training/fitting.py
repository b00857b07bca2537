"""Training a model that scikit-learn fits in one go. It counts as one epoch, on the CPU."""

from typing import Any

import numpy as np
import torch

from hetero_bench.training.building import build_model
from hetero_bench.training.scoring.decisions import loss_of, score_nodes
from hetero_bench.training.stack import replicate_seeds
from hetero_bench.training.task import Outcome, Replicate, Task
from hetero_bench.training.traits import ModelFactory


def fit_replicate(task: Task, replicate: Replicate, factory: ModelFactory) -> Outcome:
    from threadpoolctl import threadpool_limits  # which a machine for the GPU tests may lack

    nodes, features = task.x.shape
    train, val = task.train[replicate.split], task.val[replicate.split]
    known = train.spread_over(nodes)
    seen = task.for_training()
    seen_labels = seen.train[replicate.split].spread_over(seen.x.shape[0])
    weights = train.balancing_weights if task.settings.balances_classes else None
    seed = replicate_seeds(task.seed, replicate)[0] % 2**32
    model: Any = build_model(factory, features, task.num_classes, nodes)
    with threadpool_limits(torch.get_num_threads()):
        state = model.fit(seen.x, seen.edges, seen_labels, weights, seed, task.summaries)
        if task.trained_on is not None:
            state = model.carried_over(state, np.where(task.trained_on, task.trained_on.cumsum() - 1, -1))
        logits = model.logits(state, task.x, task.edges, known).astype(np.float32)
    score = score_nodes(logits, val, task.score)
    values = {"train_loss": loss_of(logits, train, task), "val_loss": loss_of(logits, val, task), "val_score": score}
    curves = {name: np.array([value]) for name, value in values.items()}
    return Outcome(replicate, "complete", 0, score, logits, {}, curves, state if task.keeps_weights else {})
