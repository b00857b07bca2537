"""One split's test labels, which are the other splits' training and validation labels, never reach its predictions."""

import numpy as np
import pytest

from hetero_bench.data.splits import SplitSettings, random_splits
from hetero_bench.data.synthetic import Synthetic
from hetero_bench.fits.sweep.slots import TurnEnd
from tests.sweep.test_sweeps import trials_of

COMMON = "dataset=files", "model=gcn", "model.hidden=8", "train.epochs=12", "sweep.workers=1", "mlflow.enabled=false"
GRID = "+sweep.space.train.lr=[0.02,0.05,0.1,0.2]", "+sweep.space.model.dropout=[0.1,0.3,0.6]"
TPE = "sweep=tpe", "sweep.trials=13", "sweep.space.train.lr=log(0.02,0.3)"
HALVING, MEDIAN = ("sweep.pruner=halving",), ("sweep.pruner=median", "sweep.prune_every=4")
SEARCHES = {
    "grid": GRID,
    "grid, stopping early": (*GRID, "train.patience=3"),
    "grid, halving": (*GRID, *HALVING),
    "grid, median": (*GRID, *MEDIAN),
    "tpe": TPE,
    "tpe, halving": (*TPE, *HALVING),
    "tpe, median": (*TPE, *MEDIAN),
}


@pytest.fixture
def graphs(cli):
    """Two files that differ in the test labels of split 0."""
    graph = Synthetic(num_nodes=120, num_classes=4, homophily=0.5, m=3, mixing="uniform", seed=0).generate()
    splits = random_splits(graph.y, SplitSettings(count=4, train=0.3, val=0.2)).members
    masks = {f"{part}_masks": [getattr(split, part) for split in splits] for part in ("train", "val", "test")}
    scrambled = graph.y.copy()
    scrambled[splits[0].test] = np.random.default_rng(3).permutation(graph.y[splits[0].test])
    for name, labels in {"true": graph.y, "scrambled": scrambled}.items():
        np.savez(cli.cwd / f"{name}.npz", node_features=graph.x, node_labels=labels, edges=graph.edge_index.T, **masks)
    return "dataset.path=true.npz", "dataset.path=scrambled.npz"


def predictions_of_split_0(job):
    with np.load(job.folder / "predictions.npz") as arrays:
        return arrays["probabilities"][arrays["split"] == 0]


@pytest.mark.slow
@pytest.mark.parametrize("search", SEARCHES)
def test_scrambling_a_splits_test_labels_leaves_its_predictions(cli, graphs, search):
    true, scrambled = (cli(*COMMON, *SEARCHES[search], graph) for graph in graphs)
    np.testing.assert_array_equal(predictions_of_split_0(true), predictions_of_split_0(scrambled))
    winners = [job.result["sweep"]["best_by_split"] for job in (true, scrambled)]
    assert winners[0] != winners[1]  # the other splits do hear of it


@pytest.mark.slow
@pytest.mark.parametrize("search", ["grid", "grid, halving", "tpe"])
def test_one_winner_for_all_splits_does_hear_of_them(cli, graphs, search):
    true, scrambled = (cli(*COMMON, *SEARCHES[search], graph, "sweep.select=shared") for graph in graphs)
    assert true.result["sweep"]["best"] != scrambled.result["sweep"]["best"]


def test_a_point_that_diverges_on_one_split_may_win_on_another(cli, monkeypatch):
    def end(taken, is_pruned):
        diverges = taken.turn.point["train.lr"] == 0.1
        return TurnEnd({0: 0.9}, error="diverged") if diverges else TurnEnd({0: 0.5, 1: 0.5})

    monkeypatch.setattr("hetero_bench.fits.sweep.trial_loop._Taken.end", end)
    job = cli("split.count=2", "train.epochs=2", "mlflow.enabled=false", "+sweep.space.train.lr=[0.01,0.1]")
    assert job.result["sweep"]["best_by_split"] == {"0": {"train.lr": 0.1}, "1": {"train.lr": 0.01}}
    assert trials_of(job.folder).state.tolist() == ["complete", "failed"]
