"""The views' numbers, from results whose scores are set by hand."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import scipy.stats

from hetero_bench.config import builtin, recipes
from hetero_bench.config.checks import build
from hetero_bench.config.study import Expectation
from hetero_bench.records.formats import write_json
from hetero_bench.reports import statistics
from hetero_bench.reports.runs import METRICS
from hetero_bench.reports.significance import Answers
from hetero_bench.studies.claims import judge
from hetero_bench.studies.digest import digest
from hetero_bench.studies.views import classes, homophily, kendall, metric_power, timing
from hetero_bench.training.task import Replicate


class Result:
    def __init__(self, model, dataset, mean, val=0.0, nodes=1000, values=None, **metrics):
        self.model, self.dataset, self.settings = model, dataset, {"dataset": dataset, **(values or {})}
        self.cell = SimpleNamespace(values=self.settings, config=SimpleNamespace(recipe=SimpleNamespace(name="cagnn")))
        self.metrics = SimpleNamespace(**dict.fromkeys(kendall.METRICS, 0.5))
        result = SimpleNamespace(
            dataset=SimpleNamespace(nodes=nodes, map_bound=None),
            replicates=[SimpleNamespace(test=mean)],
            split=SimpleNamespace(name="geom_gcn"),
            settings=self.settings,
        )
        self.run = SimpleNamespace(mean=mean, val=val, metrics=dict.fromkeys(METRICS, 0.5) | metrics, result=result)


def with_answers(model, graph, right, val=0.0, splits=4):
    """It is right on that many of each split's 100 test nodes."""
    result = Result(model, graph, right / 100, val)
    credits = {Replicate(split, 0): 1.0 * (np.arange(100) < right) for split in range(splits)}
    nodes = {split: np.arange(100) + 100 * split for split in range(splits)}
    result.run.answers = Answers(dict.fromkeys(credits, right / 100), 300, 100, nodes, credits)
    return result


def test_a_claims_best_model_is_validations():
    results = [with_answers("a", "g", 90, val=0.1), with_answers("b", "g", 50, val=0.2), with_answers("c", "g", 60)]
    claim = judge(Expectation("", best_of=("a", "b"), beats=("c",)), results)
    assert (claim.verdict, claim.evidence) == ("did not hold", "g: 50.00 against 60.00 (a lead of -12.95 to -7.05).")
    assert claim.under_a_cut().verdict == "undecided"


@pytest.mark.parametrize(
    ("rights", "splits", "keys", "verdict"),
    [
        ([70], 4, {}, "held"),
        ([70], 1, {}, "undecided"),
        ([30], 1, {}, "undecided"),
        ([60], 4, {}, "undecided"),
        ([55], 4, {"margin": 5}, "undecided"),
        ([59], 4, {"margin": 5}, "held"),
        ([70, 60], 4, {}, "undecided"),
        ([70, 60], 4, {"on_average": True}, "held"),
        ([90, 50], 4, {}, "did not hold"),
    ],
)
def test_only_the_test_of_significance_decides_a_comparison(rights, splits, keys, verdict):
    results = [with_answers("a", str(graph), right, splits=splits) for graph, right in enumerate(rights)]
    results += [with_answers("b", str(graph), 60, splits=splits) for graph in range(len(rights))]
    assert judge(Expectation("", best_of=("a",), beats=("b",), **keys), results).verdict == verdict


def test_long_evidence_counts_undecided_comparisons_apart_from_lost_ones():
    rights = [60, 90, 90, 90, 90, 30, 60]
    results = [with_answers("a", str(graph), right) for graph, right in enumerate(rights)]
    results += [with_answers("b", str(graph), 60) for graph in range(len(rights))]
    evidence = judge(Expectation("", best_of=("a",), beats=("b",)), results).evidence
    assert evidence.startswith("Its comparisons: 4 held, 2 undecided, 1 did not hold. The weakest is 5: 30.00 against")


def test_a_few_points_settle_no_correlation():
    few = pd.DataFrame({"dataset": "g", "accuracy": [0.1, 0.5, 0.9], "h_neighbor": [0.9, 0.5, 0.1]})
    assert classes.judge(few).verdict == "undecided"
    many = pd.DataFrame(
        {"dataset": "g", "accuracy": np.arange(20.0), "h_neighbor": -np.arange(20.0) + np.arange(20) % 2}
    )
    assert classes.judge(many).verdict == "held"
    assert classes.judge(many.assign(h_neighbor=-many.h_neighbor)).verdict == "did not hold"
    graphs = many.rename(columns={"accuracy": "mean", "h_neighbor": "h_neighbor_as_published"})
    graphs = graphs.assign(h_node=np.arange(20) % 3, h_edge=np.arange(20) % 4)
    assert [kendall.judge(graphs[:size], "", "a").verdict for size in (4, 20)] == ["undecided", "held"]


