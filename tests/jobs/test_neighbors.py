"""The members of `model=auto` that learn from who the neighbours are."""

import numpy as np
import pandas as pd
import pytest
import yaml

import hetero_bench as hb
from hetero_bench.records.migrations.settings import LATER_MEMBERS
from hetero_bench.records.result import read_result
from tests.jobs.payments import FILES, write

QUIET = *FILES, "train.workers=1", "mlflow.enabled=false"
OTHERS = "trees", "mlp", "gcn", "cagnn", "fsgnn", "res_sage"
AUTO = *QUIET, "model=auto", "budget=quick", *(f"model.members.{name}=null" for name in OTHERS)


def ratings(users=400):
    """Each user rates 10 of 20 items that all like, and 10 of 180 others, preferring those of their class."""
    random = np.random.default_rng(0)
    is_rare = random.random(users) < 0.3
    liking = np.where(np.arange(180) % 2 == is_rare[:, None], 0.8, 0.2) / 90
    niche = [20 + random.choice(180, 10, replace=False, p=row) for row in liking]
    items = np.hstack([niche, random.random((users, 20)).argsort()[:, :10]]).ravel()
    nodes = pd.DataFrame({"id": range(users), "noise": random.normal(size=users).round(2)})
    edges = pd.DataFrame({"source": nodes.id.repeat(20), "target": items, "rating": random.integers(1, 6, len(items))})
    return nodes.assign(status=np.where(is_rare, "f", "m")), edges


def meetings():
    """Everyone meets everyone, and those of their own class most often."""
    random = np.random.default_rng(0)
    pairs = np.stack(np.triu_indices(60, 1), axis=1)
    rows = pairs.repeat(1 + random.poisson(np.where(pairs[:, 0] % 3 == pairs[:, 1] % 3, 4, 1)), axis=0)
    nodes = pd.DataFrame({"id": range(60), "status": np.resize(list("abc"), 60)})
    return nodes, pd.DataFrame(rows, columns=["source", "target"])


def test_the_vote_counts_repeats_in_training_and_in_predict(cli):
    nodes, edges = meetings()
    write(nodes, edges)
    job = cli(*QUIET, "model=vote", "split.count=1")
    assert job.result["test"]["mean"] == 1
    assert cli(*QUIET, "model=vote", "split.count=1", "graph.repeats=false").result["test"]["mean"] < 0.5
    again = hb.predict(job.folder, {"nodes": nodes.assign(id=199 - nodes.id), "edges": 199 - edges})
    own = pd.read_csv(job.folder / "predictions.csv")
    np.testing.assert_allclose(again.probability_a, own.probability_a, atol=2e-6)  # both are rounded to six places


@pytest.mark.parametrize("model", LATER_MEMBERS)
def test_scrambled_validation_and_test_labels_change_no_probability(cli, model):
    nodes, edges = meetings()
    nodes["part"] = np.resize(["train", "train", "val", "test"], 60)
    found = []
    for seed in range(2):
        scrambled = np.random.default_rng(seed).choice(list("abc"), 60)
        write(nodes.assign(status=nodes.status.where(nodes.part == "train", scrambled)), edges)
        found.append(read_result(cli(*QUIET, f"model={model}", "dataset.split=part").folder).probabilities)
    np.testing.assert_array_equal(*found)


@pytest.mark.slow
def test_auto_scores_new_users_by_their_items_and_names_its_members_in_words(cli):
    nodes, edges = ratings()
    write(nodes[100:], edges[edges.source >= 100])
    job = cli(*AUTO, "dataset.bipartite=true", "split.count=1")
    assert "linear model on who the neighbours are" in job.out
    assert "logreg" not in job.out
    answers = hb.predict(min(job.folders), {"nodes": nodes.drop(columns="status"), "edges": edges})
    assert (answers.predicted == nodes.status)[:100].mean() > 0.85


@pytest.mark.slow
def test_a_rerun_from_before_these_members_does_not_gain_them(cli):
    write(*meetings())
    rerun = min(cli(*AUTO, "split.count=1").folders) / "rerun.yaml"
    values = yaml.safe_load(rerun.read_text())
    for name in LATER_MEMBERS:
        del values["model"]["members"][name]
    rerun.write_text("# format: 1\n" + yaml.safe_dump(values))
    again = cli("--config-dir", rerun.parent, "--config-name", "rerun", "mlflow.enabled=false", "hydra.run.dir=again")
    assert "1 member: logreg" in again.err
