"""On a real Slurm. They submit jobs to a partition `gpu`, so they run only when asked to."""

import os
import re
import shutil
import subprocess

import pytest

from tests.conftest import lacking
from tests.jobs.test_frozen import assert_ran_as_written, ruin_project, write_project
from tests.running import TINY, UNTRACKED, read_result, wait_for
from tests.studies.own import write_study
from tests.sweep.test_resume import completions, finished_trials
from tests.sweep.test_sweeps import GRID

CLUSTER = "cluster=slurm", "cluster.timeout_min=10", "train.device=cpu"


@pytest.fixture
def slurm(pytestconfig):
    if not (os.environ.get("HETERO_BENCH_TEST_SLURM") and shutil.which("sbatch")):
        lacking(pytestconfig, "slurm", "needs a Slurm to submit to: set HETERO_BENCH_TEST_SLURM=1 where there is one")


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


@pytest.mark.slow
def test_an_array_finishes_and_its_runs_appear_in_mlflow(cli, slurm):
    log = cli.finish(cli.start("model=mlp,gcn", *TINY, *GRID, *CLUSTER, "sweep.jobs=2", "cluster.partition=gpu"))
    assert "Imported 2 results" in log
    (script,) = cli.output.rglob("*_submission.sh")
    for option in (
        "--array=0-3",
        "--gpus-per-node=1",
        "--partition=gpu",
        "--time=10",
        "--cpus-per-task=2",
        "--mem=7GB",
    ):
        assert f"#SBATCH {option}" in script.read_text()
    assert [list(completions(read_result(folder)).values()) for folder in cli.folders()] == [[1] * 6] * 2
    assert [run.info.status for run in cli.runs()] == ["FINISHED"] * 14


@pytest.mark.slow
def test_a_preempted_sweep_is_requeued_and_runs_each_point_once(cli, slurm):
    def is_in_mlflow():
        if not (cli.output / "mlflow.db").exists() or not cli.client().get_experiment_by_name("hetero-bench"):
            return False
        return any("progress" in run.data.metrics for run in cli.runs())

    process = cli.start(*TINY, *GRID, *CLUSTER, "train.epochs=2000", "train.stack=1")
    wait_for(lambda: finished_trials(cli.output) >= 1 and is_in_mlflow(), process, pause=0.2)
    job = next(cli.output.rglob("*_submission.sh")).name.partition("_")[0]
    output_of("scancel", "--signal=USR2", job)
    wait_for(lambda: "PENDING" in output_of("squeue", "--job", job, "--format=%T"), process, pause=0.5)
    assert finished_trials(cli.output) < 6
    assert "1 job: 1 queued" in cli("status").out
    assert [0 <= run.data.metrics["progress"] < 1 for run in cli.runs()] == [True]
    output_of("scontrol", "update", f"JobId={job}", "StartTime=now")  # Slurm would hold it for two minutes
    cli.finish(process)

    (folder,) = cli.folders()
    assert list(completions(read_result(folder)).values()) == [1] * 6
    assert "Resuming" in "".join(path.read_text() for path in cli.output.rglob("*.err"))
    assert [run.info.status for run in cli.runs()] == ["FINISHED"] * 7