def test_kendalls_tau_is_scipys():
    x, y = np.random.default_rng(0).integers(5, size=(2, 12)).astype(float)
    assert statistics.kendall(x, y) == pytest.approx(scipy.stats.kendalltau(x, y).statistic)


def test_the_published_metrics_and_accuracies_give_the_printed_taus():
    options = build(kendall.KendallOptions, builtin.read("study/cagnn_table3")["options"], "")
    results = [
        Result(
            "cagnn_gcn",
            name,
            recipes.published("cagnn", "geom_gcn", "cagnn_gcn", name).mean,
            nodes=200 if name in ("texas", "wisconsin", "cornell") else 2000,
        )
        for name in options.published_metrics["h_node"]
    ]
    numbers = kendall.present(results, options).blocks[0].numbers
    own = numbers[(numbers["from"] == "published metrics and accuracy") & (numbers.graphs == "over 500 nodes")]
    assert own.tau.tolist() == pytest.approx([0.733, 0.828, -0.867], abs=1e-3)
    assert own.p.tolist() == pytest.approx([0.056, 0.022, 0.017], abs=1e-3)


@pytest.mark.parametrize("follows", ["nic", "h_edge"])
def test_nic_beats_homophily_only_if_it_does(follows):
    levels = [{"h_edge": h, "nic": (h - 0.5) ** 2} for h in np.linspace(0, 1, 11)]
    results = [Result("gcn", "g", own[follows], values={"dataset.homophily": own["h_edge"]}, **own) for own in levels]
    findings = homophily.present(results, homophily.HomophilyOptions())
    expected = [1, 0] if follows == "nic" else [0, 1]
    assert findings.blocks[-1].numbers[["NIC", "Homophily"]].iloc[0].tolist() == pytest.approx(expected, abs=1e-9)
    assert findings.claims[0].verdict == ("held" if follows == "nic" else "did not hold")


def test_a_study_without_self_loops_correlates_nic_without_them():
    levels = [{"h_edge": h, "nic": h, "nic_no_loops": (h - 0.5) ** 2} for h in np.linspace(0, 1, 11)]
    results = [Result("gcn", "g", m["nic_no_loops"], values={"dataset.homophily": m["h_edge"]}, **m) for m in levels]
    for study in ("la_figure2", "la_table3"):
        options = homophily.HomophilyOptions(nic=builtin.read(f"study/{study}")["options"]["nic"])
        assert homophily.present(results, options).blocks[-1].numbers.NIC.tolist() == pytest.approx([1])


def test_metric_power_finds_the_metric_that_was_planted():
    random, results = np.random.default_rng(0), []
    for graph in map(str, range(40)):
        metrics = dict(zip(METRICS, random.random(len(METRICS)), strict=True))
        scores = {"mlp": (0.5, 0), "gcn": (0.9 - 0.3 * metrics["h_neighbor"], 1), "sage": (random.random(), 0)}
        results += [Result(model, graph, *score, **metrics) for model, score in scores.items()]
    findings = metric_power.present(results, metric_power.PowerOptions())
    first = findings.blocks[1].numbers.query("metric == 'h_neighbor'").iloc[0]
    assert [first.rho, first.low, first.best] == pytest.approx([1, 1, 1])
    assert [claim.verdict for claim in findings.claims] == ["undecided", "held"]


def test_the_cost_of_cagnn_is_judged_against_the_plain_model_and_the_mixer_add():
    options = build(timing.TimingOptions, builtin.read("study/cagnn_figure8")["options"], "")
    times = pd.DataFrame({"gcn": [1, 1, 1], "cagnn_gcn-mixer_add": [2, 2, 2], "cagnn_gcn": [2.4, 2.5, 2.6]})
    assert [claim.judge(times).verdict for claim in options.claims] == ["did not hold", "held"]
    assert [claim.judge(times[:1]).verdict for claim in options.claims] == ["undecided"] * 2


def test_a_number_that_rounds_to_zero_has_no_minus_sign(tmp_path):
    folder = tmp_path / "study"
    tables = {"gains": "Gains.", "correlations": "Correlations."}
    summary = {"title": "Study", "command": "", "notes": [], "is_cut": False, "tables": tables, "figures": {}}
    write_json(folder / "study.json", summary | {"files": []})
    (folder / "gains.csv").write_text(
        "model,over,dataset,gain,verdict,published\ngcn,mlp,cora,-0.0004,better,-0.0006\n"
    )
    (folder / "correlations.csv").write_text("Graphs,NIC\nmine,-0.0004\n")
    words = " ".join(digest(tmp_path, skipped=[])).replace("|", " ").split()
    assert {"+0.0%", "-0.1%", "0"} <= set(words)
