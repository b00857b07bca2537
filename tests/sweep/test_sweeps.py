import io
import json
from unittest.mock import patch
from wsgiref.util import setup_testing_defaults

import numpy as np
import optuna
import pandas as pd
import pytest
from optuna.storages.journal import JournalFileBackend, JournalStorage

from hetero_bench.config.schema import Config
from hetero_bench.experiment import experiment
from hetero_bench.fits.sweep.pruning import is_below_median
from tests.faulty import FAULTY
from tests.running import TINY, UNTRACKED

GRID = "+sweep.space.train.lr=[0.001,0.01,0.1]", "+sweep.space.graph.self_loops=[true,false]"


def trials_of(folder):
    return pd.read_csv(folder / "trials.csv")


def storage_of(result):
    return JournalStorage(JournalFileBackend(result["sweep"]["study"]))


@pytest.mark.slow
def test_a_grid_is_ranked_on_validation_and_its_winner_reruns(cli):
    job = cli(*TINY, *GRID, "train.seeds=2", "sweep.workers=2", "sweep.select=shared")
    result, trials = job.result, trials_of(job.folder)
    assert "6 trials × 2 splits = 12 trainings, then 4 for the winner; 2 workers" in job.err
    assert len(trials.groupby(["train.lr", "graph.self_loops"])) == len(trials) == result["sweep"]["complete"] == 6
    np.testing.assert_allclose(trials.val, (trials.val_split_0 + trials.val_split_1) / 2)
    assert not [column for column in trials if "test" in column]

    best = trials.loc[trials.val.round(12).idxmax()]
    assert result["sweep"]["best"] == {key: best[key] for key in ("train.lr", "graph.self_loops")}
    assert result["config"]["train"]["lr"] == best["train.lr"]
    assert [row["val"] for row in result["replicates"] if row["seed"] == 0] == [best.val_split_0, best.val_split_1]
    again = cli("--config-dir", job.folder, "--config-name", "best", "mlflow.enabled=false").result
    assert again["replicates"] == result["replicates"]
    assert len(again["replicates"]) == 4

    (parent,) = (run for run in cli.runs() if "mlflow.parentRunId" not in run.data.tags)
    children = [run for run in cli.runs() if run.data.tags.get("mlflow.parentRunId") == parent.info.run_id]
    assert parent.data.metrics["test_accuracy_mean"] == result["test"]["mean"]
    assert sorted(run.data.metrics["val_accuracy_mean"] for run in children) == sorted(trials.val)
    assert "self_loops=true lr=0.1 (cagnn_gcn on synthetic)" in {run.info.run_name for run in children}


@pytest.mark.slow
def test_per_split_gives_each_split_its_own_winner(cli):
    job = cli(
        *UNTRACKED,
        "+sweep.space.train.lr=[0.05,0.06,0.07]",
        "split.count=4",
        "train.epochs=20",
    )
    trials = trials_of(job.folder)
    assert len({json.dumps(point) for point in job.result["sweep"]["best_by_split"].values()}) > 1
    for row in job.result["replicates"]:
        scores = trials[f"val_split_{row['split']}"]
        assert row["val"] == scores.max()
        assert (
            job.result["sweep"]["best_by_split"][str(row["split"])]["train.lr"] == trials["train.lr"][scores.idxmax()]
        )


def test_a_key_fixed_on_the_command_line_leaves_the_space(cli):
    job = cli(*UNTRACKED, "sweep=cagnn", "train.lr=0.02", "model.dropout=0")
    assert job.result["sweep"]["keys"] == ["train.weight_decay"]
    assert (job.result["sweep"]["complete"], job.result["config"]["train"]["lr"]) == (3, 0.02)


@pytest.mark.slow
def test_tpe_starts_from_the_recipe_and_a_larger_budget_continues(cli, real_data):
    command = "model=mlp", "dataset=texas", "split.indices=[0]", "train.epochs=2", "mlflow.enabled=false", "sweep=tpe"
    first = trials_of(cli(*command, "sweep.trials=3").folder)
    keys = ["train.lr", "train.weight_decay", "model.dropout", "model.hidden"]
    assert first[keys].iloc[0].tolist() == [0.05, 5e-4, 0.4, 256]
    longer = trials_of(cli(*command, "sweep.trials=12").folder)
    pd.testing.assert_frame_equal(longer[:3], first)
    assert longer["train.lr"].nunique() == 12
    assert longer["train.lr"].between(1e-4, 1e-1).all()


