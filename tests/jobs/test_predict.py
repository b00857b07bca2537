"""Saved models, and what `predict` makes of other graphs."""

import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import hetero_bench as hb
from hetero_bench.predicting.predictor import Predictor
from tests.jobs import shop
from tests.running import PYTHONPATH, UNTRACKED
from tests.toys import MODELS

FRAUD = "probability_fraud"


def predict(cli, run, *words):
    finished = cli("predict", f"predict.run={run}", *words)
    return pd.read_csv(re.search(r"Predictions +(.*)", finished.out)[1]), finished.err


def train(cli, *words):
    shop.write(cli.cwd)
    return cli(*shop.QUICK, "train.epochs=12", *words).folder


def mean_of_all_replicates(run, ids):
    """Of the run's own probabilities of fraud."""
    with np.load(run / "predictions.npz") as stored:
        return pd.Series(stored["probabilities"][:, :, 0].mean(axis=0), Predictor.load(run).training.ids)[ids]


@pytest.mark.parametrize(
    "model", [*(m for m in MODELS if not m.startswith(("cagnn_s", "res_g", "nlg"))), "logreg", "trees", "link", "svd"]
)
def test_every_model_gives_its_own_probabilities_again(cli, model):
    stages = ["model.local_epochs=2"] if model == "polynormer" else []
    result = hb.train(f"model={model}", *UNTRACKED, "train.save=true", "graph.features=standardized", *stages)
    stored, found = np.load(result.folder / "predictions.npz"), hb.predict(result.folder)
    tested_once = stored["test_mask"][0] & ~stored["test_mask"][1]
    np.testing.assert_allclose(
        found.filter(like="probability")[tested_once], result.probabilities[0, tested_once], atol=2e-5
    )


@pytest.mark.slow
def test_a_moved_folder_scores_its_graph_whatever_the_columns_order_and_without_labels(cli):
    run = train(cli, "model=trees", "dataset.score=f1_macro", "dataset.directed=true").rename(cli.cwd / "moved")
    expected = pd.read_csv(run / "predictions.csv")
    assert not [path for path in (run / "model").iterdir() if path.read_bytes().startswith(b"\x80")]
    for change in (lambda n: n.iloc[:, ::-1], lambda n: n.drop(columns="status"), lambda n: n.assign(status="")):
        found, _ = predict(cli, run, *shop.write(cli.cwd, change=change, prefix="again_"))
        pd.testing.assert_frame_equal(found.drop(columns="label"), expected.drop(columns="label"), atol=2e-6)


def test_new_nodes_are_prepared_as_the_old_ones_were(cli):
    run = train(cli, "model=logreg")

    def change(nodes):
        nodes.loc[300:, ["spend", "town", "status"]] = [5000, "Oslo", ""]
        return nodes.assign(extra=1)

    found, said = predict(cli, run, *shop.write(cli.cwd, 400, change, "next_"))
    np.testing.assert_allclose(found[FRAUD][:300], mean_of_all_replicates(run, found.id[:300]), atol=2e-6)
    assert found.held_out[300:].all()
    assert "not seen, which set none: town (Oslo)" in said
    assert "warning: Far outside the range that the model was trained on: spend (100 nodes)" in said
    lacking = shop.write(cli.cwd, 400, lambda nodes: nodes.drop(columns="age"), "next_")
    assert "lack the column(s) age" in cli.error("predict", f"predict.run={run}", *lacking)


def test_a_model_with_a_row_per_node_refuses_new_ones(cli):
    run = train(cli, "model=linkx")
    grown = shop.write(cli.cwd, 400, prefix="next_")
    assert "cannot score one with other nodes" in cli("predict", f"predict.run={run}", *grown, code=1).err


@pytest.mark.slow
def test_mistakes(cli):
    unsaved = cli(*UNTRACKED).folder
    assert "train.save=true" in cli.error("predict", f"predict.run={unsaved}")
    assert "not a job's folder" in cli.error("predict", "predict.run=nowhere")
    assert "Set predict.run" in cli.error("predict")
    assert "no effect on predict" in cli.error("predict", f"predict.run={unsaved}", "model=gcn")
    assert not (train(cli, "model=mlp", "train.save=false") / "model").exists()


def test_each_splits_winner_and_a_data_object(cli):
    data = hb.load("synthetic", "dataset.num_nodes=120", "split.count=3")
    words = "+sweep.space.model.hidden=[2,8]", "sweep.select=per_split", "sweep.workers=1", "train.epochs=5"
    result = hb.train("model=gcn", *words, "mlflow.enabled=false", data=data)
    del data.y
    expected = pd.read_csv(result.folder / "predictions.csv").filter(like="probability")
    np.testing.assert_allclose(hb.predict(result.folder, data).filter(like="probability"), expected, atol=1e-5)


@pytest.mark.slow
def test_mlflow_loads_a_custom_model_in_a_fresh_process(cli, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    (cli.cwd / "tiny_net.py").write_text(
        "from torch import nn\nclass Net(nn.Sequential):\n"
        "    def __init__(self, in_channels, out_channels): super().__init__(nn.LazyLinear(out_channels))\n"
        "    def forward(self, x): return self[0](x)\n"
    )
    run = train(cli, "model=custom", "model._target_=tiny_net.Net", "mlflow.enabled=true")
    expected, (logged,) = pd.read_csv(run / "predictions.csv"), cli.runs()
    sys.modules["tiny_net"].Net = None  # as after an edit in a notebook
    np.testing.assert_allclose(hb.predict(run)[FRAUD], expected[FRAUD], atol=1e-5)
    assert sys.modules.pop("tiny_net").Net is None
    (cli.cwd / "tiny_net.py").unlink()
    shutil.rmtree(run)
    script = f"""
import mlflow, pandas as pd
model = mlflow.pyfunc.load_model("runs:/{logged.info.run_id}/model")
model.predict({{"nodes": pd.read_csv("nodes.csv"), "edges": "edges.csv"}}).to_csv("found.csv")
"""
    environment = os.environ | {"PYTHONPATH": PYTHONPATH, "MLFLOW_TRACKING_URI": f"sqlite:///{cli.output}/mlflow.db"}
    subprocess.run([sys.executable, "-c", script], check=True, env=environment)
    np.testing.assert_allclose(pd.read_csv("found.csv")[FRAUD], expected[FRAUD], atol=1e-5)
