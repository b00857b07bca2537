"""A split's test labels steer nothing in that split, although other splits train on them."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score

from hetero_bench.config import builtin
from hetero_bench.config.schema import DatasetConfig
from hetero_bench.data.sources import DataFolder
from hetero_bench.records.formats import read_arrays
from hetero_bench.reports.runs import read_runs
from hetero_bench.training.scoring.decisions import for_one_class
from tests.running import read_result

NODES = np.arange(100)
# Split 0 tests on nodes 80 to 99, which split 1 trains on. Split 1 tests on nodes 20 to 39.
PLACES = np.stack([NODES, (NODES + 60) % 100])
MASKS = {"train_masks": PLACES < 50, "val_masks": (PLACES >= 50) & (PLACES < 80), "test_masks": PLACES >= 80}
# Class 0 has 39 of the first 80 nodes, and 2 of the last 20; once those are flipped, 18.
LABELS = np.concatenate([[1], NODES[1:80] % 2, [0, 0], [1] * 18])
FLIPPED = np.where(NODES < 80, LABELS, 1 - LABELS)
QUICK = "dataset=files", "dataset.path=graph.npz", "train.workers=1", "mlflow.enabled=false"


def train(cli, labels, *overrides):
    random = np.random.default_rng(0)
    x = random.normal(size=(100, 4)) + 0.5 * LABELS[:, None]
    np.savez("graph.npz", node_features=x, node_labels=labels, edges=random.integers(100, size=(300, 2)), **MASKS)
    folder = min(cli(*QUICK, *overrides).folders)  # the others are its members'
    return folder, read_result(folder)


@pytest.mark.slow
@pytest.mark.parametrize(
    "overrides",
    [
        "model=sage train.epochs=20 dataset.score=average_precision train.class_weight=balanced",
        "model=mlp train.epochs=20 dataset.score=f1_macro train.schedule=plateau train.schedule_every=2",
        "model=trees dataset.score=average_precision",
        "model=auto budget=smoke train.epochs=3 dataset.score=average_precision",
    ],
)
def test_flipping_a_splits_test_labels_changes_nothing_that_it_decides(cli, overrides):
    def decided(labels):
        folder, result = train(cli, labels, *overrides.split())
        arrays = read_arrays(folder / "predictions.npz") | read_arrays(folder / "curves.npz")
        kept = "train_loss", "val_score", "probabilities", "threshold", "predicted"
        saved = json.loads((folder / "model" / "model.json").read_text())["replicates"][0]
        return [result["replicates"][0]["best_epoch"], saved, {name: arrays[name][0] for name in kept}]

    np.testing.assert_equal(decided(FLIPPED), decided(LABELS))


def test_each_split_is_scored_and_answers_for_its_own_rarer_class(cli):
    folder, result = train(cli, FLIPPED, "model=mlp", "train.epochs=20", "dataset.score=average_precision")
    arrays = read_arrays(folder / "predictions.npz")
    answers = pd.read_csv(folder / "predictions.csv")
    reported = read_runs([folder.parent], [])[0].answers
    for split, rare in enumerate([0, 1]):
        for part in ("val", "test"):
            nodes = arrays[f"{part}_mask"][split]
            expected = average_precision_score(FLIPPED[nodes] == rare, arrays["probabilities"][split, nodes, rare])
            assert result["replicates"][split][part] == pytest.approx(expected)
        assert answers.predicted[nodes].tolist() == arrays["predicted"][split, nodes].tolist()
        assert reported.credits[split, 0].mean() == pytest.approx(expected)
    assert arrays["rare_class"].tolist() == [0, 1]
    classes, (first, second) = result["classes"], arrays["threshold"]
    assert (classes["rare_class"], classes["threshold"]) == (1, pytest.approx((1 - first + second) / 2))

    cli("predict", f"predict.run={folder}", "hydra.run.dir=again", "mlflow.enabled=false")
    assert pd.read_csv("again/predictions.csv").predicted.tolist() == answers.predicted.tolist()


def test_thresholds_are_restated_for_the_class_that_most_splits_find_rarer():
    assert for_one_class([(0.25, 0), (0.375, 1), (0.125, 0)]) == ([0.25, 0.625, 0.125], 0)


@pytest.mark.slow
def test_a_users_copy_of_texas_keeps_its_epochs_when_a_test_label_changes(cli, real_data):
    texas, splits = DatasetConfig.stored("texas").reader.read(DataFolder(real_data))
    split = splits.members[0]
    masks = {f"{part}_masks": getattr(split, part)[None] for part in ("train", "val", "test")}
    same = "model=mlp", "recipe=none", "train.epochs=40", "graph.features=raw", "split.indices=[0]", "train.seeds=3"
    expected = cli("dataset=texas", *same, *QUICK[2:]).result["replicates"]
    changed = texas.y.copy()
    changed[np.flatnonzero(split.test & (texas.y == 3))[0]] = 0
    for labels, keys in ((texas.y, ("best_epoch", "val", "test")), (changed, ("best_epoch", "val"))):
        np.savez("graph.npz", node_features=texas.x.toarray(), node_labels=labels, edges=texas.edge_index.T, **masks)
        found = cli(*QUICK, *same, "dataset.directed=true").result["replicates"]
        assert [[row[key] for key in keys] for row in found] == [[row[key] for key in keys] for row in expected]


def test_a_benchmark_is_known_by_its_features_and_edges(real_data):
    for name in builtin.read("tables/benchmarks"):
        graph = replace(DatasetConfig.stored(name).reader.read(DataFolder(real_data))[0], names="from a user's files")
        assert replace(graph, y=graph.y[::-1]).is_benchmark
        assert not replace(graph, edge_index=graph.edge_index[:, 1:]).is_benchmark
        assert not replace(graph, x=2 * graph.x).is_benchmark