@pytest.mark.parametrize(
    ("keys", "asked", "not_asked"),
    [
        ("cluster.gpus=4", "--gpus-per-node=4 --cpus-per-task=4 --mem=13GB", "--gres"),
        ("cluster.gpus=2 cluster.gpu_type=a100", "--gres=gpu:a100:2", "--gpus-per-node"),
        ("cluster.cpus=8 cluster.mem_gb=5 cluster.gpus=0", "--cpus-per-task=8 --mem=5GB", "--gpus"),
        ("cluster.account=a cluster.qos=b cluster.constraint=c", "--account=a --qos=b --constraint=c", "--partition"),
        ("hydra.launcher.cpus_per_gpu=3", "--cpus-per-gpu=3 --mem=10GB", "--cpus-per-task"),
        ("hydra.launcher.mem_per_cpu=2G", "--mem-per-cpu=2G", "--mem="),
        ("hydra.launcher.gres=gpu:a100:1", "--gres=gpu:a100:1 --requeue", "--gpus"),
        ("+hydra.launcher.additional_parameters.gpus=2", "--gpus=2 --requeue", "--gpus-per-node"),
    ],
)
def test_what_a_job_asks_for_and_what_it_inherits(cli, monkeypatch, keys, asked, not_asked):
    pytest.importorskip("hydra_plugins.hydra_submitit_launcher", reason="needs the slurm extra")
    for program in ("sbatch", "srun"):
        (cli.cwd / program).write_text('#!/bin/sh\ncp "$1" script; env > environment; exit 1')
        (cli.cwd / program).chmod(0o755)
    monkeypatch.setenv("PATH", f"{cli.cwd}:{os.environ['PATH']}")
    for name in ("SLURM_CPU_BIND", "SLURM_MEM_PER_CPU", "SLURM_CONF"):
        monkeypatch.setenv(name, "1")
    assert "Slurm refused a job" in cli(*UNTRACKED, "cluster=slurm", "train.device=cuda", *keys.split(), code=1).err
    script = (cli.cwd / "script").read_text()
    assert all(f"#SBATCH {option}\n" in script for option in asked.split()), script
    assert not_asked not in script
    assert re.findall(r"(?m)^SLURM_\w+", (cli.cwd / "environment").read_text()) == ["SLURM_CONF"]
    assert os.environ["SLURM_CPU_BIND"] == "1"


@pytest.mark.slow
def test_a_study_for_gpus_is_submitted_from_a_node_without_one(cli, monkeypatch):
    monkeypatch.setattr("hetero_bench.cli.multirun.shutil.which", lambda _: None)
    assert "Run this on a login node" in cli(*write_study(cli), "cluster=slurm", "train.device=cuda", code=1).err


@pytest.mark.slow
def test_a_cancelled_job_is_taken_up_by_the_same_command(cli, slurm):
    command = *UNTRACKED, *GRID, *CLUSTER, "train.epochs=400", "train.stack=1"
    process = cli.start(*command)
    wait_for(lambda: finished_trials(cli.output) >= 1, process)
    job = next(cli.output.rglob("*_submission.sh")).name.partition("_")[0]
    output_of("scancel", "--signal=KILL", f"{job}.0")  # its step: the job itself would get 30 s to finish in
    assert f"Slurm job {job} ended as" in cli.finish(process, code=1)
    assert "1 job: 1 dead" in cli("status").out
    cli.finish(cli.start(*command))
    (folder,) = cli.folders()
    assert list(completions(read_result(folder)).values()) == [1] * 6
    assert "Resuming" in "".join(path.read_text() for path in cli.output.rglob("*.err"))


@pytest.mark.slow
def test_held_jobs_run_the_code_and_yaml_as_submitted(cli, slurm):
    write_project(cli.cwd)
    held = "+hydra.launcher.additional_parameters.hold=true"
    words = "--config-dir=own", "model=own", "sweep=own", "seed=0,1", "cluster.gpus=0", "cluster.cpus=1"
    process = cli.start(*words, *TINY, *CLUSTER, "cluster.mem_gb=3", held)
    wait_for(lambda: "JobHeld" in process.log.read_text(), process)
    assert "2 jobs: 2 queued" in cli("status").out
    ruin_project(cli.cwd)
    output_of("scontrol", "release", next(cli.output.rglob("*_submission.sh")).name.partition("_")[0])
    log = cli.finish(process)
    assert_ran_as_written(cli.folders())
    for folder in cli.folders():
        assert f"{100 * read_result(folder)['test']['mean']:.2f} ± " in "\n".join(log.splitlines()[-2:])
    assert "sacct" not in log


def test_without_slurm_the_message_says_so(cli, monkeypatch):
    pytest.importorskip("hydra_plugins.hydra_submitit_launcher", reason="needs the slurm extra")
    monkeypatch.setenv("PATH", "")
    assert "Run this on a login node" in cli.error(*CLUSTER)


@pytest.mark.slow
def test_a_study_spreads_its_cells_over_jobs(cli, slurm):
    log = cli.finish(cli.start(*write_study(cli), *CLUSTER, "sweep.jobs=2", "sweep.workers=1", "cluster.gpus=0"))
    assert log.index("mine: 8 trainings to run") < log.index("Imported 4 results")
    assert "#SBATCH --array=0-1" in next(cli.output.rglob("*_submission.sh")).read_text()
    assert (cli.output / "report/mine/mine.html").exists()
