"""A user's graph gives the right result with no keys set, whichever way it comes in."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from torch_geometric.data import Data

import hetero_bench as hb
from hetero_bench.reports.pages.page import display_name
from tests.jobs import shop
from tests.jobs.test_auto import SMOKE

SHORT = "train.epochs=10", "train.workers=1", "mlflow.enabled=false"
NODES = np.arange(400)
IS_TEST = NODES % 4 == 0


def customers():
    """One in twenty is a fraud, which shows in the income. Every tenth has the label -1."""
    random = np.random.default_rng(0)
    y = 1 * (random.random(400) < 0.05)
    income = random.normal(50_000 + 20_000 * y, 7000).round()
    frame = pd.DataFrame({"id": NODES, "income": income, "postcode": 10115 + 977 * random.integers(12, size=400)})
    return frame.assign(status=np.where(NODES % 10 == 3, -1, y)), random.integers(400, size=(900, 2))


def as_data():
    nodes, pairs = customers()
    x, y = torch.tensor(nodes[["income", "postcode"]].to_numpy()).float(), torch.tensor(nodes.status.to_numpy())
    return Data(x=x, y=y[:, None], edge_index=torch.tensor(pairs.T))


class Customers(list):
    """A data set as OGB's are."""

    def __init__(self):
        super().__init__([as_data()])

    def get_idx_split(self):
        return {"train": torch.tensor(NODES[~IS_TEST]), "test": torch.tensor(NODES[IS_TEST])}


PYG = "dataset=pyg", f"dataset._target_={__name__}.Customers"


@pytest.mark.slow
@pytest.mark.parametrize("model", [("model=sage",), pytest.param(SMOKE, marks=pytest.mark.slow)], ids=["plain", "auto"])
def test_the_four_ways_in_give_one_result(cli, model):
    nodes, pairs = customers()
    nodes["part"] = np.where(IS_TEST, "test", "train")
    nodes.to_csv("nodes.csv", index=False)
    pd.DataFrame(pairs, columns=["source", "target"]).to_csv("edges.csv", index=False)
    network = nx.MultiDiGraph()
    network.add_nodes_from(nodes.set_index("id").to_dict("index").items())
    network.add_edges_from(pairs.tolist())
    nx.write_graphml(network, "g.graphml")
    data = as_data().update({"train_mask": torch.tensor(~IS_TEST), "test_mask": torch.tensor(IS_TEST)})
    first, *others = [
        hb.train(*model, *SHORT, *shop.FILES),
        hb.train(*model, *SHORT, "dataset=files", "dataset.path=g.graphml", "dataset.label=status"),
        hb.train(*model, *SHORT, *PYG),
        hb.train(*model, *SHORT, data=data),
    ]
    assert (first.score, first.dataset.classes, first.dataset.features) == ("average_precision", 2, 14)
    assert first.dataset.directed == (model == SMOKE)
    with np.load(first.folder / "predictions.npz") as stored:
        assert stored["test_mask"].tolist() == [IS_TEST.tolist()]
    for other in others:
        assert other.replicates == first.replicates
        np.testing.assert_array_equal(other.probabilities, first.probabilities)


def test_a_rare_class_is_flagged_and_the_summary_says_how(cli):
    job = cli(*PYG, "model=logreg", "split=random", "split.count=2", *SHORT[1:])
    answers = pd.read_csv(job.folder / "predictions.csv")
    assert (answers.predicted[answers.label == 1] == 1).mean() > 0.3
    assert "Chosen for you" in job.out
    assert "The score is average precision" in job.out
    typed = cli(*PYG, "model=logreg", "dataset.score=accuracy", "graph.features=raw", *SHORT[1:])
    assert (typed.result["score"], typed.result["dataset"]["features"]) == ("accuracy", 2)

    cli("predict", f"predict.run={job.folder}", *PYG, "hydra.run.dir=again")
    pd.testing.assert_frame_equal(pd.read_csv("again/predictions.csv"), answers, atol=2e-6)


