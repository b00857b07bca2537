from dataclasses import replace

import numpy as np
import pytest
from hydra import compose, initialize_config_dir

from hetero_bench.cli.composing import Composer
from hetero_bench.cli.parsing import parse
from hetero_bench.config import builtin
from hetero_bench.config.schema import DatasetConfig
from hetero_bench.data.graph import Graph, Names
from hetero_bench.data.own.preparation import Preparation, Rule
from hetero_bench.data.sources import DataFolder
from hetero_bench.data.splits import SplitSettings, random_splits
from hetero_bench.data.synthetic import Synthetic
from hetero_bench.diagnosis.audit import audit
from hetero_bench.diagnosis.chance import rewired, shuffled_metrics
from hetero_bench.diagnosis.evidence import Candidate, Contest, Evidence
from hetero_bench.diagnosis.verdict import decide, verdict_on
from hetero_bench.experiment.job import Job
from hetero_bench.metrics import graph_metrics
from hetero_bench.reports.significance import Answers
from hetero_bench.reports.statistics import Difference
from hetero_bench.training.task import Replicate
from tests.jobs import payments
from tests.jobs.test_neighbors import ratings


@pytest.fixture
def diagnose(cli, monkeypatch):
    """Without the page, whose charts take longer than these trainings."""
    monkeypatch.setattr("hetero_bench.reports.pages.html.render", lambda *_: "")
    return lambda *words, budget="smoke": cli("diagnose", f"budget={budget}", "train.workers=1", *words).result[
        "diagnosis"
    ]


def findings(graph):
    splits = random_splits(graph.y, SplitSettings(count=2))
    return {finding.check: finding for finding in audit(graph, splits, list("abcdefg"), "accuracy")}


@pytest.mark.slow
def test_the_graph_helps_on_chameleon(diagnose, real_data):
    diagnosis = diagnose("dataset=chameleon", "graph.neighbors=out", "budget.splits=4", "budget.epochs=25")
    assert diagnosis["verdict"] == "helps"


@pytest.mark.slow
def test_the_graph_helps_when_neighbours_are_of_the_other_class(diagnose):
    diagnosis = diagnose("dataset.num_classes=2", "dataset.homophily=0.05", "budget.splits=10", "budget.epochs=30")
    assert diagnosis["verdict"] == "helps"
    assert diagnosis["rewired"]["test"] < 0.9 < max(score["test"] for score in diagnosis["scores"])


@pytest.mark.slow
def test_random_edges_seldom_seem_to_help(tmp_path):
    words = (
        "dataset=files",
        "dataset.path=g.npz",
        "model.hidden=16",
        "train.lr=0.05",
        "train.workers=1",
        "budget.epochs=15",
        "dataset.directed=false",
    )
    verdicts = []
    with initialize_config_dir(str(builtin.CONF), version_base="1.3"):  # once: Hydra takes longer than these trainings
        config = parse(compose("config", ["command=diagnose", *words]), tmp_path)
        composer = Composer("config", tmp_path)
        for seed in range(10):
            graph = Synthetic(num_nodes=100, num_classes=2, seed=seed).generate()
            edges = np.random.default_rng(seed).integers(100, size=(300, 2))
            np.savez(tmp_path / "g.npz", node_features=graph.x, node_labels=graph.y, edges=edges)
            evidence = Contest(Job.of(config, tmp_path, words, composer=composer)).run(tmp_path / "stacks")
            assert evidence.scores[0].test > 0.65  # the models did learn
            verdicts.append(verdict_on(evidence).answer)
    assert verdicts.count("helps") <= 1


@pytest.mark.slow
def test_validation_finds_the_direction_that_tells(diagnose, cli):
    """A node points to nodes whose feature shows its class. Those that point to it say nothing of it."""
    random = np.random.default_rng(0)
    y, shown = random.integers(2, size=(2, 300))
    edges = [(node, v) for node in range(300) for v in random.choice(np.flatnonzero(shown == y[node]), 3)]
    x = np.stack([shown, random.normal(size=300)], axis=1)
    np.savez(cli.cwd / "g.npz", node_features=x, node_labels=y, edges=edges)
    diagnosis = diagnose("dataset=files", "dataset.path=g.npz", "dataset.directed=true", "budget.splits=5")
    assert (diagnosis["verdict"], diagnosis["neighbors"], len(diagnosis["scores"])) == ("helps", "out", 12)


@pytest.mark.parametrize(
    ("over_mlp", "over_rewired", "answer"),
    [
        ((0.1, 0.01, 10), (0.1, 0.01, 10), "helps"),
        ((0.1, 0.01, 10), (0.0, 0.005, 10), "does not help"),  # the architecture did it
        ((-0.01, 0.005, 10), (0.2, 0.01, 10), "does not help"),
        ((0.03, 0.03, 10), (0.1, 0.01, 10), "cannot tell"),
        ((0.3, np.nan, 1), (0.3, np.nan, 1), "cannot tell"),
    ],
)
def test_the_verdict_follows_from_the_intervals_of_both_gains(over_mlp, over_rewired, answer):
    assert decide(Difference(*over_mlp), Difference(*over_rewired)) == answer


