"""A sweep that an earlier release stored goes on under the recipe that it began with."""

import json

import pytest

SWEEP = "model=gcn", "dataset=syn_cora", "model.hidden=4", "train.epochs=2", "split.indices=[0,1]"
SEARCHES = {
    "grid": ("+sweep.space.train.lr=[0.01,0.1]",),
    "tpe": ("+sweep.space.train.lr=log(0.01,0.1)", "sweep.sampler=tpe", "sweep.trials=2", "sweep.select=per_split"),
}
MIXHOP = "model=mixhop", "recipe=authors", "dataset=texas", "model.hidden=6", "train.epochs=2", "split.indices=[0]"


def make_earlier(path):
    description = json.loads(path.read_text())
    del description["as_written"]
    path.write_text(json.dumps(description))


@pytest.mark.slow
@pytest.mark.parametrize(("search", "is_earlier"), [("grid", True), ("tpe", True), ("grid", False)])
def test_only_an_earlier_releases_sweep_keeps_its_self_loops(cli, real_data, search, is_earlier):
    words = *SWEEP, *SEARCHES[search], "sweep.workers=1", "mlflow.enabled=false"
    cli(*words, "graph.self_loops=true")
    (path,) = cli.output.glob("studies/*/*/study.json")
    if is_earlier:
        make_earlier(path)
    assert cli(*words).result["config"]["graph"]["self_loops"] == is_earlier
    assert len(list(cli.output.glob("studies/*/*/study.json"))) == (1 if is_earlier else 2)


@pytest.mark.parametrize("is_earlier", [True, False])
def test_only_an_earlier_releases_sweep_of_mixhop_keeps_its_norm(cli, real_data, is_earlier):
    words = *MIXHOP, *SEARCHES["grid"], "sweep.workers=1", "mlflow.enabled=false"
    cli(*words, "model.whole_graph_norm=false")
    (path,) = cli.output.glob("studies/*/*/study.json")
    assert "model.whole_graph_norm" not in json.loads(path.read_text())["identity"]
    if is_earlier:
        make_earlier(path)
    assert cli(*words).result["config"]["model"]["whole_graph_norm"] != is_earlier
    assert len(list(cli.output.glob("studies/*/*/study.json"))) == (1 if is_earlier else 2)


def test_an_earlier_releases_rerun_of_mixhop_keeps_its_norm_unless_the_key_is_typed(cli, real_data):
    first = cli(*MIXHOP, "model.whole_graph_norm=false", "mlflow.enabled=false")
    rerun = first.folder / "rerun.yaml"
    rerun.write_text(rerun.read_text().replace("  whole_graph_norm: false\n", ""))
    assert "whole_graph_norm" not in rerun.read_text()
    words = "--config-dir", first.folder, "--config-name", "rerun", "mlflow.enabled=false"
    assert cli(*words).result["config"]["model"]["whole_graph_norm"] is False
    assert cli(*words, "model.whole_graph_norm=true").result["config"]["model"]["whole_graph_norm"] is True
