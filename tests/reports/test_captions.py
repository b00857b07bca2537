"""What the tables say of each model's tuning and settings."""

import sys

import pytest

from hetero_bench.reports.comparison import Comparison
from hetero_bench.reports.pages import latex
from hetero_bench.reports.report_tables import hyperparameters
from hetero_bench.reports.runs import read_runs
from hetero_bench.reports.standings import tuning_budget
from tests.running import UNTRACKED
from tests.studies.own import write_study

NET = """
import torch

class Net(torch.nn.Linear):
    def __init__(self, in_channels, out_channels, hidden_channels, heads):
        super().__init__(in_channels, out_channels)

    def forward(self, x):
        return super().forward(x)
"""
ABLATION = """
name: mine
common: {model: gcn, settings: tuned}
cells: [{}, {train.lr: 0.5, model.name: fast}, {graph.self_loops: false, model.name: bare}]
"""


def listed(cli):
    table = hyperparameters(Comparison.of(read_runs([cli.output], [])))
    assert all(key.replace("_", r"\_") in latex.render_bare(table, "table") for key in table.numbers.key)
    return dict(table.numbers[["key", "value"]].values.tolist())


def test_an_ablation_says_which_rows_only_vary_anothers_winner(cli):
    cli("-m", *UNTRACKED, "model=gcn", "train.lr=0.01,0.03")
    cli(*write_study(cli, ABLATION), "sweep.workers=1", "mlflow.enabled=false", "budget=paper")
    winner = "the winner of 2 shared trials"
    table = " ".join((cli.output / "report/mine/table.tex").read_text().split())
    assert f"{winner} for GCN; an untuned variant of {winner} for fast, bare." in table


def test_a_rerun_of_a_winner_with_a_typed_setting_is_not_called_the_winner(make):
    rerun = {"config.sweep.winner_of": 4}
    assert tuning_budget(make("a", 0.5, overrides=["train.seeds=3", "seed=1"], **rerun)).startswith("the winner")
    assert tuning_budget(make("a", 0.5, overrides=["model.layers=3"], **rerun)).startswith("a start from the winner")


@pytest.mark.parametrize("id", ["custom", "ours"])
def test_every_argument_that_a_users_class_gets_is_a_hyperparameter(cli, id):
    (cli.cwd / "listed_net.py").write_text(NET)
    (cli.cwd / "own/model").mkdir(parents=True)
    (cli.cwd / "own/model/ours.yaml").write_text(
        f"defaults: [custom, _self_]\n_target_: listed_net.Net\nid: {id}\nheads: {{first: 4}}"
    )
    cli(*UNTRACKED, "--config-dir", "own", "model=ours", "train.kernels=false")
    sys.modules.pop("listed_net", None)
    of_the_model = {key: value for key, value in listed(cli).items() if key.startswith("model.")}
    assert of_the_model == {"model.hidden": "64", "model.heads.first": "4"}


def test_a_setting_that_departs_from_the_recipe_is_a_hyperparameter(cli):
    cli(*UNTRACKED, "model=gcn", "graph.self_loops=false", "train.class_weight=balanced")
    assert listed(cli).items() >= {"graph.self_loops": "false", "train.class_weight": "balanced"}.items()
