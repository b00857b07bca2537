"""On a real Slurm. They submit jobs to a partition `gpu`, so they run only when asked to."""

import os
import shutil
import subprocess

import pytest

from tests.conftest import lacking
from tests.running import TINY, read_result, wait_for
from tests.search.test_resume import completions, finished_trials
from tests.search.test_sweeps import GRID
from tests.studies.own import write_study

CLUSTER = "cluster=slurm", "cluster.timeout_min=10", "train.device=cpu"


@pytest.fixture
def slurm(pytestconfig):
    if not (os.environ.get("HETERO_BENCH_TEST_SLURM") and shutil.which("sbatch")):
        lacking(pytestconfig, "slurm", "needs a Slurm to submit to: set HETERO_BENCH_TEST_SLURM=1 where there is one")


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_an_array_finishes_and_its_runs_appear_in_mlflow(cli, slurm):
    log = cli.finish(cli.start("model=mlp,gcn", *TINY, *GRID, *CLUSTER, "sweep.jobs=2", "cluster.partition=gpu"))
    assert "Imported 2 results" in log
    (script,) = cli.output.rglob("*_submission.sh")
    for option in ("--array=0-3", "--gpus-per-node=1", "--partition=gpu", "--time=10"):
        assert f"#SBATCH {option}" in script.read_text()
    assert [list(completions(read_result(folder)).values()) for folder in cli.folders()] == [[1] * 6] * 2
    assert [run.info.status for run in cli.runs()] == ["FINISHED"] * 14


def test_a_preempted_sweep_is_requeued_and_runs_each_point_once(cli, slurm):
    process = cli.start(*TINY, *GRID, *CLUSTER, "train.epochs=400")
    wait_for(lambda: finished_trials(cli.output) >= 2, process)
    job = next(cli.output.rglob("*_submission.sh")).name.partition("_")[0]
    output_of("scancel", "--signal=USR2", job)
    wait_for(lambda: "PENDING" in output_of("squeue", "--job", job, "--format=%T"), process, pause=0.5)
    assert finished_trials(cli.output) < 6
    output_of("scontrol", "update", f"JobId={job}", "StartTime=now")  # Slurm would hold it for two minutes
    cli.finish(process)

    (folder,) = cli.folders()
    assert list(completions(read_result(folder)).values()) == [1] * 6
    assert "Resuming" in "".join(path.read_text() for path in cli.output.rglob("*.err"))
    assert [run.info.status for run in cli.runs()] == ["FINISHED"] * 7


def test_without_slurm_the_message_says_so(cli, monkeypatch):
    pytest.importorskip("hydra_plugins.hydra_submitit_launcher", reason="needs the slurm extra")
    monkeypatch.setenv("PATH", "")
    assert "Run this on a login node" in cli.error(*CLUSTER)


def test_a_study_spreads_its_cells_over_jobs(cli, slurm):
    log = cli.finish(cli.start(*write_study(cli), *CLUSTER, "sweep.jobs=2", "sweep.workers=1", "cluster.gpus=0"))
    assert log.index("mine: 8 trainings to run") < log.index("Imported 4 results")
    assert "#SBATCH --array=0-1" in next(cli.output.rglob("*_submission.sh")).read_text()
    assert (cli.output / "report/mine/mine.html").exists()
