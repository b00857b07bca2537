import io
import json
from wsgiref.util import setup_testing_defaults

import numpy as np
import optuna
import pandas as pd
import pytest
from optuna.storages.journal import JournalFileBackend, JournalStorage

from hetero_bench.search.pruning import is_below_median
from tests.faulty import FAULTY
from tests.running import TINY, UNTRACKED, read_result

GRID = "+sweep.space.train.lr=[0.001,0.01,0.1]", "+sweep.space.graph.self_loops=[true,false]"
SCRAMBLING = """
import os
from hetero_bench.data.splits import SplitSettings, random_splits
from hetero_bench.data.synthetic import Synthetic

def read(self, folder):
    graph = self.generate()
    splits = random_splits(graph.y, SplitSettings(count=1))
    graph.y[:] = (graph.y + int(os.environ["SHIFT"]) * splits.members[0].test) % 4
    return graph, splits

Synthetic.read = read
"""


def trials_of(folder):
    return pd.read_csv(folder / "trials.csv")


def storage_of(result):
    return JournalStorage(JournalFileBackend(result["sweep"]["study"]))


def test_a_grid_is_ranked_on_validation_and_its_winner_reruns(cli):
    job = cli(*TINY, *GRID, "train.seeds=2", "sweep.workers=2")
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


def test_per_split_gives_each_split_its_own_winner(cli):
    job = cli(
        *UNTRACKED,
        "+sweep.space.train.lr=[0.05,0.06,0.07]",
        "split.count=4",
        "train.epochs=20",
        "sweep.select=per_split",
    )
    trials = trials_of(job.folder)
    assert len({json.dumps(point) for point in job.result["sweep"]["best_by_split"].values()}) > 1
    for row in job.result["replicates"]:
        scores = trials[f"val_split_{row['split']}"]
        assert row["val"] == scores.max()
        assert (
            job.result["sweep"]["best_by_split"][str(row["split"])]["train.lr"] == trials["train.lr"][scores.idxmax()]
        )


def test_scrambled_test_labels_change_no_trial_and_no_winner(cli):
    (cli.cwd / "sitecustomize.py").write_text(SCRAMBLING)  # which every worker process runs too
    for shift in "01":
        command = "train.epochs=20", "mlflow.enabled=false", *GRID, f"hydra.run.dir={shift}"
        cli.finish(cli.start(*command, PYTHONPATH=str(cli.cwd), SHIFT=shift))
    first, second = (read_result(cli.cwd / shift) for shift in "01")
    assert first["test"] != second["test"]
    assert (first["sweep"]["best"], first["val"]) == (second["sweep"]["best"], second["val"])
    assert trials_of(cli.cwd / "0").val.tolist() == trials_of(cli.cwd / "1").val.tolist()


def test_a_key_fixed_on_the_command_line_leaves_the_space(cli):
    job = cli(*UNTRACKED, "sweep=cagnn", "train.lr=0.02", "model.dropout=0")
    assert job.result["sweep"]["keys"] == ["train.weight_decay"]
    assert (job.result["sweep"]["complete"], job.result["config"]["train"]["lr"]) == (3, 0.02)


def test_tpe_starts_from_the_recipe_and_a_larger_budget_continues(cli, real_data):
    command = "model=mlp", "dataset=texas", "split.indices=[0]", "train.epochs=2", "mlflow.enabled=false", "sweep=tpe"
    first = trials_of(cli(*command, "sweep.trials=3").folder)
    keys = ["train.lr", "train.weight_decay", "model.dropout", "model.hidden"]
    assert first[keys].iloc[0].tolist() == [0.05, 5e-4, 0.4, 256]
    longer = trials_of(cli(*command, "sweep.trials=12").folder)
    pd.testing.assert_frame_equal(longer[:3], first)
    assert longer["train.lr"].nunique() == 12
    assert longer["train.lr"].between(1e-4, 1e-1).all()


def test_pruning_stops_hopeless_trials(cli):
    rates = "+sweep.space.train.lr=[0.01,0.011,0.012,0.013,0.014,1e-9]"
    job = cli(*UNTRACKED, rates, "train.epochs=60", "sweep.pruner=median", "sweep.prune_every=20", "sweep.workers=1")
    assert trials_of(job.folder).state.tolist() == ["complete"] * 5 + ["pruned"]
    study = optuna.load_study(study_name=None, storage=storage_of(job.result))
    assert [list(study.trials[number].intermediate_values) for number in (0, 5)] == [[20, 40], [20]]


def test_trials_that_fail_are_recorded_and_the_rest_go_on(cli):
    faults = "+sweep.space.model.fault=[raises,memory,diverges,killed,none]"
    (cli.cwd / "mine.yaml").write_text("defaults: [config, _self_]\nmodel: {fault: none}")
    job = cli("--config-dir", ".", "--config-name", "mine", *TINY, *FAULTY, faults, code=1)
    assert "The machine lost 1 trial" in job.err
    trials = trials_of(job.folder).set_index("model.fault")
    for fault, cause in {
        "raises": "a bug",
        "memory": "out of memory",
        "diverges": "diverged",
        "killed": "killed",
    }.items():
        assert trials.state[fault] == "failed"
        assert cause in trials.error[fault]
    assert (job.result["sweep"]["failed"], job.result["sweep"]["best"]) == (4, {"model.fault": "none"})
    assert [run.info.status for run in cli.runs()].count("FAILED") == 4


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


def test_a_finite_space_within_tpes_budget_is_a_grid_and_a_smaller_budget_repeats_no_point(cli):
    command = *UNTRACKED, "model=h2gcn1", "sweep=model", "train.epochs=1"
    for budget, points in ((7, 7), (8, 8), (20, 8)):
        job = cli(*command, f"sweep.trials={budget}")
        trials = trials_of(job.folder)
        assert len(trials.groupby(job.result["sweep"]["keys"])) == len(trials) == points


def test_the_median_rule_judges_the_present_mean_and_not_the_highest_so_far():
    rivals = [optuna.trial.create_trial(value=0.6, intermediate_values={1: 0.6, 2: 0.6}) for _ in range(5)]
    easy_start = optuna.trial.create_trial(state=optuna.trial.TrialState.RUNNING, intermediate_values={1: 0.9})
    assert not is_below_median(0.9, 1, [*rivals, easy_start])
    assert is_below_median(0.55, 2, [*rivals, easy_start])


@pytest.mark.parametrize(("pruner", "is_leak_free"), [("none", True), ("halving", False)])
def test_per_split_says_when_all_splits_steered_the_search(cli, pruner, is_leak_free):
    job = cli(*UNTRACKED, GRID[0], "sweep.select=per_split", f"sweep.pruner={pruner}")
    assert ("Caution" not in job.out) == is_leak_free
