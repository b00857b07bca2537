import json
import os
import signal
import subprocess
import sys
from importlib.metadata import version

import numpy as np
import pytest

from tests.faulty import FAULTY
from tests.running import TINY, UNTRACKED, read_result, wait_for


def arrays(folder, name):
    with np.load(folder / f"{name}.npz", allow_pickle=False) as file:
        return dict(file)


def test_a_run_on_a_real_graph(cli, real_data):
    run = cli("model=cagnn_gcn", "dataset=texas", "train.epochs=40", "train.workers=1", "mlflow.enabled=false")
    result = run.result
    assert (result["format"], result["score"], result["split"]["name"]) == (1, "accuracy", "geom_gcn")
    assert {"name": "texas", "nodes": 183, "classes": 5, "edges": 279}.items() <= result["dataset"].items()
    assert result["graph_metrics"]["nic"] == pytest.approx(0.3584, abs=1e-3)
    assert result["test"]["mean"] > 0.65  # the largest class is 55%
    assert result["environment"]["versions"]["torch"] == version("torch")

    scores = [row["test"] for row in result["replicates"]]
    assert result["test"] == pytest.approx({"mean": np.mean(scores), "std": np.std(scores, ddof=1)})
    assert f"{100 * np.mean(scores):.2f} ± {100 * np.std(scores, ddof=1):.2f} over 10 splits × 1 seed" in run.out
    for expected in ("87 train, 59 val, 37 test", "NIC 0.358, H_neighbor 0.742", str(run.folder)):
        assert expected in run.out
    assert "Published" not in run.out
    assert "changed train.epochs" in run.out
    assert "Class 1 has no training node" in run.err


def test_the_folders_arrays_bear_out_its_scores(cli):
    run = cli(*UNTRACKED, "train.seeds=2")
    predictions, curves = arrays(run.folder, "predictions"), arrays(run.folder, "curves")
    for index, row in enumerate(run.result["replicates"]):
        test, labels = predictions["test_mask"][index], predictions["labels"]
        right = predictions["predicted"][index] == labels
        assert (predictions["split"][index], predictions["seed"][index]) == (row["split"], row["seed"])
        assert right[test].mean() == row["test"]
        assert [right[test & (labels == label)].mean() for label in range(4)] == row["test_by_class"]
        assert (curves["val_score"][index].argmax(), curves["val_score"][index].max()) == (
            row["best_epoch"],
            row["val"],
        )
    alpha = arrays(run.folder, "readings")["alpha"]
    assert alpha.shape == (4, 2, 120)
    assert 0 < alpha.min() < alpha.max() < 1
    assert not (run.folder / "stacks").exists()


@pytest.mark.slow
def test_the_same_command_repeats_exactly_in_another_process(cli):
    here = cli(*UNTRACKED, "train.kernels=true").folder
    cli.finish(cli.start(*UNTRACKED, "train.kernels=true"))
    (there,) = cli.folders() - {here}
    reseeded = cli(*UNTRACKED, "seed=1")
    for name in ("predictions", "curves", "readings"):
        np.testing.assert_equal(arrays(there, name), arrays(here, name))
    assert not np.array_equal(arrays(reseeded.folder, "curves")["train_loss"], arrays(here, "curves")["train_loss"])
    assert [reseeded.result[key] for key in ("dataset", "split")] == [
        read_result(here)[key] for key in ("dataset", "split")
    ]


def test_rerun_yaml_gives_the_same_numbers(cli):
    first = cli(*UNTRACKED, "model.mixer=add", "train.lr=0.03", "graph.noise=0.5")
    again = cli("--config-dir", first.folder, "--config-name", "rerun", "mlflow.enabled=false")
    assert again.result["config"]["model"]["name"] == "cagnn_gcn-mixer_add"
    np.testing.assert_equal(arrays(again.folder, "curves"), arrays(first.folder, "curves"))


@pytest.mark.parametrize(
    "change",
    ["graph.neighbors=in", "graph.self_loops=true", "graph.features=standardized", "graph.noise=0.3"],
)
def test_a_graph_key_changes_the_training_and_only_noise_the_fingerprint(cli, real_data, change):
    usual = "dataset=texas", "split.indices=[0]", "train.epochs=2", "mlflow.enabled=false"
    before, after = cli(*usual), cli(*usual, change)
    assert arrays(before.folder, "curves")["val_loss"][0, 0] != arrays(after.folder, "curves")["val_loss"][0, 0]
    for key in ("dataset", "graph_metrics"):
        assert (before.result[key] == after.result[key]) != ("noise" in change)
    assert "partial: 1 of 10 splits" in after.out
    assert after.result["test"]["std"] is None


