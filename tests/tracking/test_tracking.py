"""MLflow in a SQLite file."""

import json
import shutil
import signal
import socket
from functools import partial

import pytest

from tests.running import TINY, UNTRACKED


def test_a_run_mirrors_its_folder(cli):
    job = cli(*TINY, "train.epochs=250", "model=gcn")
    result, client, (run,) = job.result, cli.client(), cli.runs()
    assert (run.info.run_name, run.info.status) == ("gcn on synthetic", "FINISHED")
    assert {
        "model": "gcn",
        "dataset": "synthetic",
        "split": "random",
        "train.lr": "0.01",
    }.items() <= run.data.params.items()
    expected = {
        "test_accuracy_mean": result["test"]["mean"],
        "test_accuracy_std": result["test"]["std"],
        "val_accuracy_mean": result["val"]["mean"],
        **{name: result["graph_metrics"][name] for name in ("nic", "h_neighbor", "h_edge")},
    }
    assert {name: run.data.metrics[name] for name in expected} == pytest.approx(expected)
    steps = [point.step for point in client.get_metric_history(run.info.run_id, "val_loss")]
    assert (len(steps), min(steps), max(steps)) == (100, 0, 249)
    assert run.inputs.dataset_inputs[0].dataset.digest == result["dataset"]["fingerprint"]
    assert {file.path for file in client.list_artifacts(run.info.run_id)} == {p.name for p in job.folder.iterdir()}
    assert f"/runs/{run.info.run_id}" in job.out


@pytest.mark.parametrize("output", ["outputs", "my résults 100% #1?"])
def test_one_store_at_a_printed_absolute_path_wherever_hydra_goes(cli, output):
    for chdir in ("true", "false"):
        assert (
            str(cli.cwd / output / "mlflow.db") in cli(*TINY, f"hydra.job.chdir={chdir}", f"paths.output={output}").out
        )
    assert list(cli.cwd.rglob("mlflow.db")) == [cli.cwd / output / "mlflow.db"]
    assert [path.name for path in cli.cwd.iterdir()] == [output]
    assert "2 already there" in cli("sync", f"paths.output={output}").out


def test_four_jobs_on_an_empty_folder_give_one_experiment_with_four_runs(cli):
    for process in [cli.start(*TINY, f"seed={seed}") for seed in range(4)]:
        cli.finish(process)
    assert {experiment.name for experiment in cli.client().search_experiments()} == {"Default", "hetero-bench"}
    assert sorted((run.data.params["seed"], run.info.status) for run in cli.runs()) == [(s, "FINISHED") for s in "0123"]


def test_a_broken_store_costs_no_result(cli):
    cli.output.mkdir()
    (cli.output / "mlflow.db").write_text("not a database" * 100)
    job = cli(*TINY)
    assert job.result["state"] == "complete"
    assert "not logged" in job.out
    assert "The results are safe" in cli.error("sync")


def test_an_unreachable_server_costs_no_result_and_sync_catches_up(cli, monkeypatch):
    with socket.socket() as deaf, monkeypatch.context() as patch:  # bound, but not listening
        deaf.bind(("127.0.0.1", 0))
        patch.setenv("MLFLOW_TRACKING_URI", f"http://me:secret@127.0.0.1:{deaf.getsockname()[1]}")
        job = cli(*TINY)
    assert "the server does not answer" in job.out
    assert "secret" not in job.out + job.err
    assert "Imported 1 result" in cli("sync").out
    assert cli.runs()[0].data.metrics["test_accuracy_mean"] == job.result["test"]["mean"]


def test_a_cluster_job_leaves_sqlite_alone(cli, monkeypatch):
    monkeypatch.setenv("SLURM_JOB_ID", "1")
    assert "hetero-bench sync" in cli(*TINY).out
    assert not (cli.output / "mlflow.db").exists()


def test_sync_twice_is_harmless_even_after_moving_the_folder_or_deleting_a_run(cli):
    folder = cli(*UNTRACKED, "+sweep.space.train.lr=[0.01,0.05]").folder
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


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("result.json", '{"format": 1, "con', "damaged"),
        ("result.json", json.dumps({"format": 1}), "not a whole result"),
        ("result.json", json.dumps({"format": 99}), "Upgrade"),
        ("curves.npz", "PK", "damaged"),
    ],
)
def test_sync_names_and_skips_a_damaged_folder(cli, name, content, reason):
    damaged = cli(*UNTRACKED).folder / name
    damaged.write_text(content)
    cli(*UNTRACKED)
    synced = cli("sync")
    assert str(damaged) in synced.err
    assert reason in synced.err
    assert len(cli.runs()) == 1


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_waits_for_the_query_that_it_falls_into(cli, monkeypatch, request, number):
    from mlflow import MlflowClient

    request.addfinalizer(
        partial(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.default_int_handler))
    )
    update_run, answered = MlflowClient.update_run, []

    def interrupted(*arguments, **keywords):
        signal.raise_signal(number)
        answered.append(update_run(*arguments, **keywords))

    monkeypatch.setattr(MlflowClient, "update_run", interrupted)
    assert cli(*TINY, code=130).result["state"] == "interrupted"
    assert len(answered) == 1
    assert [run.info.status for run in cli.runs()] == ["KILLED"]
