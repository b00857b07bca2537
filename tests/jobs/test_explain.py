"""`predict.explain`: each line is a fact that a user can check by editing the file."""

import re

import numpy as np
import pandas as pd
import pytest
import torch
from torch_geometric.data import Data

import hetero_bench as hb
from tests.jobs import shop

FRAUD = "probability_fraud"
QUICK = "split.count=2", "train.workers=1", "mlflow.enabled=false"


def trained(*words, **keys):
    nodes, edges = shop.tables(200)
    return hb.train(*words, *QUICK, data={"nodes": nodes, "edges": edges, "label": "status"}, **keys)


class Net(torch.nn.Module):
    def __init__(self, in_channels, out_channels):
        super().__init__()
        self.own, self.heard = (torch.nn.Linear(in_channels, out_channels) for _ in range(2))

    def forward(self, x, edge_index):
        return self.own(x) + self.heard(torch.zeros_like(x).index_add(0, edge_index[1], x[edge_index[0]]))


@pytest.mark.parametrize(
    ("words", "model"),
    [
        (["train.epochs=20"], Net),
        pytest.param(["budget=smoke", "model.members.trees=null"], "auto", marks=pytest.mark.slow),
    ],
)
def test_an_edited_file_gives_the_stated_probability(cli, words, model):
    run = trained(*words, model=model)
    nodes, edges = shop.tables(260)
    nodes = nodes.astype(str).sample(frac=1, random_state=0)
    reasons = hb.predict(run, {"nodes": nodes, "edges": edges}, explain=["c250"])
    assert set(reasons.whose) >= ({"own"} if model == "auto" else {"own", "neighbours"})
    assert reasons.probability[0] == hb.predict(run, {"nodes": nodes, "edges": edges}).set_index("id")[FRAUD]["c250"]
    neighbours = {*edges.target[edges.source == "c250"], *edges.source[edges.target == "c250"]} - {"c250"}
    for reason in reasons.groupby("whose").head(2).itertuples():
        edited = nodes.set_index("id")
        if reason.whose == "own":
            assert reason.value == edited.loc["c250", reason.column]
        edited.loc[["c250"] if reason.whose == "own" else list(neighbours), reason.column] = reason.usual
        found = hb.predict(run, {"nodes": edited.reset_index(), "edges": edges}).set_index("id")[FRAUD]["c250"]
        assert found == pytest.approx(reason.probability_if_usual, abs=1e-5)
        odds = reason.probability / (1 - reason.probability)
        assert reason.odds_ratio == pytest.approx(odds / (found / (1 - found)), rel=0.01)


def test_the_command_shows_values_as_the_file_has_them(cli):
    def change(nodes):
        nodes.loc[7, ["spend", "town"]] = [95.5, "=Oslo"]
        return nodes

    shop.write(cli.cwd, 200, change)
    for name in ("nodes.csv", "edges.csv"):
        (cli.cwd / name).write_text(re.sub(r"\bc7\b", "007", (cli.cwd / name).read_text()))
    run = cli(*shop.QUICK, "model=logreg").folder
    said = cli("predict", f"predict.run={run}", "predict.explain=[007,c3]").out
    assert re.search(r"Node 007: fraud \d+\.\d%\n.*\n +×[\d.,]+ +spend +95\.5 ", said)
    reasons = pd.read_csv(re.search(r"Explanations +(.*)", said)[1], dtype={"id": str})
    assert reasons.id.unique().tolist() == ["007", "c3"]
    assert set(reasons.whose) == {"own"}  # as this model reads no neighbours
    assert "'=Oslo" in reasons.value.tolist()
    assert "names 7, which the scored nodes lack" in cli.error("predict", f"predict.run={run}", "predict.explain=7")


def test_the_neighbours_labels_count_for_a_model_that_reads_them(cli):
    nodes = pd.DataFrame({"id": range(120), "noise": np.random.default_rng(0).random(120)})
    nodes["kind"] = np.where(nodes.id < 40, "rare", "common")
    edges = pd.DataFrame([(u, u // 10 * 10 + v) for u in range(120) for v in range(10)], columns=["source", "target"])
    run = hb.train("model=trees", "model.trees=9", *QUICK, data={"nodes": nodes, "edges": edges, "label": "kind"})
    reasons = hb.predict(run, explain=5)
    strongest = reasons.loc[reasons.odds_ratio.idxmax()]
    assert (strongest.whose, strongest.column, strongest.usual) == ("neighbours", "kind", "unknown")
    assert re.search(r"rare \(\d of 9\)", strongest.value)


def test_the_word_that_decides_is_found_among_hundreds(cli):
    random = np.random.default_rng(0)
    x = (random.random((300, 600)) < 0.1).astype(np.float32)
    x[0] = random.random(600) < 0.5
    x[0, 123] = 1
    y = np.where(random.random(300) < 0.03, 1 - x[:, 123], x[:, 123])
    data = Data(
        x=torch.tensor(x), y=torch.tensor(y).long(), edge_index=torch.tensor(random.integers(300, size=(2, 900)))
    )
    first = hb.predict(hb.train("model=logreg", "dataset.keep=feature_123", *QUICK, data=data), explain=[0]).iloc[0]
    assert (first.column, first.value, first.usual) == ("feature_123", "1", "0")
    assert first.odds_ratio > 2


def test_summaries_of_the_edges_are_shown_in_their_own_units_for_two_kinds_of_node(cli):
    random = np.random.default_rng(0)
    customers = pd.DataFrame({"customer": range(150), "loyal": np.where(np.arange(150) % 3, "no", "yes")})
    purchases = pd.DataFrame({"customer": np.arange(150).repeat(4), "product": random.integers(20, size=600)})
    purchases["amount"] = random.integers(100, 900, 600) * np.where(purchases.customer % 3, 1, 2) + 0.25
    data = {"nodes": customers, "edges": purchases, "label": "loyal", "bipartite": True}
    reasons = hb.predict(hb.train("model=logreg", *QUICK, data=data), explain=[3]).set_index("column")
    assert float(reasons.value["amount: sum sent"]) == purchases.amount[purchases.customer == 3].sum()
    assert float(reasons.usual["amount: sum sent"]) == np.sort(purchases.groupby("customer").amount.sum())[75]
