"""Score a graph with a saved model: the training's own, a later state of it, or another with the same columns."""

from collections.abc import Sequence, Set
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from hetero_bench.base.terminal import count, note, warn
from hetero_bench.data.own.settings import Alarming
from hetero_bench.data.readers import Reader
from hetero_bench.data.sources import DataFolder
from hetero_bench.predicting.explaining import explain, find_nodes
from hetero_bench.predicting.origin import Origin
from hetero_bench.predicting.predictor import Predictor
from hetero_bench.predicting.reading import read_like_the_training
from hetero_bench.records.predictions import Predictions
from hetero_bench.training.scoring.blending import as_logits
from hetero_bench.training.scoring.decisions import score_answers
from hetero_bench.training.scoring.labeled import Labeled
from hetero_bench.training.scoring.scores import ACCURACY, SCORES, Score


class Scored(NamedTuple):
    frame: pd.DataFrame  # with the columns of predictions.csv
    backtest: str | None  # the score on the labels that the training lacked, in words
    reasons: pd.DataFrame | None  # with the columns of explanations.csv, if any were asked for


def predict(
    run: Path, reader: Reader | None, typed: Set[str], data: DataFolder, explained: Sequence[str] = ()
) -> Scored:
    predictor = Predictor.load(run)
    origin = Origin.find(predictor.training, read_like_the_training(predictor, reader, typed, data))
    nodes = find_nodes(origin.names, explained) if explained else []
    for line in origin.names.notes:
        if isinstance(line, Alarming):
            warn(line)
        else:
            note(f"note: {line}")
    predictions = predictor.predictions(origin)
    if not origin.is_unchanged:
        note(f"note: {(origin.places >= 0).sum():,} of the {count(len(origin.places), 'node')} were in the training.")
    if predictor.reads_labels:
        _tell_of_labels(origin)
    score = SCORES[predictor.description.dataset["score"]]
    reasons = explain(predictor, origin, predictions, nodes) if nodes else None
    return Scored(predictions.frame(origin.names, origin.graph.y), _backtest(predictions, origin, score), reasons)


def _tell_of_labels(origin: Origin) -> None:
    old, new = int((origin.labels >= 0).sum()), int(origin.has_new_label.sum())
    if new:
        note(
            f"note: The model reads labels. It scored the labelled nodes with the {old:,} from its training alone, "
            f"and any others with the {new:,} new ones too."
        )
    elif not old:
        warn("The model reads labels, and this graph has none. Expect it to do worse than it scored.")
    elif not origin.is_unchanged:
        note(f"note: The model reads labels, and was given the {old:,} from its training.")


def _backtest(predictions: Predictions, origin: Origin, score: Score) -> str | None:
    new = Labeled.where(origin.has_new_label, origin.graph.y, predictions.rare_class)
    if not len(new.nodes):
        return None
    nodes = f"on the {count(len(new.nodes), 'label')} that the training lacked"
    if score.needs_both_classes and len(np.unique(new.labels)) == 1:
        nodes += f". They are all of one class, so they have no {score.name}"
        score = ACCURACY
    value = score_answers(as_logits(predictions.mean), predictions.predicted, new, score.key)
    return f"{score.name} {100 * value:.2f} {nodes}"
