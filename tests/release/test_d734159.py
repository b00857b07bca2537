"""What release d734159 stored keeps working. Its pinned files are never edited."""

import csv
import shutil
import tarfile

import numpy as np
import pytest

from tests.release.d734159 import commands
from tests.running import read_result


@pytest.fixture
def stored(cli):
    """The release's output folder, moved here from the cluster that wrote it."""
    with tarfile.open(commands.ARCHIVE) as archive:
        archive.extractall(cli.cwd, filter="data")
    shutil.copytree(commands.HERE / "conf", cli.cwd / "conf")
    return cli.output


def trials_in(folder):
    with (folder / "trials.csv").open(newline="") as file:
        return [(row["trial"], row["state"], row["val"], row["started"]) for row in csv.DictReader(file)]


def losses_in(folder):
    with np.load(folder / "curves.npz") as curves:
        return curves["val_loss"]


def test_a_finished_sweep_trains_nothing(cli, stored):
    (before,) = stored.glob("*_gcn_synthetic")
    again = cli(*commands.FINISHED_SWEEP, "sweep.select=shared", "mlflow.enabled=false")
    assert "trainings of" not in again.err
    assert trials_in(again.folder) == trials_in(before)
    for key in ("replicates", "id", "source"):
        assert again.result[key] == read_result(before)[key]


def test_a_custom_models_sweep_keeps_its_trials(cli, stored):
    (before,) = stored.glob("*.GCN_synthetic")
    again = cli(*commands.CUSTOM_SWEEP, "mlflow.enabled=false")
    assert "Resuming: 4 of 4" in again.err
    assert trials_in(again.folder) == trials_in(before)


@pytest.mark.slow
def test_it_starts_afresh_if_the_models_file_is_another(cli, stored, monkeypatch):
    monkeypatch.setattr("hetero_bench.base.frozen.read", lambda path: path.read_bytes() + b"# edited")
    assert "the model's code changed" in cli(*commands.CUSTOM_SWEEP, "mlflow.enabled=false").err


@pytest.mark.slow
def test_a_half_finished_sweep_trains_the_rest(cli, stored):
    job = cli(*commands.HALF_SWEEP, "mlflow.enabled=false")
    assert "Resuming: 2 of 4" in job.err
    assert job.result["sweep"]["complete"] == 4
    assert len(list(stored.glob("studies/mlp_*"))) == 1


@pytest.mark.slow
def test_a_half_finished_run_trains_the_rest(cli, stored):
    before = read_result(stored / "half")["replicates"]
    assert "Keeping 1 finished training" in cli(*commands.HALF_PLAIN, "mlflow.enabled=false").err
    after = read_result(stored / "half")["replicates"]
    assert (after[0], before[1]["state"], after[1]["state"]) == (before[0], "interrupted", "complete")


def test_a_finished_study_trains_nothing(cli, stored):
    table = (stored / "report/pinned/cells.csv").read_text()
    again = cli(*commands.STUDY, "mlflow.enabled=false")
    assert "0 trainings to run" in again.err
    assert not again.folders
    for folder in stored.glob("cells/*"):
        assert folder.name in table
        assert folder.name in (stored / "report/pinned/cells.csv").read_text()


@pytest.mark.parametrize(
    ("pattern", "name"), [("plain", "rerun"), ("*_gcn_synthetic", "best"), ("*.GCN_synthetic", "best")]
)
def test_a_folder_reruns_to_its_numbers(cli, stored, pattern, name):
    (before,) = stored.glob(pattern)
    again = cli("--config-dir", before, "--config-name", name, "mlflow.enabled=false", "paths.output=again")
    np.testing.assert_allclose(losses_in(again.folder), losses_in(before), rtol=1e-4)
    assert again.result["dataset"]["fingerprint"] == read_result(before)["dataset"]["fingerprint"]


def test_the_report_has_every_score(cli, stored):
    assert "Skipped" not in cli("report").err
    cells = []
    for name in ("report", "left_out"):
        with (stored / f"report/{name}.csv").open(newline="") as file:
            cells += [value for row in csv.DictReader(file) for value in row.values()]
    means = [float(cell) for cell in cells if cell.replace(".", "", 1).isdecimal()]
    for folder in cli.folders():
        assert read_result(folder)["test"]["mean"] in [pytest.approx(mean, abs=1e-4) for mean in means], folder


def test_the_store_holds_every_result_already(cli, stored):
    assert "Imported 0 results" in cli("sync").out
    logged = [run.data.metrics["test_accuracy_mean"] for run in cli.runs() if "test_accuracy_mean" in run.data.metrics]
    assert sorted(logged) == sorted(read_result(folder)["test"]["mean"] for folder in cli.folders())
