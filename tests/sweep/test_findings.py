"""What a sweep says that it learned, on scores from a known formula."""

import itertools
import math
import shlex

import pytest

from hetero_bench.cli.composing import compose_job, own_hydra
from hetero_bench.fits.sweep.findings import SweepFindings, most_typical
from hetero_bench.fits.sweep.space import Space
from hetero_bench.records.trials import Trial
from tests.running import TINY


def space_of(*overrides):
    with own_hydra():
        return Space.of(compose_job(("model=mlp", *overrides)).config)


def findings_of(space, score, points=None, splits=(None,)):
    points = points or [space.point(slot) for slot in space.slots]
    trials = [
        Trial(number, "complete", score(point) + 0.1 * (split or 0), point, {}, 0, 0, "", split=split)
        for number, (point, split) in enumerate(zip(points, itertools.cycle(splits)))
    ]
    return SweepFindings(space, trials, max(points, key=score))


def by_rate(point):
    return 0.7 + 0.05 * math.log10(point["train.lr"])


def test_the_one_key_that_moves_the_score_has_all_the_importance():
    importance = findings_of(space_of("sweep=cagnn"), by_rate).importance
    assert importance["train.lr"] > 0.95
    assert sum(importance.values()) == pytest.approx(1)


def test_an_easy_split_does_not_pass_for_a_good_value():
    """Each value of the dropout is tried on one split only."""
    space = space_of("sweep=cagnn")
    points = sorted(map(space.point, space.slots), key=lambda point: (point["train.lr"], point["train.weight_decay"]))
    assert findings_of(space, by_rate, points, splits=(0, 1, 2)).importance["train.lr"] > 0.95


def test_equal_scores_say_nothing():
    findings = findings_of(space_of("sweep=cagnn"), lambda point: 0.5)
    assert (findings.importance, findings.widen) == ({}, [])


@pytest.mark.parametrize(
    ("key", "values", "sign", "override"),
    [
        ("train.lr", "[0.001,0.01,0.05]", 1, "[0.001,0.01,0.05,0.25]"),
        ("train.lr", "[0.001,0.01,0.05]", -1, "[0.0001,0.001,0.01,0.05]"),
        ("model.hidden", "[64,16,32]", 1, "[16,32,64,128]"),
        ("model.layers", "[2,3]", -1, "[1,2,3]"),
        ("model.layers", "[1,2]", -1, None),
        ("model.dropout", "[0.0,0.1,0.5]", 1, "[0.0,0.1,0.5,0.9]"),
        ("model.dropout", "[0.0,0.1,0.5]", -1, None),
    ],
)
def test_a_list_that_ends_at_its_best_value_is_widened_if_it_can_be(key, values, sign, override):
    findings = findings_of(space_of(f"+sweep.space.{key}={values}"), lambda point: 0.5 + sign * point[key] ** 0.1 / 4)
    assert findings.summary()["at_edge"] == [key]
    assert findings.widen == ([f"++sweep.space.{key}={override}"] if override else [])


def test_a_range_is_widened_only_while_the_score_rises():
    space = space_of("sweep=tpe")
    points = [space.start | {"train.lr": 10 ** (-4 + step / 10)} for step in range(30)]
    assert findings_of(space, by_rate, points).widen == ["sweep.space.train.lr=log(0.0001,1)"]
    level = findings_of(space, lambda point: 0.5 + point["train.lr"] / 1000, points)
    assert "train.lr" in level.summary()["at_edge"]
    assert level.widen == []
    peaked = findings_of(space, lambda point: 0.9 - abs(math.log10(point["train.lr"]) + 2.5) / 10, points)
    assert "train.lr" not in peaked.summary()["at_edge"]


def test_the_typical_winner_is_the_one_among_the_others():
    space = space_of("sweep=tpe")
    points = [space.start | {"train.lr": rate} for rate in (1e-4, 0.1, 0.004, 0.02, 0.01)]
    assert most_typical(space, points)["train.lr"] == 0.01


@pytest.mark.slow
def test_the_summary_names_the_keys_and_its_override_widens_the_sweep(cli):
    command = *TINY, "model=mlp", "+sweep.space.train.lr=[1e-6,0.02]", "+sweep.space.train.weight_decay=[0,1e-9]"
    job = cli(*command)
    assert "Keys that mattered   train.lr" in job.out
    page = (job.folder / "sweep.html").read_text()
    assert page.count("<img") == 2
    assert job.result["sweep"]["widen"][0] in page
    (parent,) = (run for run in cli.runs() if "mlflow.parentRunId" not in run.data.tags)
    assert "sweep.html" in {file.path for file in cli.client().list_artifacts(parent.info.run_id)}

    advice = next(line for line in job.out.splitlines() if "Still rising" in line).partition(" add ")[2]
    assert cli(*command, *shlex.split(advice), "mlflow.enabled=false").result["sweep"]["complete"] == 3 * 2
