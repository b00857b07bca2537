"""What a job tells MLflow, in a SQLite file."""

import logging
import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from hetero_bench.config.schema import Config
from hetero_bench.records.result import read_result
from hetero_bench.tracking.entries import full_name
from hetero_bench.tracking.tracker import Tracker
from tests.running import TINY, UNTRACKED


@pytest.mark.slow
def test_a_run_mirrors_its_folder(cli):
    job = cli(*TINY, "train.epochs=250", "model=gcn")
    result, client, (run,) = job.result, cli.client(), cli.runs()
    assert run.info.run_name == "gcn on synthetic, dataset.num_nodes=120 split.count=2 epochs=250"
    assert run.info.status == "FINISHED"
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
        **{name: result["graph_metrics"][name] for name in ("nic", "h_neighbor", "h_neighbor_as_published", "h_edge")},
    }
    assert {name: run.data.metrics[name] for name in expected} == pytest.approx(expected)
    steps = [point.step for point in client.get_metric_history(run.info.run_id, "val_loss")]
    assert (len(steps), min(steps), max(steps)) == (100, 0, 249)
    assert run.inputs.dataset_inputs[0].dataset.digest == result["dataset"]["fingerprint"]
    files = {path.name for path in job.folder.glob("[!.]*") if path.is_file()}
    assert {file.path for file in client.list_artifacts(run.info.run_id)} == files
    assert f"/runs/{run.info.run_id}" in job.out


@pytest.mark.slow
@pytest.mark.parametrize("output", ["outputs", "my résults 100% #1?"])
def test_one_store_at_a_printed_absolute_path_wherever_hydra_goes(cli, output):
    for chdir in ("true", "false"):
        assert (
            str(cli.cwd / output / "mlflow.db") in cli(*TINY, f"hydra.job.chdir={chdir}", f"paths.output={output}").out
        )
    assert list(cli.cwd.rglob("mlflow.db")) == [cli.cwd / output / "mlflow.db"]
    assert [path.name for path in cli.cwd.iterdir()] == [output]
    assert "2 already there" in cli("sync", f"paths.output={output}").out


@pytest.mark.slow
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


@pytest.mark.slow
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


@pytest.fixture
def finished(cli):
    """A result that MLflow has not heard of, and the config that would log it."""
    result = read_result(cli(*UNTRACKED).folder)
    return Config.parse(result.config).with_values({"mlflow.enabled": True}), result


def running(result):
    return result.model_copy(update={"state": "running"})


def log(config, result):
    tracker = Tracker(config)
    tracker.start(running(result))
    tracker.finish(result)
    assert tracker.problem is None


def test_a_complete_result_ends_finished_despite_an_interrupt(cli, finished, monkeypatch):
    from hetero_bench.tracking import entries

    def interrupted(result):
        monkeypatch.setattr(entries, "curves", curves)
        raise KeyboardInterrupt

    curves = entries.curves
    monkeypatch.setattr(entries, "curves", interrupted)
    with pytest.raises(KeyboardInterrupt):
        log(*finished)
    assert [run.info.status for run in cli.runs()] == ["FINISHED"]


@pytest.mark.slow
def test_a_killed_job_that_is_taken_up_has_one_run(cli, finished):
    config, result = finished
    Tracker(config).start(running(result))
    assert "Marked 1 run as killed" in cli("sync", "mlflow.experiment=elsewhere").err
    assert [run.info.status for run in cli.runs()] == ["KILLED"]
    log(config, result.model_copy(update={"state": "interrupted"}))
    log(config, result)
    assert [run.info.status for run in cli.runs()] == ["FINISHED"]


@pytest.mark.slow
def test_a_setting_longer_than_mlflow_stores_makes_one_run(cli):
    cli(*TINY, f"train.no_decay=[{','.join(['decoder.bias'] * 700)}]", f"dataset.name={'n' * 600}")
    assert "1 already there" in cli("sync").out
    assert [run.info.status for run in cli.runs()] == ["FINISHED"]


def test_logging_from_a_thread_leaves_the_callers_state_alone(cli, finished, monkeypatch):
    import mlflow

    def state():
        fluent = mlflow.get_tracking_uri(), mlflow.active_run(), mlflow.tracking.fluent._active_experiment_id
        return dict(os.environ), logging.getLogger("mlflow").level, fluent

    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "99")
    before = state()
    with ThreadPoolExecutor() as threads:
        threads.submit(log, *finished).result()
    assert state() == before
    assert [run.info.status for run in cli.runs()] == ["FINISHED"]


@pytest.mark.parametrize(
    ("overrides", "ending"),
    [
        (["model=gcn", "train.device=cpu", "paths.output=elsewhere"], "gcn on synthetic, {tiny}"),
        (["model.name=Ours", "model.mixer=add", "train.lr=0.05"], "Ours on synthetic, mixer=add lr=0.05 {tiny}"),
        (["model.mixer=add", "seed=3"], "cagnn_gcn-mixer_add on synthetic, seed=3 {tiny}"),
    ],
)
def test_a_runs_name_says_what_varied(cli, overrides, ending):
    name = full_name(read_result(cli(*overrides, *UNTRACKED).folder))
    assert name == ending.format(tiny="dataset.num_nodes=120 split.count=2 epochs=5")


def test_a_runs_name_says_what_a_config_file_changed(cli):
    folder = cli(*UNTRACKED, "train.lr=0.05").folder
    again = cli("--config-dir", folder, "--config-name", "rerun", "mlflow.enabled=false")
    assert " lr=0.05" in full_name(read_result(again.folder))
