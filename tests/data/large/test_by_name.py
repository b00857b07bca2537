"""The large benchmarks as a user meets them."""

import hashlib
import io
import os
from zipfile import ZipFile

import pandas as pd
import pytest

from hetero_bench.config import builtin
from hetero_bench.config.protocol import published_score
from hetero_bench.experiment.choices import with_official_score
from tests.config.test_recipes import configure
from tests.data.large.layouts import graphland

SMALL = "dataset.published_nodes=120", "dataset.published_edges=300", "paths.data=data", "mlflow.enabled=false"
BY_SCORE = {
    "accuracy": "penn94 arxiv_year twitch_gamers pokec snap_patents ogbn_arxiv hm_categories web_topics pokec_regions",
    "roc_auc": "genius yelpchi",
    "average_precision": "tolokers_2 city_reviews artnet_exp web_fraud",
}


def test_each_large_benchmark_has_its_score_and_is_listed_apart(cli):
    scores = {name: builtin.read(f"dataset/{name}")["score"] for name in builtin.large_datasets()}
    assert scores == {name: score for score, names in BY_SCORE.items() for name in names.split()}
    listed = cli("list").out.partition("Large data sets (dataset=...)\n")[2].partition("Models")[0]
    assert [line.split()[0] for line in listed.splitlines()] == sorted(scores)


@pytest.mark.parametrize(
    ("words", "neighbors", "split", "published"),
    [
        ("dataset=arxiv_year model=gcn", "in", "official", 0.4602),
        ("dataset=snap_patents model=linkx", "out", "official", 0.6195),
        ("dataset=arxiv_year model=linkx recipe=authors", "out", "official", 0.56),
        ("dataset=arxiv_year model=gcn graph.neighbors=both", "both", "official", None),
        ("dataset=pokec model=linkx", "both", "official", 0.8204),
        ("dataset=genius model=mlp split=random", "both", "random", None),
        ("dataset=ogbn_arxiv model=sage", "both", "official", 0.7149),
        ("dataset=tolokers_2 model=gcn", "both", "RL", 0.5627),
        ("dataset=tolokers_2 model=gcn dataset.official_split=RH", "both", "RH", None),
    ],
)
def test_a_large_benchmark_has_its_direction_and_its_published_score(words, neighbors, split, published):
    config = configure(*words.split())
    score = published_score(config, split)
    assert (config.graph.neighbors, score and score.mean) == (neighbors, published)


def test_the_summary_shows_the_published_score(cli, toys):
    toys.fill("tolokers_2", graphland("tolokers-2"))
    finished = cli("dataset=tolokers_2", "model=gcn", "paths.data=data", "mlflow.enabled=false")
    assert "56.27 in GraphPFN's repository, after tuning" in finished.out
    assert "checksums" not in finished.result["dataset"]


def test_a_result_records_the_hash_of_a_file_without_a_pin(cli, toys):
    toys.fill("artnet_exp", content := graphland("artnet-exp"))
    result = cli("dataset=artnet_exp", "dataset.official_split=TH", "model=gcn", "train.epochs=2", *SMALL).result
    assert (result["score"], result["split"]["name"]) == ("average_precision", "TH")
    assert result["dataset"]["checksums"] == {
        "graphland/artnet-exp.zip": f"sha256:{hashlib.sha256(content).hexdigest()}"
    }


@pytest.mark.filterwarnings("ignore:n_quantiles")
def test_pygs_copy_gets_the_official_score_and_its_name(cli, toys):
    toys.fill("hm_categories", content := graphland("hm-categories"))
    ZipFile(io.BytesIO(content)).extractall(cli.cwd / "pyg/hm-categories/raw")
    words = "dataset=pyg", "dataset._target_=GraphLandDataset", "+dataset.args={name:hm-categories,root:pyg}"
    result = cli(*words, "+dataset.args.split=RH", "model=mlp", "train.epochs=1", "mlflow.enabled=false").result
    graph, splits = toys.read("hm_categories", official_split="RH")
    assert (result["dataset"]["fingerprint"], result["split"]["hash"]) == (graph.fingerprint, splits.hash)
    assert "dataset=hm_categories dataset.official_split=RH" in result["dataset"]["notes"][-1]
    assert "Use dataset=hm_categories dataset.official_split=THI" in cli.error(*words, "+dataset.args.split=THI")
    assert "Use dataset=genius" in cli.error(*words[:1], "dataset._target_=LINKXDataset", "+dataset.args.name=Genius")
    config = configure(*words[:2], "+dataset.args={name:tolokers-2,split:RL}")
    assert with_official_score(config).dataset.score == "average_precision"


@pytest.mark.slow
def test_the_study_gives_each_gain_its_graphs_metrics(cli, toys):
    toys.fill("artnet_exp", graphland("artnet-exp"))
    finished = cli("study", "study=large", "budget=smoke", "dataset=artnet_exp", "sweep.workers=1", *SMALL)
    metrics = cli("metrics", "dataset=artnet_exp", *SMALL).result["graph_metrics"]
    (gain,) = pd.read_csv(cli.output / "report/large/gains.csv").itertuples()
    assert (gain.model, gain.over, gain.dataset) == ("gcn", "mlp", "artnet_exp")
    assert (gain.nic, gain.h_neighbor) == pytest.approx((metrics["nic"], metrics["h_neighbor"]))
    assert f"{metrics['h_neighbor']:.3f}" in finished.out


@pytest.mark.slow
def test_the_study_asks_slurm_for_the_memory_that_its_graphs_need(cli, monkeypatch):
    pytest.importorskip("hydra_plugins.hydra_submitit_launcher", reason="needs the slurm extra")
    for program in ("sbatch", "srun"):
        (cli.cwd / program).write_text('#!/bin/sh\ncp "$1" script; exit 1')
        (cli.cwd / program).chmod(0o755)
    monkeypatch.setenv("PATH", f"{cli.cwd}:{os.environ['PATH']}")
    words = "study", "study=large", "budget=smoke", "model=mlp", "cluster=slurm", "sweep.jobs=1"
    cli(*words, "paths.data=data", "mlflow.enabled=false", code=1)
    assert "--mem=64GB" in (cli.cwd / "script").read_text()