@pytest.mark.slow
@pytest.mark.parametrize(("select", "searches"), [("shared", 1), ("per_split", 2)])
def test_pruning_stops_hopeless_trials(cli, select, searches):
    rates = "+sweep.space.train.lr=[0.01,0.011,0.012,0.013,0.014,1e-9]"
    median = "sweep.pruner=median", "sweep.prune_every=20"
    job = cli(*UNTRACKED, rates, *median, "train.epochs=60", "sweep.workers=1", f"sweep.select={select}")
    assert trials_of(job.folder).state.tolist() == (["complete"] * 5 + ["pruned"]) * searches
    study = optuna.load_study(study_name="split_1" if searches > 1 else None, storage=storage_of(job.result))
    assert [list(study.trials[number].intermediate_values) for number in (0, 5)] == [[20, 40], [20]]


@pytest.mark.slow
def test_trials_that_fail_are_recorded_and_the_rest_go_on(cli):
    faults = "+sweep.space.model.fault=[raises,memory,diverges,none]"
    (cli.cwd / "mine.yaml").write_text("defaults: [config, _self_]\nmodel: {fault: none}")
    job = cli("--config-dir", ".", "--config-name", "mine", *TINY, *FAULTY, faults)
    trials = trials_of(job.folder).set_index("model.fault")
    for fault, cause in {
        "raises": "a bug",
        "memory": "out of memory",
        "diverges": "diverged",
    }.items():
        assert trials.state[fault] == "failed"
        assert cause in trials.error[fault]
    assert (job.result["sweep"]["failed"], job.result["sweep"]["best"]) == (3, {"model.fault": "none"})
    assert [run.info.status for run in cli.runs()].count("FAILED") == 3


@pytest.mark.slow
def test_a_point_whose_worker_is_killed_twice_stops_the_sweep_and_is_named(cli):
    (cli.cwd / "mine.yaml").write_text("defaults: [config, _self_]\nmodel: {fault: none}")
    faults = "+sweep.space.model.fault=[none,killed]", "sweep.workers=1"
    job = cli("--config-dir", ".", "--config-name", "mine", *UNTRACKED, *FAULTY, *faults, code=1)
    assert "fault=killed" in job.err.splitlines()[-1]
    assert job.result["state"] == "interrupted"
    assert trials_of(job.folder).state.tolist() == ["complete"]


@pytest.mark.slow
@pytest.mark.parametrize("select", ["per_split", "shared"])
def test_rerun_yaml_gives_the_sweeps_own_numbers(cli, select):
    space = "+sweep.space.train.lr=[0.003,0.03,0.3]", "+sweep.space.model.hidden=[4,32]"
    sweep = cli(*UNTRACKED, *space, "split.count=4", "train.seeds=2", f"sweep.select={select}")
    rerun = "--config-dir", sweep.folder, "--config-name", "rerun", "mlflow.enabled=false"
    again = cli(*rerun)
    assert again.result["replicates"] == sweep.result["replicates"]
    assert cli("--config-dir", again.folder, *rerun[2:]).result["test"] == sweep.result["test"]
    if select == "per_split":
        assert len(set(map(str, sweep.result["sweep"]["best_by_split"].values()))) > 1
        assert cli(*rerun, "split.indices=[2]").result["replicates"] == sweep.result["replicates"][4:6]
        typed = "train.lr=0.02", "model.hidden=8"
        plain = cli(*UNTRACKED, "split.count=4", "train.seeds=2", "train.stack=2", *typed)
        assert cli(*rerun, *typed).result["replicates"] == plain.result["replicates"]
        assert "split.indices" in cli.error(*rerun, "split.count=5")


def test_if_every_trial_fails_so_does_the_command(cli):
    job = cli(*UNTRACKED, *FAULTY, "+model.fault=diverges", GRID[0], code=1)
    assert "No trial finished" in job.err
    assert job.result["sweep"]["failed"] == 3


def test_the_study_opens_in_optuna_dashboard(cli):
    dashboard = pytest.importorskip("optuna_dashboard")
    job = cli(*UNTRACKED, *GRID)
    request = {"PATH_INFO": "/api/studies/0", "wsgi.input": io.BytesIO()}
    setup_testing_defaults(request)
    study = json.loads(b"".join(dashboard.wsgi(storage_of(job.result))(request, lambda *_: None)))
    assert len(study["trials"]) == 6
    assert study["best_trials"][0]["values"] == [trials_of(job.folder).val.max()]


