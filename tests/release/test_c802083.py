"""What release c802083 stored opens whole, and goes on to that release's numbers. The archive is never edited.

These tests use only the command line and the stored files. Scores count nodes, so they are compared exactly. Losses and
probabilities round differently on another processor.
"""

import json
import os
import re
import shutil
import sys
import tarfile
from collections import Counter
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.release.c802083 import commands
from tests.release.c802083.commands import DISTURBED, EPOCHS, SAVED_EPOCH
from tests.running import read_result

UNTRACKED = "mlflow.enabled=false"
CREATE_TRIAL, END_TRIAL, COMPLETE, PRUNED = 4, 6, 1, 2  # in Optuna's journal
MARK = 0.987  # a score that no training on twelve validation nodes can reach
# It prints the jobs in QUEUED as pending, in whichever format is asked for.
SQUEUE = """#!/bin/sh
for word; do case $word in --format=*) format=${word#--format=};; esac; done
for id in $QUEUED; do echo "$format" | sed "s/%i/$id/; s/%T/PENDING/; s/%r/Resources/"; done
"""


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("c802083")
    with tarfile.open(commands.ARCHIVE) as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture
def stored(cli, unpacked):
    """The user's project, moved here from the cluster that it ran on."""
    shutil.copytree(unpacked, cli.cwd, dirs_exist_ok=True)
    yield cli.output
    sys.modules.pop("my_net", None)


def training_in(folder):
    """Return what tells one training's result from another's. A command that keeps a result may add to its file."""
    result = read_result(folder)
    return result["id"], result["replicates"], result["environment"]["started"], result["environment"]["ended"]


def repeat(cli, name):
    """Run a disturbed command again. The answer's folders are those that got a new result."""
    before = {folder: training_in(folder) for folder in cli.folders()}
    job = cli(*DISTURBED[name][0], UNTRACKED)
    return replace(job, folders=[folder for folder in cli.folders() if training_in(folder) != before.get(folder)])


def undisturbed(name):
    return json.loads(Path(f"expected/{name}.json").read_text())


def numbers_of(result):
    sweep, backtest = result.get("sweep") or {}, result.get("backtest") or {}
    return {
        "state": result["state"],
        "replicates": [
            [row[key] for key in ("split", "state", "epochs", "val", "test")] for row in result["replicates"]
        ],
        "sweep": [sweep.get(key) for key in ("select", "complete", "pruned", "failed", "best", "best_by_split")],
        "backtest": [backtest.get(key) for key in ("mean", "cut_off", "until", "nodes")],
    }


def assert_same_trials(path, wanted_path):
    """Leave out the trials' numbers, since one that was cut off gets another."""
    wanted = pd.read_csv(wanted_path).drop(columns=["trial", "started", "seconds", "format"])
    pd.testing.assert_frame_equal(pd.read_csv(path)[wanted.columns], wanted)


def assert_ends_undisturbed(job, name):
    (wanted,) = undisturbed(name)
    assert numbers_of(job.result) == numbers_of(wanted)
    with np.load(job.folder / "curves.npz") as curves, np.load(f"expected/{name}_curves.npz") as wanted_curves:
        np.testing.assert_allclose(curves["val_loss"], wanted_curves["val_loss"], rtol=1e-3)
    if wanted.get("sweep"):
        assert_same_trials(job.folder / "trials.csv", f"expected/{name}_trials.csv")


def journal_of(name):
    return Path(Path(f"expected/{name}_journal.txt").read_text())


def starts_of_finished_trials(name):
    steps = [json.loads(line) for line in journal_of(name).read_text().splitlines()]
    starts = [step["datetime_start"] for step in steps if step["op_code"] == CREATE_TRIAL]
    ended = [step for step in steps if step["op_code"] == END_TRIAL and step["state"] in (COMPLETE, PRUNED)]
    return {datetime.fromisoformat(starts[step["trial_id"]]).timestamp() for step in ended}


def starts_in(folder):
    return set(map(float, pd.read_csv(folder / "trials.csv", dtype=str).started))


def trainings_through(epoch):
    """Count how often the user's class has trained that epoch, by the log that it keeps."""
    log = Path("steps.log")
    return log.read_text().split().count(str(epoch)) if log.exists() else 0


def mark_the_best_score(folder):
    """Give a running stack's best epoch the score MARK, which a training that starts again would lose."""
    (path,) = folder.glob("running_*.npz")
    with np.load(path) as file:
        arrays = dict(file)
    curves, best = arrays["1"].view(np.float64), arrays["2"].view(np.float64)
    curves.reshape(EPOCHS, 3, -1)[:SAVED_EPOCH, 2] = best[:] = MARK
    np.savez(path, **arrays)


def answers_of(cli, name, *graph):
    cli("predict", f"predict.run=outputs/{name}", *graph, "hydra.run.dir=answers")
    return pd.read_csv("answers/predictions.csv")


