from types import SimpleNamespace

import pytest

from hetero_bench.studies.cells import Cell
from hetero_bench.studies.estimate import Estimate


def cell(model, graph, work):
    parts = {"model": SimpleNamespace(name=model), "dataset": SimpleNamespace(name=graph)}
    return Cell({}, SimpleNamespace(**parts, sweep=SimpleNamespace(active=False)), work=work - 1)


def test_each_model_and_graph_keeps_the_pace_that_it_has_shown():
    now = 0
    estimate = Estimate(workers=2, clock=lambda: now)
    assert estimate.seconds_left([cell("a", "g", 10)]) is None
    for model, seconds in {"a": 10, "slow": 50}.items():
        estimate.begin(done := cell(model, "g", 10))
        now += seconds
        estimate.end(done, is_trained=True)
    waiting = [cell("slow", "h", 2) for _ in range(6)]
    assert estimate.seconds_left(waiting) == pytest.approx(30)

    estimate.begin(cell("slow", "h", 20))  # which the other worker cannot help with
    now += 25
    assert estimate.seconds_left([]) == pytest.approx(75)