@pytest.mark.slow
def test_a_finite_space_within_tpes_budget_is_a_grid_and_a_smaller_budget_repeats_no_point(cli):
    command = *UNTRACKED, "model=h2gcn1", "sweep=model", "train.epochs=1"
    for budget, points in ((7, 7), (8, 8), (20, 8)):
        job = cli(*command, f"sweep.trials={budget}")
        trials = trials_of(job.folder)
        assert len(trials.groupby(["split", *job.result["sweep"]["keys"]])) == len(trials) == 2 * points
        assert ("Resuming" in job.err) == (budget > 7)


def test_the_median_rule_judges_the_present_mean_and_not_the_highest_so_far():
    rivals = [optuna.trial.create_trial(value=0.6, intermediate_values={1: 0.6, 2: 0.6}) for _ in range(5)]
    easy_start = optuna.trial.create_trial(state=optuna.trial.TrialState.RUNNING, intermediate_values={1: 0.9})
    assert not is_below_median(0.9, 1, [*rivals, easy_start])
    assert is_below_median(0.55, 2, [*rivals, easy_start])


@pytest.mark.slow
def test_a_search_for_each_split_stays_readable_and_names_one_point(cli):
    job = cli(*TINY, "sweep=tpe", "sweep.trials=4", "model.hidden=8", "split.count=3")
    sweep, trials = job.result["sweep"], trials_of(job.folder)
    assert trials.split.tolist() == [0] * 4 + [1] * 4 + [2] * 4
    assert (sweep["searches"], sweep["complete"], sweep["planned"]) == (3, 12, 12)
    assert [row["val"] for row in job.result["replicates"]] == trials.groupby("split").val.max().tolist()
    assert sweep["best"] in sweep["best_by_split"].values()
    assert sorted(optuna.get_all_study_names(storage_of(job.result))) == ["split_0", "split_1", "split_2"]
    children = {run.info.run_name.partition(":")[0]: run for run in cli.runs() if "mlflow.parentRunId" in run.data.tags}
    assert sorted(children) == ["split 0", "split 1", "split 2"]
    assert children["split 1"].data.params["train.lr"] == str(sweep["best_by_split"]["1"]["train.lr"])

    one_split = cli("--config-dir", job.folder, "--config-name", "best_split_1", "mlflow.enabled=false")
    assert one_split.result["replicates"] == job.result["replicates"][1:2]
    best = cli("--config-dir", job.folder, "--config-name", "best", "mlflow.enabled=false").result
    assert (best["config"]["train"]["lr"], len(best["replicates"])) == (sweep["best"]["train.lr"], 3)


@pytest.mark.slow
def test_a_table_that_mixes_the_two_protocols_says_so(cli):
    cli(*UNTRACKED, GRID[0], "model=mlp")
    assert "shared" not in cli("report").out
    cli(*UNTRACKED, GRID[0], "model=gcn", "sweep.select=shared")
    report = cli("report").out
    assert "3 shared trials for GCN" in report
    assert "Two protocols are mixed: that is so for gcn on synthetic" in report


@pytest.mark.slow
def test_a_key_that_refers_to_a_swept_one_follows_each_point(cli):
    (cli.cwd / "mine.yaml").write_text("defaults: [config, _self_]\ntrain:\n  weight_decay: ${.lr}\n")
    job = *UNTRACKED, "model=mlp", "train.stack=1"
    sweep = cli("--config-dir=.", "--config-name=mine", *job, "+sweep.space.train.lr=[0.03,0.3]")
    for rate, val in trials_of(sweep.folder)[["train.lr", "val"]].to_numpy():
        assert cli(*job, f"train.lr={rate}", f"train.weight_decay={rate}").result["val"]["mean"] == pytest.approx(val)
    for point in sweep.result["sweep"]["best_by_split"].values():
        assert point["train.weight_decay"] == point["train.lr"]
    assert "sweep.select=shared" in cli.error(*job, "dataset.seed=${seed}", "+sweep.space.seed=[0,1]")


def test_a_sweep_parses_its_config_and_loads_its_splits_once(cli, monkeypatch):
    monkeypatch.setattr("hetero_bench.base.processes._is_worker", True)  # so that all work stays in this process
    with (
        patch.object(Config, "parse", wraps=Config.parse) as parse,
        patch.object(experiment, "choose_splits", wraps=experiment.choose_splits) as load,
    ):
        cli(*UNTRACKED, *GRID, "+sweep.space.graph.self_loops=[true,false]", "sweep.workers=1")
    assert (parse.call_count, load.call_count) == (1, 1)
