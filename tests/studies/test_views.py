"""The views' numbers, from results whose scores are set by hand."""

from types import SimpleNamespace

import numpy as np
import pytest

from hetero_bench.config import builtin, recipes
from hetero_bench.config.checks import build
from hetero_bench.config.study import Expectation
from hetero_bench.reports.runs import METRICS
from hetero_bench.studies.claims import judge
from hetero_bench.studies.views import homophily, kendall, metric_power, timing


class Result:
    def __init__(self, model, dataset, mean, val=0.0, nodes=1000, values=None, **metrics):
        self.model, self.dataset, self.settings = model, dataset, {"dataset": dataset, **(values or {})}
        self.cell = SimpleNamespace(values=self.settings, config=SimpleNamespace(recipe=SimpleNamespace(name="cagnn")))
        result = SimpleNamespace(
            dataset=SimpleNamespace(nodes=nodes, map_bound=None),
            replicates=[SimpleNamespace(test=mean)],
            split=SimpleNamespace(name="geom_gcn"),
            settings=self.settings,
        )
        self.run = SimpleNamespace(mean=mean, val=val, metrics=dict.fromkeys(METRICS, 0.5) | metrics, result=result)


def test_a_claims_best_model_is_validations():
    results = [Result("a", "g", 0.9, val=0.1), Result("b", "g", 0.5, val=0.2), Result("c", "g", 0.6)]
    claim = judge(Expectation("", best_of=("a", "b"), beats=("c",)), results)
    assert (claim.held, claim.evidence) == (False, "g: 50.00 against 60.00.")


def test_the_published_metrics_and_accuracies_give_the_printed_taus():
    options = build(kendall.Options, builtin.read("study/cagnn_table3")["options"], "")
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
    levels = [{"h_edge": h, "nic": (h - 0.5) ** 2} for h in np.linspace(0, 1, 5)]
    results = [Result("gcn", "g", own[follows], values={"dataset.homophily": own["h_edge"]}, **own) for own in levels]
    findings = homophily.present(results, homophily.Options())
    expected = [1, 0] if follows == "nic" else [0, 1]
    assert findings.blocks[-1].numbers[["NIC", "Homophily"]].iloc[0].tolist() == pytest.approx(expected, abs=1e-9)
    assert findings.claims[0].held == (follows == "nic")


def test_metric_power_finds_the_metric_that_was_planted():
    random, results = np.random.default_rng(0), []
    for graph in map(str, range(40)):
        metrics = dict(zip(METRICS, random.random(len(METRICS)), strict=True))
        scores = {"mlp": (0.5, 0), "gcn": (0.9 - 0.3 * metrics["h_neighbor"], 1), "sage": (random.random(), 0)}
        results += [Result(model, graph, *score, **metrics) for model, score in scores.items()]
    findings = metric_power.present(results, metric_power.Options())
    first = findings.blocks[1].numbers.query("metric == 'h_neighbor'").iloc[0]
    assert [first.rho, first.low, first.best] == pytest.approx([1, 1, 1])
    assert [claim.held for claim in findings.claims] == [False, True]


def test_the_cost_of_cagnn_is_judged_against_the_plain_model_and_the_control():
    results = []
    for model, seconds in {"gcn": 0.001, "gcn-control": 0.002, "cagnn_gcn": 0.0025}.items():
        results.append(Result(model, "g", 0.5))
        environment = {"device": "cpu", "device_name": "x86_64", "threads": 1, "epoch_seconds": seconds}
        results[-1].run.result.environment = SimpleNamespace(**environment)
    options = build(timing.Options, builtin.read("study/cagnn_figure8")["options"], "")
    assert [(claim.held, claim.evidence) for claim in timing.present(results, options).claims] == [
        (False, "cagnn_gcn over gcn: 2.50."),
        (True, "cagnn_gcn over gcn-control: 1.25."),
    ]
