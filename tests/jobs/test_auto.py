"""`model=auto`, and what a user's graph with a rare class gets."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from hetero_bench.training.scoring.blending import Mixture, cross_fitted
from hetero_bench.training.scoring.labeled import Labeled
from tests.jobs import shop
from tests.jobs.test_nothing_lost import interrupt_after
from tests.jobs.test_predict import FRAUD, predict
from tests.running import TINY, UNTRACKED

SMOKE = "model=auto", "budget=smoke", "model.members.trees.use=trees", "+model.members.trees.model.trees=15"


@pytest.mark.slow
def test_the_blend_finds_the_member_that_knows_and_cross_fitting_is_not_flattered():
    random = np.random.default_rng(0)
    val = Labeled(np.arange(200), random.integers(3, size=200))
    noise = random.normal(size=(20, 200, 3))
    knowing = 0.3 * (2 * np.eye(3)[val.labels] + noise[0])  # as sure as it should be at a temperature of 0.15
    mixture = Mixture.fit(np.stack([noise[1], knowing, noise[2]]), val, balanced=False)
    assert (mixture.weights[1], mixture.temperatures[1]) == (1, 0.2)

    def accuracies(seed):
        members = np.random.default_rng(seed).normal(size=(20, 30, 3))
        few = Labeled(np.arange(30), val.labels[:30])
        own, crossed = Mixture.fit(members, few, False).logits(members), cross_fitted(members, few, False)
        return [(logits.argmax(axis=1) == few.labels).mean() for logits in (own, crossed)]

    own, crossed = np.mean([accuracies(seed) for seed in range(15)], axis=0)
    assert own > 0.45
    assert abs(crossed - 1 / 3) < 0.07


@pytest.mark.slow
def test_from_two_tables_to_next_months_predictions(cli, monkeypatch):
    monkeypatch.setattr("hetero_bench.reports.pages.html.render", lambda *_: "")
    shop.write(cli.cwd)
    words = "dataset.directed=true", "split.count=3", "train.workers=1"
    diagnosis = cli("diagnose", *shop.FILES, *words, "budget=smoke", "graph.neighbors=out").result["diagnosis"]
    assert diagnosis["score"] == "average_precision"
    assert {"logreg", "trees"} < {score["model"] for score in diagnosis["scores"]}
    command = shlex.split(diagnosis["command"])[1:]
    assert command[0] == "model=auto"

    job = cli(*command, *SMOKE, "model.members.linkx.when.least_budget=smoke")
    run = job.folders[0]
    result = pd.read_json(run / "result.json", typ="series")
    members = {member["name"]: member for member in result.members}
    assert list(members) == ["logreg", "trees", "mlp", "gcn", "linkx"]
    assert np.isclose(sum(member["weight"] for member in members.values()), 1)
    assert result.val["mean"] > members["logreg"]["val"] + 0.1
    assert re.search(r"own columns .*spend", job.out)
    assert re.search(r"neighbours' columns +age", job.out)

    stored = np.load(run / "predictions.npz")
    tested = stored["test_mask"]
    labels, predicted = np.broadcast_to(stored["labels"], tested.shape)[tested], stored["predicted"][tested]
    assert f"precision {100 * metrics.precision_score(labels, predicted, pos_label=0):.1f}" in job.out

    parent, *children = sorted(cli.runs(), key=lambda run: "mlflow.parentRunId" in run.data.tags)
    assert [child.data.tags["mlflow.parentRunId"] for child in children] == [parent.info.run_id] * 5
    cli("report")
    assert len(pd.read_csv(cli.output / "report/report.csv")) == 1

    again, _ = predict(cli, run, *shop.write(cli.cwd))
    pd.testing.assert_frame_equal(again, pd.read_csv(run / "predictions.csv"), atol=2e-5)
    grown, _ = predict(cli, run, *shop.write(cli.cwd, 400, lambda nodes: nodes.drop(columns="status"), "next_"))
    assert metrics.roc_auc_score(shop.tables(400)[0].status[300:] == "fraud", grown[FRAUD][300:]) > 0.85


@pytest.mark.slow
def test_scrambled_test_labels_change_no_prediction(cli):
    part = np.array(["train", "train", "val", "test"] * 75)

    def probabilities(seed):
        def change(nodes):
            nodes.loc[part == "test", "status"] = np.random.default_rng(seed).choice(["ok", "ok", "fraud"], 75)
            return nodes.assign(part=part)

        shop.write(cli.cwd, change=change)
        run = cli(*shop.FILES, *SMOKE, "dataset.split=part", "train.save=false", "mlflow.enabled=false").folders[0]
        return np.load(run / "predictions.npz")["probabilities"]

    np.testing.assert_array_equal(probabilities(0), probabilities(1))


@pytest.mark.slow
def test_a_failing_member_is_left_out_and_a_users_joins(cli):
    huge = "model.members.mlp.model.hidden=1000000", "model.members.mlp.model.layers=9"
    mine = "+model.members.mine={use:custom,model:{_target_:torch_geometric.nn.GraphSAGE}}"
    job = cli(*UNTRACKED, *SMOKE, *huge, mine, "model.members.gcn=null")
    members = pd.read_json(job.folders[0] / "result.json", typ="series").members
    assert [(member["name"], "left_out" in member) for member in members] == [
        ("logreg", False),
        ("trees", False),
        ("mine", False),
        ("mlp", True),
    ]
    assert "The member mlp is left out: Training on cpu needs" in job.err
    assert "nothing to sweep" in cli.error("model=auto", "sweep=tpe")
    assert "In model.members.gcn: use=gnc" in cli.error(*TINY, "model=auto", "model.members.gcn.use=gnc")


@pytest.mark.slow
def test_an_interrupted_portfolio_keeps_its_finished_members(cli, monkeypatch):
    with monkeypatch.context() as patch:
        interrupt_after(patch, stacks=5)
        cli(*UNTRACKED, *SMOKE, code=130)
    assert cli(*UNTRACKED, *SMOKE).err.count("keeping its finished result") == 2
    assert len(cli.folders()) == 5


def test_a_model_no_better_than_the_majority_gets_a_warning(cli):
    shop.write(cli.cwd)
    job = cli(*shop.QUICK, "model=logreg", "model.c=1e-6", "dataset.score=accuracy")
    assert "no better than always answering the majority class" in job.err
    majority = (shop.tables()[0].status == "ok").mean()
    assert abs(job.result["classes"]["majority_test"] - majority) < 0.01
    balanced = cli(
        *shop.QUICK, "model=mlp", "train.epochs=30", "train.class_weight=balanced", "dataset.score=balanced_accuracy"
    )
    assert balanced.result["classes"]["scores"][0]["recall"] > 0.4
    assert "warning" not in balanced.err
