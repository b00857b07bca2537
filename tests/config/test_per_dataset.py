"""`model.per_dataset`: the authors' settings, and the score that they published."""

import pandas as pd
import pytest

from hetero_bench.base.errors import UserError
from hetero_bench.cli.composing import Composer, compose_job, own_hydra
from hetero_bench.config.protocol import departures, published_score, scored_values

THEIRS = """
defaults: [custom, _self_]
_target_: torch_geometric.nn.GraphSAGE
hidden: 8
act: elu
per_dataset:
  synthetic: {train.lr: 0.05, train.epochs: 4, train.clip: 2.0, model.hidden: 6, model.act: tanh, published: 84.1}
  cora: {split.name: public, published: 80}
  texas: {lr: 0.1}
"""
THEIR_MODEL = "--config-dir", "mine", "model=theirs"
SMALL = "split.count=10", "mlflow.enabled=false", "train.workers=1"


@pytest.fixture
def configure(cli):
    (cli.cwd / "mine/model").mkdir(parents=True)
    (cli.cwd / "mine/model/theirs.yaml").write_text(THEIRS)

    def configured(*words):
        with own_hydra():
            return compose_job(("hydra.searchpath=[mine]", "model=theirs", *words)).config

    return configured


@pytest.mark.parametrize(
    ("words", "values", "changed", "published"),
    [
        ("", (0.05, 4, 6, "tanh"), [], 0.841),
        ("recipe=authors train.lr=0.05", (0.05, 4, 6, "tanh"), [], 0.841),
        ("model.hidden=8 train.lr=0.01", (0.01, 4, 8, "tanh"), ["model.hidden", "train.lr"], None),
        ("recipe=none", (0.01, 500, 8, "elu"), [], None),
        ("dataset=actor", (0.01, 500, 8, "elu"), [], None),
        ("split=random", (0.05, 4, 6, "tanh"), [], None),
        ("split.per_class=5", (0.05, 4, 6, "tanh"), [], None),
        ("dataset=cora", (0.01, 500, 8, "elu"), [], 0.8),
        ("dataset=cora split=auto", (0.01, 500, 8, "elu"), [], None),
        ("sweep=model", (0.05, 5000, 6, "tanh"), [], 0.841),
    ],
)
def test_an_entry_outranks_its_file_but_not_the_command_line(configure, words, values, changed, published):
    config = configure(*words.split())
    arguments, score = config.model.arguments, published_score(config, config.split.name)
    assert (config.train.lr, config.train.epochs, arguments["hidden"], arguments["act"]) == values
    assert (departures(config), score and score.mean) == (changed, published)
    assert config.model.name == "torch_geometric.nn.GraphSAGE-act_elu"


def test_only_the_applied_values_identify_a_run(configure):
    typed = "train.lr=0.05", "train.epochs=4", "train.clip=2.0", "model.hidden=6", "model.act=tanh"
    assert scored_values(configure()) == scored_values(configure("~model.per_dataset", *typed))


def test_a_studys_cell_outranks_the_entry(configure, cli):
    with own_hydra():
        config = Composer("config", cli.cwd)(("hydra.searchpath=[mine]",), {"model": "theirs", "train.lr": 0.3})
    assert (config.train.lr, config.train.epochs, departures(config)) == (0.3, 4, ["train.lr"])


def test_a_key_without_its_section_is_refused(configure):
    with pytest.raises(UserError) as raised:
        configure("dataset=texas")
    assert raised.value.key == "model.per_dataset.texas.lr"


@pytest.mark.slow
@pytest.mark.usefixtures("configure")
def test_the_entry_counts_as_the_authors_settings_in_a_multirun_its_report_and_a_rerun(cli):
    run = cli("-m", *THEIR_MODEL, *SMALL)
    assert "authors' settings" in cli("report").out
    assert pd.read_csv(cli.output / "report/report.csv").published.tolist() == [0.841]
    assert "train.clip" in (cli.output / "report/hyperparameters.tex").read_text()
    again = cli("--config-dir", run.folder, "--config-name", "rerun", "mlflow.enabled=false")
    assert (again.result["published"]["mean"], again.result["test"]) == (0.841, run.result["test"])
    assert "untuned" not in again.out

    (cli.cwd / "mine/main.yaml").write_text("defaults: [config, _self_, override model: theirs]\nmodel: {hidden: 8}")
    result = cli("--config-dir", "mine", "--config-name", "main", *SMALL).result
    assert (result["recipe"]["changed"], result["published"]) == (["model.hidden"], None)
