"""A sweep that an earlier release stored goes on under the recipe that it began with."""

import json

import pytest

SWEEP = "model=gcn", "dataset=syn_cora", "model.hidden=4", "train.epochs=2", "split.indices=[0,1]"
SEARCHES = {
    "grid": ("+sweep.space.train.lr=[0.01,0.1]",),
    "tpe": ("+sweep.space.train.lr=log(0.01,0.1)", "sweep.sampler=tpe", "sweep.trials=2", "sweep.select=per_split"),
}


@pytest.mark.slow
@pytest.mark.parametrize(("search", "is_earlier"), [("grid", True), ("tpe", True), ("grid", False)])
def test_only_an_earlier_releases_sweep_keeps_its_self_loops(cli, real_data, search, is_earlier):
    words = *SWEEP, *SEARCHES[search], "sweep.workers=1", "mlflow.enabled=false"
    cli(*words, "graph.self_loops=true")
    (path,) = cli.output.glob("studies/*/*/study.json")
    if is_earlier:
        description = json.loads(path.read_text())
        del description["as_written"]
        path.write_text(json.dumps(description))
    assert cli(*words).result["config"]["graph"]["self_loops"] == is_earlier
    assert len(list(cli.output.glob("studies/*/*/study.json"))) == (1 if is_earlier else 2)
