import pytest
from hydra import compose, initialize_config_dir

from hetero_bench.cli.parsing import parse
from hetero_bench.config import builtin, recipes
from hetero_bench.config.protocol import departures, published_score, scored_values
from hetero_bench.fits.sweep.space import Space
from hetero_bench.records.migrations.settings import without_later_keys


def configure(*overrides):
    with initialize_config_dir(str(builtin.CONF), version_base="1.3"):
        return parse(compose("config", list(overrides)), builtin.CONF)


def summary(config):
    model, train, graph = config.model.arguments, config.train, config.graph
    return (model["hidden"], model["layers"], model["dropout"], train.lr, train.weight_decay, train.epochs), (
        graph.neighbors,
        graph.self_loops,
        graph.features,
    )


@pytest.mark.parametrize(
    "choice",
    [f"{group}={name}" for group in ("dataset", "split", "recipe", "sweep") for name in builtin.options(group)]
    + [f"model={name}" for name in builtin.options("model") if name != "custom"],
)
def test_every_option_composes(choice):
    config = configure(choice)
    assert config.model.factory()(10, 3)
    assert not departures(config)


@pytest.mark.parametrize(
    ("overrides", "numbers", "graph"),
    [
        ("model=cagnn_gcn dataset=squirrel", (64, 2, 0.1, 0.001, 5e-5, 1000), ("out", False, "raw")),
        ("model=gcn dataset=syn_products", (512, 3, 0.5, 0.05, 0, 2000), ("both", False, "raw")),
        ("model=cagnn_gin dataset=cora", (64, 2, 0.5, 0.01, 5e-4, 1000), ("both", True, "row_normalized")),
        ("model=sage dataset=texas", (256, 3, 0.4, 0.05, 5e-4, 2000), ("in", True, "row_normalized")),
        ("model=gcn dataset=chameleon", (512, 3, 0.6, 0.005, 0, 2000), ("both", True, "row_normalized")),
        ("model=gcn dataset=texas recipe=cagnn", (64, 2, 0.5, 0.01, 5e-4, 1000), ("both", True, "raw")),
        ("model=cagnn_gcn dataset=squirrel recipe=none", (64, 2, 0.5, 0.01, 5e-4, 500), ("both", True, "raw")),
    ],
)
def test_the_papers_settings(overrides, numbers, graph):
    assert summary(configure(*overrides.split())) == (numbers, graph)


def test_the_command_line_outranks_the_users_config_which_outranks_the_recipe(cli):
    (cli.cwd / "mine.yaml").write_text(
        "defaults: [config, _self_, override model: sage, override dataset: texas]\ntrain: {lr: 0.2, weight_decay: 0.3}"
    )
    shown = cli("--config-dir", ".", "--config-name", "mine", "train.lr=0.7", "--cfg", "job", "--resolve").out
    for line in ("lr: 0.7", "weight_decay: 0.3", "hidden: 256", "name: local_aggregation"):
        assert f"  {line}\n" in shown


@pytest.mark.parametrize(
    ("overrides", "split", "mean"),
    [
        ("", "geom_gcn", 0.76),
        ("train.seeds=10 seed=3 train.stack=2 train.lr=0.05", "geom_gcn", 0.76),
        ("split=random", "random", 0.787),
        ("split=random split.train=0.1", "random", None),
        ("train.lr=0.01", "geom_gcn", None),
        ("graph.neighbors=both", "geom_gcn", None),
        ("recipe=none", "geom_gcn", None),
    ],
)
def test_a_published_score_stands_only_beside_its_own_protocol(overrides, split, mean):
    published = published_score(configure("model=sage", "dataset=texas", *overrides.split()), split)
    assert (published and published.mean) == mean


@pytest.mark.slow
def test_the_tables_name_real_models_data_sets_and_keys():
    for recipe, tables in builtin.read("tables/recipes").items():
        for table in tables:
            datasets = " ".join(table["rows"]).replace("*", "synthetic").split()
            assert set(datasets) <= builtin.options("dataset").keys()
            for model in table["models"]:
                tree = configure(f"model={model}", f"dataset={datasets[0]}", f"recipe={recipe}").tree
                for key, value in recipes.settings(recipe, model, datasets[0]).items():
                    section, name = key.split(".")
                    assert tree[section][name] == value, key


@pytest.mark.parametrize(("sweep", "points"), [("local_aggregation", 216), ("cagnn", 27)])
def test_the_papers_grids(sweep, points):
    space = Space.of(configure(f"sweep={sweep}"))
    assert len({tuple(space.point(slot).values()) for slot in space.slots}) == points


def test_a_later_key_left_unset_does_not_orphan_the_first_releases_sweeps():
    assert "dataset.features_from" not in without_later_keys(scored_values(configure()))
    assert without_later_keys(scored_values(configure("dataset.features_from=cora")))["dataset.features_from"] == "cora"
