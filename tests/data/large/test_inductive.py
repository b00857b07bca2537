"""GraphLand's THI: three states of one graph."""

import io
from dataclasses import replace
from zipfile import ZipFile

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch_geometric.datasets import GraphLandDataset
from torch_geometric.nn import GCNConv

from hetero_bench.data.sources import DataFolder
from hetero_bench.experiment.experiment import Experiment
from hetero_bench.experiment.graphs import Graphs
from hetero_bench.training.loop import Trainer
from hetero_bench.training.stack import build_stack
from tests.config.test_recipes import configure
from tests.data.large.layouts import graphland

pytestmark = pytest.mark.filterwarnings("ignore:n_quantiles", "ignore:Found unknown categories")  # PyG's

THI = (
    "dataset=hm_categories",
    "dataset.official_split=THI",
    "dataset.published_nodes=120",
    "dataset.published_edges=300",
)
CUSTOM = "model=custom", "model._target_=tests.data.large.test_inductive.Net"


class Net(torch.nn.Module):
    """Its norm sees every node that is in the graph, and it reads the training labels."""

    def __init__(self, in_channels, out_channels, cached=False):
        super().__init__()
        self.norm = torch.nn.BatchNorm1d(in_channels + 1)
        self.conv = GCNConv(in_channels + 1, out_channels, cached=cached)

    def forward(self, x, edge_index, y):
        return self.conv(self.norm(torch.cat([x, y[:, None]], dim=1)), edge_index)


@pytest.fixture
def snapshots(toys, tmp_path):
    toys.fill("hm_categories", content := graphland("hm-categories", classes=3))
    ZipFile(io.BytesIO(content)).extractall(tmp_path / "hm-categories/raw")
    return list(GraphLandDataset(str(tmp_path), "hm-categories", "THI"))


def load(toys, *words):
    return Experiment.load(configure(*THI, *words), Graphs(DataFolder(toys.root)))


def test_a_run_is_a_plain_loop_over_pygs_three_graphs(cli, toys, snapshots):
    words = *CUSTOM, "train.epochs=4", "train.lr=0.1", "train.weight_decay=0", "train.select=val_loss"
    finished = cli(*THI, *words, "paths.data=data", "mlflow.enabled=false")

    task = load(toys, *words).task
    model = build_stack(task, task.replicates)[0].foreign.module
    optimizer, train = torch.optim.Adam(model.parameters(), lr=0.1), snapshots[0]
    known = torch.full((120,), -1)
    known[train.cross_snapshot_node_id[train.mask]] = train.y[train.mask].long()

    def run(data):
        logits = model(data.x, data.edge_index, known[data.cross_snapshot_node_id])[data.mask]
        return F.cross_entropy(logits, data.y[data.mask].long()), logits.softmax(dim=1).detach().numpy()

    epochs = []
    for _ in range(4):
        model.train().zero_grad()
        run(train)[0].backward()
        optimizer.step()
        model.eval()
        epochs.append((run(snapshots[1])[0].item(), run(snapshots[2])[1]))
    expected = min(epochs, key=lambda epoch: epoch[0])[1]
    test = snapshots[2].mask.numpy()
    assert np.load(finished.folder / "predictions.npz")["probabilities"][0, test] == pytest.approx(expected, abs=1e-3)
    assert finished.result["test"]["mean"] == pytest.approx((expected.argmax(1) == snapshots[2].y[test].numpy()).mean())


@pytest.mark.parametrize(
    "words",
    ["model=cagnn_gcn train.seeds=2", "model=mlp", "model=sgc", "model=logreg", "model=sage train.batch_size=16"],
)
def test_the_validation_nodes_have_no_bearing_on_the_steps(toys, snapshots, words):
    task = load(toys, *words.split(), "train.epochs=3").task
    changed = replace(task, x=np.where(task.trained_on[:, None], task.x, np.float32(9)))
    one, other = (Trainer(each).train(tuple(task.replicates))[0] for each in (task, changed))
    assert not np.array_equal(one.curves["val_loss"], other.curves["val_loss"])
    if words == "model=logreg":
        assert all(np.array_equal(one.weights[name], other.weights[name]) for name in one.weights)
    else:
        assert np.array_equal(one.curves["train_loss"], other.curves["train_loss"])


def test_the_inductive_split_is_another_benchmark_than_the_same_nodes_on_the_whole_graph(toys, snapshots):
    hashes = {toys.read("hm_categories", official_split=split)[1].hash for split in ("TH", "THI")}
    assert len(hashes) == 2


@pytest.mark.parametrize(
    ("words", "cause"),
    [((*CUSTOM, "+model.cached=true"), "must not cache"), (("model=linkx",), "weights for each node")],
)
def test_a_model_that_is_tied_to_one_graph_is_refused(cli, snapshots, words, cause):
    assert cause in cli.error(*THI, *words, "paths.data=data", "mlflow.enabled=false")