@pytest.mark.parametrize(
    "name",
    [f"{stem}{end}" for stem in ("chameleon", "squirrel") for end in ("", "_filtered", "_filtered_directed")]
    + ["pubmed"],
)
def test_duplicates_are_flagged_where_they_leak(real_data, name):
    found = findings(DatasetConfig.stored(name).reader.read(DataFolder(real_data))[0])
    assert found["Duplicate nodes"].flagged == (name in ("chameleon", "squirrel"))
    assert name != "chameleon" or found["Duplicate nodes"].text.startswith("80%")
    assert not found["Label in a feature"].flagged


@pytest.mark.parametrize(
    ("column", "named"),
    [
        (lambda y, noise: noise[:, None], None),
        (lambda y, noise: (y + noise / 20)[:, None], "secret"),
        (lambda y, noise: (2 * y + (noise > 0))[:, None] == np.arange(8), "secret"),  # a finer category
        (lambda y, noise: (y == 2)[:, None], "secret (for class c)"),
    ],
)
def test_the_audit_flags_a_feature_that_gives_the_label_away(column, named):
    graph = Synthetic().generate()
    more = column(graph.y, np.random.default_rng(1).normal(size=500))
    rules = [*(Rule(str(number), "number") for number in range(16)), Rule("secret", "vector", more.shape[1])]
    names = Names(None, None, [], Preparation([], 16 + more.shape[1], rules))
    found = findings(replace(graph, x=np.hstack([graph.x, more]), names=names))["Label in a feature"]
    assert found.flagged == bool(named)
    assert not named or f"away: {named}." in found.text


def test_the_audit_counts_classes_and_nodes():
    y = np.array([0] * 40 + [1] * 5 + [-1] * 5)
    found = findings(Graph.create(np.ones((50, 1)), y, np.array([[0, 2, 9], [1, 3, 9]]), directed=False))
    assert [finding.flagged for finding in found.values()] == [True, True, True, False, False, False]
    for check, words in {
        "Class balance": "89%",
        "Tiny classes": "b (5)",
        "Isolated nodes": "46 nodes",
        "Unlabelled nodes": "5 nodes",
    }.items():
        assert words in found[check].text


@pytest.mark.parametrize("directed", [False, True])
def test_rewiring_keeps_the_degrees_and_loses_the_labels(directed):
    graph = replace(Synthetic(num_nodes=3000, homophily=0.9).generate(), directed=directed)
    other = rewired(graph)
    before, after = (np.bincount(own.edge_index[0], minlength=3000) for own in (graph, other))
    assert (after <= before).all()
    assert after.sum() > 0.97 * before.sum()
    assert abs(graph_metrics(other).h_adjusted) < 0.03
    assert shuffled_metrics(graph, "in", 5).h_adjusted.abs().max() < 0.03


def test_the_table_of_benchmarks_is_what_they_measure(real_data):
    for name, stored in builtin.read("tables/benchmarks").items():
        graph = DatasetConfig.stored(name).reader.read(DataFolder(real_data))[0]
        assert replace(graph, names="from a user's files").is_benchmark
        measured = graph_metrics(graph, "both")
        assert {metric: getattr(measured, metric) for metric in stored} == pytest.approx(stored, abs=1e-4)


def test_diagnose_refuses_what_it_would_ignore(cli):
    assert "chooses its own models" in cli.error("diagnose", "model=gat")


@pytest.mark.slow
def test_the_edges_amounts_are_the_graphs_gain_and_the_backtest_has_a_say(diagnose):
    payments.write(*payments.tables())
    diagnosis = diagnose(*payments.FILES, "graph.neighbors=both", "budget.epochs=3", "budget.splits=5")
    tests = {score["model"]: score["test"] for score in diagnosis["scores"]}
    assert max(tests["logreg"], diagnosis["rewired"]["test"]) < 0.7 < tests["logreg with summaries"]
    assert diagnosis["backtest"]["gain"]["mean"] < 0
    assert diagnosis["verdict"] == "helps only today"


@pytest.mark.slow
def test_the_graph_helps_where_only_which_items_were_rated_tells_the_class(diagnose):
    payments.write(*ratings())
    words = *payments.FILES, "dataset.bipartite=true", "budget.epochs=2", "budget.splits=3"
    found = diagnose(*words, budget="quick")
    assert found["verdict"] == "helps"
    assert found["model"] in ("link", "svd")


@pytest.mark.parametrize(("val", "answer"), [(0.7, "cannot tell"), (0.9, "does not help")])
def test_models_that_only_give_the_largest_class_prove_nothing(val, answer):
    answers = Answers({Replicate(split, 0): val for split in range(10)}, 6000, 2000)
    alike = Candidate("gcn", None, {}, val, val, 0, {}, {"val": 0.7, "test": 0.7}, answers)
    assert verdict_on(Evidence([alike], alike, alike, alike, "", "accuracy", None)).answer == answer
