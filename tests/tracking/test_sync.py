"""Bringing MLflow up to date with the folders, whatever state those are in."""

import json
import shutil

import numpy as np
import pytest

from hetero_bench.base.leases import file_lock
from hetero_bench.records.result import read_result
from hetero_bench.tracking.mirror import Mirror
from hetero_bench.tracking.store import Store
from tests.running import UNTRACKED

SWEEP = "+sweep.space.train.lr=[0.01,0.05]"


def edit(folder, change):
    values = json.loads((folder / "result.json").read_text())
    change(values)
    (folder / "result.json").write_text(json.dumps(values))


def clone(folder, name):
    """Another result, without another training."""
    copy = shutil.copytree(folder, folder.with_name(name))
    edit(copy, lambda values: values.update(id=name))
    return copy


def replace_text(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.slow
def test_sync_twice_is_harmless_even_after_moving_the_folder_or_deleting_a_run(cli):
    folder = cli(*UNTRACKED, SWEEP).folder
    cli(*UNTRACKED)
    cli("metrics")
    assert "Imported 2 results" in cli("sync").out
    runs = [run.to_dictionary() for run in cli.runs()]
    assert len(runs) == 4

    shutil.move(folder, cli.output / "renamed")
    assert "Imported 0 results" in cli("sync").out
    assert [run.to_dictionary() for run in cli.runs()] == runs

    cli.client().delete_run(runs[0]["info"]["run_id"])
    cli("sync")
    assert len(cli.runs()) == 3


DAMAGE = {
    "cut_short": lambda folder: (folder / "result.json").write_text('{"format": 1, "con'),
    "empty": lambda folder: (folder / "result.json").write_text('{"format": 1}'),
    "newer": lambda folder: edit(folder, lambda values: values.update(format=99)),
    "infinite_format": lambda folder: edit(folder, lambda values: values.update(format=np.inf)),
    "infinite_mean": lambda folder: edit(folder, lambda values: values["test"].update(mean=np.inf)),
    "missing_key": lambda folder: edit(folder, lambda values: values.pop("split")),
    "quote_in_id": lambda folder: edit(folder, lambda values: values.update(id="a' or 'b")),
    "far_future": lambda folder: edit(folder, lambda values: values["environment"].update(ended=1e300)),
    "no_archive": lambda folder: (folder / "curves.npz").write_text("PK"),
    "flat_curves": lambda folder: np.savez(folder / "curves.npz", format=1, train_loss=np.zeros(5)),
    "no_curves": lambda folder: np.savez(folder / "curves.npz", format=1),
    "garbage_trials": lambda folder: (folder / "trials.csv").write_text("a,b\n1,2\n"),
    "trial_state": lambda folder: replace_text(folder / "trials.csv", "complete", "done"),
}


@pytest.mark.slow
def test_each_damaged_folder_is_named_and_skipped_whole(cli):
    sound = cli(*UNTRACKED, SWEEP).folder
    for name, damage in DAMAGE.items():
        damage(clone(sound, name))
    synced = cli("sync")
    warnings = [line for line in synced.err.splitlines() if "Skipped" in line]
    assert [name for name in DAMAGE if sum(f"{cli.output / name}/" in line for line in warnings) != 1] == []
    assert "Upgrade" in synced.err
    assert "Imported 1 result" in synced.out
    assert [run.info.status for run in cli.runs()] == ["FINISHED"] * 3


@pytest.mark.slow
def test_a_deleted_experiment_stays_deleted_and_the_rest_are_imported(cli):
    cli(*UNTRACKED)
    cli("sync")
    client = cli.client()
    client.delete_experiment(client.get_experiment_by_name("hetero-bench").experiment_id)
    cli(*UNTRACKED, "mlflow.experiment=other")
    synced = cli("sync")
    assert "Left out 1 result of the experiment 'hetero-bench'" in synced.err
    assert "Imported 1 result" in synced.out
    assert client.get_experiment_by_name("hetero-bench").lifecycle_stage == "deleted"
    other = client.get_experiment_by_name("other").experiment_id
    assert Store.of(cli.output).table_page("hetero-bench").startswith(f"#/experiments/{other}/runs")


@pytest.mark.slow
def test_finding_nothing_new_takes_no_query_for_each_folder(cli, monkeypatch):
    from mlflow import MlflowClient

    folder = cli(*UNTRACKED).folder
    for number in range(5):
        clone(folder, f"copy{number}")
    cli("sync")
    search, queries = MlflowClient.search_runs, []
    monkeypatch.setattr(MlflowClient, "search_runs", lambda *a, **k: queries.append(a) or search(*a, **k))
    assert "6 already there" in cli("sync").out
    assert len(queries) == 2  # the stored runs, and the running ones


@pytest.mark.slow
@pytest.mark.parametrize("shared", [False, True], ids=["own store", "shared store"])
def test_a_run_is_marked_killed_once_its_job_is_dead(cli, monkeypatch, shared):
    uri = f"sqlite:///{cli.cwd / 'shared.db'}" if shared else None
    if shared:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    folder = cli(*UNTRACKED).folder
    Mirror(Store.of(cli.output), "hetero-bench", read_result(folder)).mark_running()
    (folder / "result.json").unlink()

    with file_lock(folder / ".lease"):
        cli("sync")
        shutil.copytree(cli.output, cli.cwd / "copy")
        cli("sync", "paths.output=copy")  # where no job holds the lock
        assert [run.info.status for run in cli.runs(uri)] == ["RUNNING"]
    assert "Marked 1 run as killed" in cli("sync").err
    assert [run.info.status for run in cli.runs(uri)] == ["KILLED"]