def test_roc_auc_is_used_where_the_authors_use_it(cli, real_data):
    short = "split.indices=[0]", "train.epochs=30", "model.hidden=32", "mlflow.enabled=false"
    run = cli("model=sage", "dataset=minesweeper", *short)
    assert run.result["score"] == "roc_auc"
    assert "Test ROC AUC" in run.out
    assert run.result["test"]["mean"] > 0.6


def test_divergence_is_reported_as_such(cli):
    run = cli(*UNTRACKED, "model=mlp", "train.optimizer=sgd", "train.lr=1e30", code=1)
    assert [row["state"] for row in run.result["replicates"]] == ["diverged"] * 2
    assert run.result["test"] == {"mean": None, "std": None}
    assert "2 diverged" in run.out
    assert "Lower train.lr" in run.err


def test_a_multirun_gives_each_job_a_folder_under_the_output(cli):
    run = cli("model=mlp,gcn", "-m", *UNTRACKED, "paths.output=é (1), [a]")
    assert [read_result(folder)["config"]["model"]["name"] for folder in run.folders] == ["mlp", "gcn"]
    assert [path.name for path in cli.cwd.iterdir()] == ["é (1), [a]"]


@pytest.mark.slow
def test_the_joblib_launcher(cli):
    pytest.importorskip("hydra_plugins.hydra_joblib_launcher", reason="needs the joblib extra")
    sweep = "+sweep.space.train.lr=[0.01,0.05]"
    cli.finish(cli.start("-m", "model=mlp,gcn", *TINY, sweep, "hydra/launcher=joblib", "hydra.launcher.n_jobs=2"))
    assert [read_result(folder)["sweep"]["complete"] for folder in cli.folders()] == [2, 2]
    assert len(cli.runs()) == 6


@pytest.mark.slow
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_keeps_finished_stacks_and_a_restart_in_the_folder_uses_them(cli, how):
    command = *TINY, *FAULTY, "+model.fault=wait", "train.stack=1", "hydra.run.dir=outputs/job"
    (cli.cwd / "hold").touch()
    process = cli.start(*command)
    wait_for((cli.cwd / "waiting").exists, process)
    os.killpg(process.pid, how)
    assert "Traceback" not in cli.finish(process, code=130)
    before = read_result(cli.output / "job")["replicates"]
    assert [row["state"] for row in before] == ["complete", "interrupted"]
    assert [run.info.status for run in cli.runs()] == ["KILLED"]

    (cli.cwd / "hold").unlink()
    assert "Keeping 1 finished training\n1 training of" in cli(*command).err
    after = read_result(cli.output / "job")["replicates"]
    assert (after[0], after[1]["state"]) == (before[0], "complete")
    assert [run.info.status for run in cli.runs()] == ["FINISHED"]


def test_metrics_writes_the_first_four_keys(cli):
    run = cli("metrics", "dataset.homophily=1")
    assert list(run.result) == ["format", "config", "dataset", "graph_metrics"]
    assert f"{run.result['graph_metrics']['h_neighbor']:.3f}" in run.out


def test_list_and_help_write_nothing_and_import_nothing_heavy(cli):
    script = (
        "import atexit, json, sys; from hetero_bench.cli import main; "
        "atexit.register(lambda: print(json.dumps(list(sys.modules)), file=sys.stderr)); main()"
    )
    for argument, words in (("list", ["squirrel", "cagnn_gat", "tpe"]), ("--help", ["metrics", "sweep="])):
        done = subprocess.run([sys.executable, "-c", script, argument], capture_output=True, text=True, check=True)
        assert all(word in done.stdout for word in words)
        assert not {"torch", "mlflow", "optuna", "pandas", "scipy", "numba"} & set(json.loads(done.stderr))
    assert not list(cli.cwd.iterdir())


def test_tab_completion_after_a_command_word(cli, monkeypatch):
    monkeypatch.setenv("COMP_LINE", "hetero-bench metrics dataset=wis")
    assert cli("-sc", "query=bash").out.split() == ["dataset=wisconsin"]


@pytest.mark.parametrize(("typed", "name"), [(r"\${oc.env:HOME}", "${oc.env:HOME}"), (r"a\\\${b}", r"a\${b}")])
def test_a_label_that_looks_like_a_call_stays_text_in_a_rerun(cli, typed, name):
    first = cli(*UNTRACKED, f"model.name='{typed}'", f"dataset.name='{typed}'")
    again = cli("--config-dir", first.folder, "--config-name", "rerun", "mlflow.enabled=false")
    for result in (first.result, again.result):
        assert result["config"]["model"]["name"] == result["dataset"]["name"] == name
