"""What `sweep=model` and the default recipes give each model, and what becomes of sweeps that began otherwise."""

import json
import shutil

import pytest

from hetero_bench.config import builtin, recipes
from hetero_bench.fits.sweep.space import Space
from tests.config.test_recipes import configure
from tests.running import UNTRACKED

SMALL = "dataset.num_nodes=60", "split.count=2", "mlflow.enabled=false", "sweep.workers=1", "train.workers=1"


def rule_of(*words):
    train = configure("sweep=model", *words).train
    return train.epochs, train.patience, train.stop, train.min_epochs, train.select


def test_all_models_stop_by_one_rule_unless_a_key_is_typed():
    models = "gcn", "acm_gcn", "fsgnn", "nlgcn", "dir_gnn", "polynormer"
    assert {rule_of(f"model={model}", "dataset=chameleon") for model in models} == {
        (5000, 500, "either", 0, "val_score")
    }
    assert rule_of("model=gcn", "train.epochs=70")[:2] == (70, 500)
    assert configure("sweep=model", "model=polynormer", "dataset=questions").model.arguments["local_epochs"] == 200


def test_no_default_was_chosen_on_test_data():
    for model in builtin.options("model"):
        for dataset in builtin.options("dataset"):
            recipe = recipes.automatic(builtin.read(f"model/{model}")["paper"], model, dataset)
            assert not recipes.is_chosen_on_test(recipe, model, dataset)
    starts = [
        [
            Space.of(configure("model=acm_gcn", f"dataset={graph}", "sweep=model", *more)).start
            for graph in ("texas", "actor")
        ]
        for more in ([], ["recipe=authors"])
    ]
    assert [first == second for first, second in starts] == [True, False]


@pytest.mark.slow
def test_the_authors_settings_say_where_they_come_from(cli, real_data):
    words = "model=acm_gcn", "dataset=texas", "train.epochs=2", "split.indices=[0]", "mlflow.enabled=false"
    assert "on test data" not in cli(*words).out
    assert "on test data" in cli(*words, "recipe=authors").out
    assert "authors' settings (chosen on test data)" in cli("report").out


@pytest.mark.slow
def test_a_rerun_of_the_winner_is_tuned_and_does_not_displace_its_sweep(cli):
    sweep = cli(*UNTRACKED, "model=mlp", "+sweep.space.train.lr=[0.01,0.03]", "sweep.workers=1")
    rerun = cli("--config-dir", sweep.folder, "--config-name", "best", "mlflow.enabled=false", "train.seeds=2")
    assert "the winner of 2 trials" in rerun.out
    assert "untuned" not in rerun.out
    assert "It repeats a sweep's winner" in cli("report").out


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "former"),
    [
        (("model=linkx", "sweep=model", "sweep.trials=2"), ("train.patience=null", "train.stop=best")),
        (("model=acm_gcn", "+sweep.space.model.hidden=[4,8]"), ()),
    ],
)
def test_an_earlier_releases_sweep_goes_on_under_the_defaults_that_it_began_with(cli, words, former):
    words = *words, *SMALL, "train.epochs=4"
    first = cli(*words, *former, "recipe=authors", "sweep.select=shared")
    (description,) = cli.output.glob("studies/*/1/study.json")
    stored = json.loads(description.read_text())
    del stored["select"], stored["as_written"], stored["has_adapter"]  # as b872cc5 wrote it
    description.write_text(json.dumps(stored))

    again = cli(*words)
    assert "Resuming: 2 of 2" in again.err
    assert "other defaults" in again.err
    assert (again.result["config"]["train"], again.result["recipe"]["name"]) == (
        first.result["config"]["train"],
        "authors",
    )
    assert "Resuming" not in cli(*words, "sweep.fresh=true").err
    now = cli(*words)
    assert "other defaults" not in now.err
    assert now.result["recipe"]["name"] == "general"


def test_every_model_that_reads_edges_searches_their_direction_on_a_directed_graph():
    def searches(*words, fixed=(), is_directed=True):
        return "graph.neighbors" in Space.of(configure("sweep=model", *words), fixed, is_directed).entries

    users = "model=custom", "model._target_=torch_geometric.nn.GraphSAGE"
    assert all(searches(*words) for words in (users, ["model=fsgnn"], ["model=trees"]))
    assert not searches("model=mlp")
    assert not searches(*users, is_directed=False)
    assert not searches(*users, fixed={"graph.neighbors"})
    assert not searches(*users, "+sweep.space.graph.neighbors=null")


@pytest.mark.slow
def test_only_an_earlier_releases_sweep_goes_on_without_the_direction(cli, real_data):
    words = "model=sgc", "dataset=texas", "sweep=model", "sweep.trials=2", "split.indices=[0]", "train.epochs=2"
    words += SMALL[2:]
    cli(*words, "+sweep.space.graph.neighbors=null")
    (description,) = cli.output.glob("studies/*/1/study.json")
    assert "graph.neighbors" in cli(*words).result["sweep"]["keys"]
    cli("report")
    assert "graph.neighbors & both, out, in & all" in (cli.output / "report/search_spaces.tex").read_text()

    shutil.rmtree(next(root for root in cli.output.glob("studies/*") if root not in description.parents))
    stored = json.loads(description.read_text())
    del stored["as_written"]  # as c802083 wrote it
    description.write_text(json.dumps(stored))
    again = cli(*words)
    assert "Resuming: 2 of 2" in again.err
    assert "sweep.fresh=true" in again.err
    assert "graph.neighbors" in cli(*words, "sweep.fresh=true").result["sweep"]["keys"]
    assert "graph.neighbors" in cli(*words).result["sweep"]["keys"]
