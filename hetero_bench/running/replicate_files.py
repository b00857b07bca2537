from pathlib import Path

import numpy as np
from scipy.special import softmax

from hetero_bench.experiment.experiment import Experiment
from hetero_bench.fits.fit import Outcomes
from hetero_bench.records.formats import Record, write_arrays
from hetero_bench.records.predictions import PREDICTIONS, Predictions
from hetero_bench.records.spreadsheet import write_csv
from hetero_bench.training.history import CURVES
from hetero_bench.training.scoring.decisions import Decision, for_one_class
from hetero_bench.training.task import Outcome


def write_replicate_files(folder: Path, experiment: Experiment, outcomes: Outcomes) -> None:
    ran = [outcomes[replicate] for replicate in sorted(outcomes)]
    if ran:
        curves = {name: _stacked([outcome.curves[name] for outcome in ran]) for name in CURVES}
        write_arrays(folder / "curves.npz", _keys(ran) | curves)
    if complete := [outcome for outcome in ran if outcome.state == "complete"]:
        _write_predictions(folder, experiment, complete)
        names = set.intersection(*(set(outcome.readings) for outcome in complete))
        readings = {name: _stacked([outcome.readings[name] for outcome in complete]) for name in names}
        if readings:
            write_arrays(folder / "readings.npz", _keys(complete) | readings)


def _write_predictions(folder: Path, experiment: Experiment, outcomes: list[Outcome]) -> None:
    graph, task = experiment.graph, experiment.task
    splits = [experiment.split_of(outcome.replicate) for outcome in outcomes]
    decisions = [Decision.of(task, outcome) for outcome in outcomes]
    probabilities = softmax(np.stack([outcome.logits for outcome in outcomes]), axis=-1)
    thresholds = [(decision.threshold, decision.val.rare_class) for decision in decisions if decision.uses_threshold]
    arrays: Record = {
        "labels": graph.y,
        "edge_index": graph.edge_index.astype(np.int32),
        "train_mask": [split.train for split in splits],
        "val_mask": [split.val for split in splits],
        "test_mask": [split.test for split in splits],
        "predicted": np.stack([decision.predicted for decision in decisions]).astype(np.int32),
        "probabilities": probabilities,
    }
    if thresholds:
        arrays["threshold"], arrays["rare_class"] = zip(*thresholds, strict=True)
    write_arrays(folder / "predictions.npz", _keys(outcomes) | arrays)
    if graph.names:
        seen = np.stack([split.train | split.val for split in splits])
        predictions = Predictions.out_of_sample(probabilities, seen, *for_one_class(thresholds))
        write_csv(folder / PREDICTIONS, predictions.frame(graph.names, graph.y))


def _keys(outcomes: list[Outcome]) -> Record:
    return {"split": [o.replicate.split for o in outcomes], "seed": [o.replicate.seed for o in outcomes]}


def _stacked(arrays: list[np.ndarray]) -> np.ndarray:
    """Pad with NaN, since replicates stop at different epochs, and splits' winners differ in depth."""
    if len({array.shape for array in arrays}) == 1:
        return np.stack(arrays)
    shape = np.max([array.shape for array in arrays], axis=0)
    padding = [[(0, missing) for missing in shape - array.shape] for array in arrays]
    return np.stack([np.pad(a, pad, constant_values=np.nan) for a, pad in zip(arrays, padding, strict=True)])