def test_test_labels_have_no_say_in_the_score(cli):
    def train(test_label, *more_masks):
        y = np.where(IS_TEST, test_label, NODES % 10 < 3)
        tests = np.array([IS_TEST, *more_masks])
        np.savez("g.npz", node_labels=y, edges=customers()[1], test_masks=tests)
        return hb.train("dataset=files", "dataset.path=g.npz", "model=logreg", *SHORT[1:]).score

    assert train(0) == train(1) == "accuracy"  # with 0, one class has 80% of all labels
    with pytest.raises(hb.UserError, match=r"dataset.score=accuracy or dataset.score=average_precision"):
        train(0, NODES % 10 == 1)


def test_a_copy_of_the_label_is_refused_unless_it_is_kept(cli):
    shop.write(cli.cwd, change=lambda nodes: nodes.assign(closed=1 * (nodes.status == "fraud")))
    for command in ("model=auto", "model=mlp", "command=diagnose"):
        assert "'dataset.ignore=closed', or 'dataset.keep=closed'" in cli.error(command, *shop.FILES)
    assert cli(*shop.QUICK, "model=logreg", "dataset.keep=closed").result["test"]["mean"] == 1


@pytest.mark.slow
def test_a_typed_direction_of_reading_has_its_effect(cli):
    shop.write(cli.cwd)
    words = *shop.QUICK, "model=gcn", "train.epochs=2", "graph.neighbors=out"
    assert cli(*words).result["dataset"]["directed"]
    assert not cli(*words, "dataset.directed=false").result["dataset"]["directed"]
    cli("report")
    assert pd.read_csv(cli.output / "report/report.csv").dataset.nunique() == 1


@pytest.mark.slow
def test_diagnose_keeps_a_given_split_and_repeats_it(cli, monkeypatch):
    monkeypatch.setattr("hetero_bench.reports.pages.html.render", lambda *_: "")
    shop.write(cli.cwd, change=lambda nodes: nodes.assign(part=["train", "train", "val", "test"] * 75))
    words = "dataset.split=part", "dataset.directed=false", "budget=smoke", "budget.epochs=3", "train.workers=1"
    diagnosis = cli("diagnose", *shop.FILES, *words).result["diagnosis"]
    assert "1 split × 3 seeds" in diagnosis["budget"]
    assert None not in diagnosis["gain_over"]["mlp"]["interval"]


@pytest.mark.slow
def test_a_sweep_goes_on_under_a_key_that_gives_the_same_graph(cli):
    shop.write(cli.cwd)
    words = *shop.QUICK, "model=mlp", "train.epochs=2", "+sweep.space.train.lr=[0.01,0.1]", "sweep.workers=1"
    assert cli(*words).result["score"] == "average_precision"
    assert "Resuming: 2 of 2" in cli(*words, "dataset.keep=age", "dataset.unlabeled=false").err


@pytest.mark.slow
def test_the_summary_gives_the_score_without_twins(cli, real_data):
    words = "dataset=chameleon", "model=gcn", "graph.neighbors=out", "split.indices=[0]", "train.epochs=40"
    job = cli(*words, *SHORT[1:])
    assert job.result["test_without_twins"]["mean"] < job.result["test"]["mean"] - 0.1
    assert "Without twins" in job.out


def test_the_papers_cornell_is_named_as_the_old_file(cli, real_data):
    job = cli("dataset=cornell", "model=mlp", "split.indices=[0]", *SHORT)
    assert "old file" in job.out
    assert "Without twins" not in job.out
    assert "old" in display_name("cornell")


def test_the_summary_repeats_the_choices_and_no_note_that_only_quotes_a_key(cli):
    nodes = pd.DataFrame({"id": range(40), "label": ["a", "b"] * 20, "dataset.size": np.sqrt(np.arange(40) % 7)})
    nodes.assign(serial=[f"n{7 * node}" for node in range(40)]).to_csv("nodes.csv", index=False)
    pd.DataFrame({"source": range(39), "target": range(1, 40)}).to_csv("edges.csv", index=False)
    files = "dataset=files", "dataset.nodes=nodes.csv", "dataset.edges=edges.csv", "dataset.label=label"
    job = cli(*files, "model=logreg", *SHORT[1:])
    assert any(column["name"] == "dataset.size" for column in job.result["columns"])
    summary = job.out.partition("Chosen for you")[2]
    assert [word in summary for word in ("dataset.directed", "serial", "dataset.size")] == [True, True, False]