@pytest.mark.parametrize("name", commands.SAVED)
def test_a_saved_model_of_format_2_gives_its_answers(cli, stored, name):
    Path("my_net.py").unlink()
    assert json.loads((stored / name / "model/model.json").read_text())["format"] == 2
    answers, wanted = answers_of(cli, name, *commands.SAVED[name][1]), pd.read_csv(f"expected/{name}.csv")
    pd.testing.assert_frame_equal(answers, wanted, atol=2e-5)


@pytest.mark.parametrize(("name", "tables"), [("winners", commands.TABLES), ("backtest", commands.PAYMENTS)])
def test_a_saved_model_of_format_2_gives_the_runs_own_answers_on_its_graph(cli, stored, name, tables):
    own = pd.read_csv(stored / name / "predictions.csv")
    pd.testing.assert_frame_equal(answers_of(cli, name, *tables), own, atol=2e-5)


@pytest.mark.parametrize("name", commands.FINISHED_SWEEPS)
def test_a_finished_per_split_sweep_trains_nothing(cli, stored, name):
    again, before = cli(*commands.FINISHED_SWEEPS[name], UNTRACKED), read_result(stored / name)
    assert (again.result["id"], again.result["replicates"]) == (before["id"], before["replicates"])
    assert numbers_of(again.result) == numbers_of(before)
    assert_same_trials(again.folder / "trials.csv", stored / name / "trials.csv")
    assert starts_in(again.folder) == starts_in(stored / name)
    assert trainings_through(EPOCHS) == 0


def test_a_splits_winner_reruns_to_its_numbers(cli, stored):
    again = cli("--config-dir", stored / "tpe", "--config-name", "best_split_1", UNTRACKED, "paths.output=again")
    assert numbers_of(again.result)["replicates"] == numbers_of(read_result(stored / "tpe"))["replicates"][1:]


@pytest.mark.slow
@pytest.mark.parametrize("name", commands.KILLED_SWEEPS)
def test_a_sweep_killed_with_running_trials_and_locks_ends_as_it_would_have(cli, stored, name):
    assert list(journal_of(name).parent.glob("jobs/*.lock"))
    finished, studies = starts_of_finished_trials(name), set(stored.glob("studies/*"))
    job = repeat(cli, name)
    assert_ends_undisturbed(job, name)
    assert finished
    assert finished < starts_in(job.folder)
    assert set(stored.glob("studies/*")) == studies


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "error"), [("lost", "lost twice to the machine"), ("full_disk", "No space left on device")]
)
def test_a_trial_that_the_machine_failed_is_trained_again_and_wins(cli, stored, name, error):
    assert error in journal_of(name).read_text()
    finished = starts_of_finished_trials(name)
    job = repeat(cli, name)
    assert_ends_undisturbed(job, name)
    assert job.result["sweep"]["best"] == {"train.lr": commands.BEST_RATE}
    assert len(finished & starts_in(job.folder)) == 3


@pytest.mark.parametrize("name", ["running", pytest.param("running_trial", marks=pytest.mark.slow)])
def test_a_running_stack_ends_as_it_would_have(cli, stored, name):
    assert_ends_undisturbed(repeat(cli, name), name)


def test_a_plain_runs_stack_goes_on_from_its_saved_state(cli, stored):
    (stacks,) = stored.glob("*_gcn_synthetic/stacks")
    mark_the_best_score(stacks)
    job = repeat(cli, "running")
    assert [row["val"] for row in job.result["replicates"]] == [MARK, MARK]
    assert job.folder == stacks.parent
    assert not list(job.folder.rglob("running_*.npz"))


@pytest.mark.slow
def test_a_stack_of_trials_goes_on_from_its_saved_state(cli, stored):
    mark_the_best_score(journal_of("running_trial").with_name("unfinished"))
    trials = pd.read_csv(repeat(cli, "running_trial").folder / "trials.csv")
    assert list(trials.val == MARK) == [False, False, True, True]


@pytest.mark.parametrize(
    ("name", "not_begun"),
    [
        ("running_custom", 0),
        pytest.param("running_custom_trial", 1, marks=pytest.mark.slow),  # the first winner
        ("in_backtest", 2),  # the job's own splits
        ("after_backtest", 0),
    ],
)
def test_a_users_class_trains_only_the_epochs_that_it_lacked(cli, stored, name, not_begun):
    assert_ends_undisturbed(repeat(cli, name), name)
    assert trainings_through(SAVED_EPOCH) == not_begun
    assert trainings_through(SAVED_EPOCH + 1) == trainings_through(EPOCHS) == not_begun + 1


def test_a_run_with_a_backtest_reruns_to_its_numbers(cli, stored):
    before = read_result(stored / "backtest")
    moved = commands.PAYMENTS[1:3]
    again = cli("--config-dir", stored / "backtest", "--config-name", "rerun", *moved, UNTRACKED, "paths.output=again")
    assert before["backtest"]["nodes"] == 24
    assert numbers_of(again.result) == numbers_of(before)


