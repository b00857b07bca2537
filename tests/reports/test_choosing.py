"""Which run fills a cell."""

import random
from functools import partial

import pandas as pd
import pytest

from hetero_bench.reports.comparison import Comparison
from hetero_bench.reports.pages import latex
from hetero_bench.reports.report import report_page
from tests.reports.test_report import SWEEP

OLD = {"source": "older code"}


def on(graph):
    return {"dataset.name": graph, "dataset.fingerprint": graph}


def cell_of(runs):
    ((run,),) = (column.cells.values() for column in Comparison.of(runs).columns)
    return run


@pytest.mark.parametrize("seed", range(8))
def test_pilots_studies_and_older_code_in_any_order_do_not_change_the_table(cli, make, seed):
    chance = random.Random(seed)
    cells = [(model, graph) for model in ("a", "b", "c") for graph in ("g", "h")]
    finals = [partial(make, m, chance.uniform(0.4, 0.8), seeds=3, sweep=SWEEP, **on(g)) for m, g in cells]
    kinds = [
        {"seeds": 10},
        {"sweep": SWEEP},
        {"sweep": SWEEP | {"complete": 2}, "seeds": 3},
        {"sweep": SWEEP, "seeds": 5, "splits": 2},
        {"sweep": SWEEP, "seeds": 5, "config.train.epochs": 20},
        {"config.sweep.winner_of": 3, "seeds": 5},
        {"config.model.hidden": 8, "recipe.changed": ["model.hidden"]},
        {"parent": "cells", "sweep": SWEEP, "seeds": 5},
        {"parent": "cells", "config.model.mixer": "add", "recipe.changed": ["model.mixer"]},
        {"parent": "cells", **on("another")},
        {"sweep": SWEEP, "seeds": 5, "ran_kept_source": True, **OLD},
    ]

    def noise(kind):
        model, graph = chance.choice(cells)
        return partial(make, model, chance.uniform(0.1, 0.9), val=chance.random(), **on(graph) | kind)

    def table(runs):
        return latex.render_bare(report_page(Comparison.of(runs), cli.output).blocks[0], "table")

    clean = table([final() for final in finals])
    before_the_edit = [noise({"sweep": SWEEP, "seeds": 5, **OLD}) for _ in range(4)]
    before_the_edit.append(noise(on("a pilot's") | OLD))
    after_it = [*finals, *map(noise, kinds * 2)]
    chance.shuffle(after_it)
    runs = [run() for run in [*before_the_edit, *after_it]]
    chance.shuffle(runs)
    assert table(runs) == clean
    assert len(Comparison.of(runs).left_out) == len(runs) - len(finals)


def test_the_newest_wins_whatever_it_scored(make):
    runs = [make("a", test, val=test, **{"config.train.lr": test}) for test in (0.9, 0.3, 0.6)]
    assert cell_of(runs).mean == 0.6


def test_a_cell_of_older_code_is_empty_and_the_page_gives_its_command(cli, make):
    typed = {
        "overrides": ["model=ours", "dataset=h"],
        "line": "hetero-bench -m model=ours dataset=g,h --config-dir mine",
    }
    make("a", 0.716, **on("g"), **OLD)
    make("a", 0.8, **on("h"), **OLD, **typed)
    make("a", 0.595, **on("g"))
    make("b", 0.5, **on("h"))
    out = cli("report").out
    assert pd.read_csv(cli.output / "report/report.csv")[["dataset", "mean"]].values.tolist() == [
        ["g", 0.595],
        ["h", 0.5],
    ]
    assert "& -- \\\\" in (cli.output / "report/table.tex").read_text()
    assert "hetero-bench model=ours dataset=h --config-dir mine\n" in out
    assert pd.read_csv(cli.output / "report/left_out.csv").run.tolist() == ["run 0", "run 1"]


def test_code_is_as_new_as_the_command_that_ran_it(make):
    queued = {"parent": "x_multirun", **OLD}
    runs = [make("a", 0.1, **queued), make("a", 0.2), make("a", 0.3, **queued, **{"config.seed": 1})]
    assert cell_of(runs).mean == 0.2
    assert cell_of([*runs, make("a", 0.4, **OLD, seeds=3)]).mean == 0.4  # the edit was taken back


def test_of_equal_runs_the_later_commands_is_shown_whatever_the_nodes_clocks_say(make):
    for other in ({}, {"config.train.lr": 0.5}):
        assert cell_of([make("a", 0.1, commanded=200), make("a", 0.2, commanded=100, **other)]).mean == 0.1


def test_a_study_of_newer_code_empties_the_cell_unless_it_tries_another_class(make):
    plain = make("a", 0.5, **OLD)
    assert cell_of([plain, make("a", 0.6, parent="cells", **{"config.model._target_": "x.Variant"})]) is plain
    assert not Comparison.of([plain, make("a", 0.6, parent="cells")]).columns[0].cells


def test_seeds_are_pooled_and_a_repeated_one_counts_once(make):
    run = cell_of([make("a", test, **{"config.seed": seed}) for seed, test in ((0, 0.1), (1, 0.5), (0, 0.7))])
    assert (run.mean, run.seeds, len(run.scores), run.trials) == (pytest.approx(0.6), 2, 20, 0)


def test_a_multirun_is_a_grid_in_which_each_split_chooses_by_its_mean_over_the_seeds(make):
    def point(test, vals, seed):
        return make("a", test, vals=vals, parent="x_multirun", **{"config.train.lr": test, "config.seed": seed})

    first = [point(0.9, [0.9] * 3 + [0.1] * 7, 0), point(0.9, [0.4] * 10, 1)]
    second = [point(0.5, [0.5] * 10, seed) for seed in (0, 1)]
    run = cell_of([*first, *second])
    assert (run.trials, run.seeds, run.tuned_keys) == (2, 2, {"train.lr"})
    assert [score > 0.7 for score in run.scores.values()] == [True] * 6 + [False] * 14


@pytest.mark.slow
def test_report_runs_narrows_it_to_folders_and_patterns(cli, make):
    make("a", 0.1, parent="first try")
    make("a", 0.2, parent="cells")
    make("a", 0.3)

    def shown(word):
        cli("report", word)
        return pd.read_csv(cli.output / "report/report.csv")["mean"].tolist()

    assert shown("report.runs=outputs/first try") == shown("report.runs=[first*]") == [0.1]
    assert shown("report.runs=[cells]") == [0.2]
    assert "matches no folder" in cli.error("report", "report.runs=[nothing*]")
