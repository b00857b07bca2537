"""The limits on how many trainings one job may ask for."""

import pytest

from hetero_bench.base.errors import UserError
from hetero_bench.cli.composing import compose_job, own_hydra
from hetero_bench.experiment.graphs import Graphs
from tests.toys import small_task


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        (
            "train.seeds=10000 split=random split.count=10000",
            "train.seeds=10000 on 10,000 split(s) asks for 100,000,000 trainings, and the limit is 100,000.",
        ),
        (
            "sweep=tpe sweep.trials=1000000000 split.count=10",
            "sweep.trials=1000000000 on 10 split(s) asks for 10,000,000,000 trainings, and the limit is 1,000,000.",
        ),
        ("train.seeds=9091 split.count=11", "100,001 trainings"),
        ("sweep=tpe sweep.trials=9901 split.count=101", "1,000,001 trainings"),
    ],
)
def test_too_many_are_refused_before_the_graph_is_made(cli, monkeypatch, overrides, words):
    monkeypatch.delattr(Graphs, "load")
    message = cli.error(*overrides.split())
    assert words in message
    assert "split.count or split.indices" in message


@pytest.mark.parametrize(
    "overrides",
    [
        "train.seeds=10000 split.count=10",
        "train.seeds=10000 split.count=10000 split.indices=[0,9999]",
        "sweep=tpe sweep.trials=100 split.count=10000",
        "sweep=cagnn sweep.trials=1000000000",  # a grid ends with its last point
    ],
)
def test_the_limit_itself_is_allowed_and_only_what_runs_counts(overrides):
    with own_hydra():
        compose_job(tuple(overrides.split()))


def test_a_grid_counts_by_its_points(cli):
    grid = "sweep=local_aggregation", "model=sage", "dataset.num_nodes=60", "split.count=10000", "train.epochs=1"
    assert "asks for 2,160,000 trainings" in cli.error(*grid, "mlflow.enabled=false")


def test_a_graphs_own_splits_count_once_they_are_read():
    with pytest.raises(UserError, match=r"train\.seeds=10000 on 11 split"):
        small_task("mlp", splits=11, seeds=10_000)