def test_a_finished_study_keeps_its_cells(cli, stored):
    cells = {path.parent: training_in(path.parent) for path in stored.glob("cells/*/result.json")}
    again = cli(*commands.STUDY, UNTRACKED)
    assert len(cells) == 3
    assert not again.folders
    for folder, training in cells.items():
        assert training_in(folder) == training
        assert f"{100 * read_result(folder)['test']['mean']:.2f}" in again.out


def by_model(results):
    return {result["config"]["model"]["name"]: numbers_of(result) for result in results}


@pytest.mark.slow
def test_a_study_killed_in_a_tuned_cell_ends_as_it_would_have(cli, stored):
    finished = starts_of_finished_trials("killed_study")
    folders = repeat(cli, "killed_study").folders
    assert by_model(map(read_result, folders)) == by_model(undisturbed("killed_study"))
    (tuned,) = (folder for folder in folders if (folder / "trials.csv").exists())
    assert finished
    assert finished < starts_in(tuned)


def test_a_killed_multirun_keeps_its_finished_job_and_trains_the_others(cli, stored):
    (finished,) = stored.glob("*_multirun/*/result.json")
    folders = repeat(cli, "killed_multirun").folders
    assert len(folders) == 2
    assert finished.parent not in folders
    assert by_model(map(read_result, [finished.parent, *folders])) == by_model(undisturbed("killed_multirun"))


def states_in(status):
    return re.findall(r"^ +(\S.*?)  +(queued|running|finished|failed|dead|stopped)\b", status, re.MULTILINE)


def test_status_reads_the_stored_submissions(cli, stored):
    status = cli("status")
    assert "Skipped" not in status.err
    assert set(states_in(status.out)) >= {
        ("gin on synthetic", "finished"),
        ("gat on synthetic", "dead"),
        ("appnp on synthetic", "stopped"),
        ("mlp on synthetic, tuned", "failed"),
        ("sage on synthetic, tuned", "dead"),
        ("gprgnn on synthetic", "finished"),
        ("gprgnn on synthetic", "stopped"),
    }
    assert not {"running", "queued"} & {state for _, state in states_in(status.out)}
    assert "model=gin,gat,appnp" in status.out
    assert "18 of 24 trials" in status.out


def test_status_asks_slurm_about_a_stored_submissions_jobs(cli, stored, monkeypatch):
    squeue = cli.cwd / "bin/squeue"
    squeue.parent.mkdir()
    squeue.write_text(SQUEUE)
    squeue.chmod(0o755)
    monkeypatch.setenv("PATH", str(squeue.parent), prepend=os.pathsep)
    monkeypatch.setenv("QUEUED", f"{commands.SLURM_ID}_1")
    status = cli("status", "paths.output=cluster").out
    assert dict(states_in(status)) == {"mlp on synthetic": "stopped", "gcn on synthetic": "queued"}
    assert f"{commands.SLURM_ID}_1" in status


@pytest.mark.slow
def test_the_report_reads_every_folder(cli, stored):
    report = cli("report")
    assert "Skipped" not in report.err
    for name in ("auto", "backtest"):
        assert f"{100 * read_result(stored / name)['test']['mean']:.2f}" in report.out


def all_runs(cli):
    """List the runs of every experiment, so that it does not matter where trials and members are kept."""
    client = cli.client()
    return client.search_runs([experiment.experiment_id for experiment in client.search_experiments()])


def assert_each_result_has_one_run(cli):
    runs = all_runs(cli)
    for result in map(read_result, cli.folders()):
        (run,) = (run for run in runs if run.data.tags.get("hetero_bench.id") == result["id"])
        assert run.data.metrics[f"test_{result['score']}_mean"] == result["test"]["mean"]
    copies = Counter((run.info.run_name, run.info.start_time) for run in runs)
    assert max(copies.values()) == 1


@pytest.mark.slow
def test_syncing_the_stored_mlflow_store_duplicates_and_loses_nothing(cli, stored):
    before = all_runs(cli)
    assert "Skipped" not in cli("sync").err
    assert_each_result_has_one_run(cli)
    synced = all_runs(cli)
    assert Counter(run.info.start_time for run in synced) >= Counter(run.info.start_time for run in before)
    assert "RUNNING" not in {run.info.status for run in synced}
    cli("sync")
    assert {run.info.run_id for run in all_runs(cli)} == {run.info.run_id for run in synced}


@pytest.mark.slow
@pytest.mark.parametrize("name", ["running", "running_trial"])
def test_a_resumed_job_ends_the_mlflow_run_that_it_began(cli, stored, name):
    begun = {run.info.run_id for run in all_runs(cli) if run.info.status == "RUNNING"}
    result = cli(*DISTURBED[name][0]).result
    assert_each_result_has_one_run(cli)
    (run,) = (run for run in all_runs(cli) if run.data.tags.get("hetero_bench.id") == result["id"])
    assert run.info.run_id in begun
    assert run.info.status == "FINISHED"
