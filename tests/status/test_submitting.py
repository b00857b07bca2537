"""The submitting command, on an sbatch and an squeue that are scripts. tests/sweep/test_slurm.py has a real Slurm."""

import os
import pickle
import re
from pathlib import Path

import pytest

from hetero_bench.cli import waiting
from hetero_bench.records.submission import Submission
from tests.jobs.test_nothing_lost import FILES, write_graph
from tests.running import UNTRACKED
from tests.studies.own import write_study

pytest.importorskip("submitit", reason="needs the slurm extra")

SUBMIT = *UNTRACKED, "model=mlp", "cluster=slurm"


class FakeSlurm:
    """It accepts every job as number 7, and runs none. `squeue` prints the file `listing`, or fails without it."""

    def __init__(self, cli, monkeypatch):
        self.cli, self.monkeypatch = cli, monkeypatch
        self.listing = cli.cwd / "listing"
        programs = {
            "sbatch": 'cp "$1" script; env > environment; echo Submitted batch job 7 on cluster far',
            "squeue": 'echo "$@" > asked; env >> asked; cat listing',
            "srun": "",
        }
        for name, text in programs.items():
            (cli.cwd / name).write_text(f"#!/bin/sh\n{text}")
            (cli.cwd / name).chmod(0o755)
        monkeypatch.setenv("PATH", f"{cli.cwd}:{os.environ['PATH']}")
        monkeypatch.setattr(waiting, "LONGEST_PAUSE", 0.01)
        self.listing.write_text("7|CANCELLED|None")

    def plays(self, *steps):
        """Before each question to squeue, take a step: its listing (None for a failure), and the job's state."""
        left, ask = list(steps), waiting.slurm.queue

        def step_and_ask(*arguments):
            listing, state = left.pop(0)
            self.listing.unlink(missing_ok=True)
            if listing is not None:
                self.listing.write_text(listing)
            (folder,) = self.cli.output.glob(".submissions/*")
            Submission(folder).entry("0").update(state=state)
            (logs,) = self.cli.output.glob("*/slurm/7")
            (logs / "7_0_result.pkl").write_bytes(pickle.dumps(("error", "left by the job's first run")))
            return ask(*arguments)

        self.monkeypatch.setattr(waiting.slurm, "queue", step_and_ask)
        return left


@pytest.fixture
def slurm(cli, monkeypatch):
    return FakeSlurm(cli, monkeypatch)


def test_the_command_ends_when_a_studys_jobs_are_cancelled(cli, slurm):
    slurm.listing.write_text("7_0|CANCELLED|None\n7_1|CANCELLED|None")
    assert "2 of 2 jobs" in cli(*write_study(cli), "cluster=slurm", "sweep.jobs=2", "mlflow.enabled=false", code=1).err
    assert "4 cells: 4 stopped" in cli("status").out


def test_the_command_ends_when_its_first_batch_is_cancelled(cli, slurm):
    assert "1 of 1 job" in cli(*SUBMIT, "seed=0,1", "hydra.sweeper.max_batch_size=1", code=1).err


def test_the_command_ends_when_squeue_fails_for_good(cli, slurm, monkeypatch):
    monkeypatch.setattr(waiting, "SECONDS_WITHOUT_SLURM", 0.2)
    slurm.listing.unlink()
    assert "hetero-bench sync" in cli(*SUBMIT, code=1).err


def test_the_command_outlasts_a_requeue_and_what_the_first_run_left(cli, slurm):
    left = slurm.plays(
        ("7|RUNNING|None", "running"),
        (None, "running"),  # its node has died, and squeue fails
        ("7|COMPLETING|None", "failed"),
        ("7|PENDING|BeginTime", "failed"),
        ("7|RUNNING|None", "running"),
        ("7|COMPLETED|None", "finished"),
    )
    assert "error" not in cli(*SUBMIT).err
    assert not left


def test_a_job_without_a_log_points_to_shared_storage(cli, slurm):
    slurm.listing.write_text("7|FAILED|NonZeroExitCode")
    message = cli(*SUBMIT, code=1).err
    assert "paths.output" in message
    assert "_log." not in message


def test_a_percent_sign_in_the_output_folder_never_reaches_slurm(cli, slurm):
    cli(*SUBMIT, "paths.output=100%all/5%j", code=1)
    log = Path(re.search(r"#SBATCH --error=(.*)", (cli.cwd / "script").read_text())[1].replace("%j", "7"))
    assert "%" not in str(log)
    assert log.parent.resolve(strict=True).is_relative_to(cli.cwd / "100%all/5%j")


def test_only_an_allocations_variables_are_removed(cli, slurm, monkeypatch):
    kept = {"SLURM_CLUSTERS", "SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_JWT", "SLURM_TIME_FORMAT"}
    for name in (*kept, "SLURM_JOB_ID", "SLURM_CLUSTER_NAME", "SLURM_NTASKS", "SLURM_GPUS_ON_NODE", "SQUEUE_PARTITION"):
        monkeypatch.setenv(name, "far")
    cli(*SUBMIT, code=1)
    assert set(re.findall(r"(?m)^SLURM_\w+", (cli.cwd / "environment").read_text())) == kept

    monkeypatch.setenv("SLURM_CLUSTERS", "near")
    slurm.listing.write_text("CLUSTER: far\n7|RUNNING|None")
    assert "1 job: 1 running" in cli("status").out
    asked = (cli.cwd / "asked").read_text()
    assert "--clusters=far" in asked
    assert not re.findall(r"(?m)^(SQUEUE_|SLURM_CLUSTERS)", asked)


@pytest.mark.parametrize("choice", ["cluster=mine", "--config-name=ours"])
def test_a_cluster_file_of_the_users_sweeps_over_files(cli, slurm, choice):
    (cli.cwd / "own/cluster").mkdir(parents=True)
    (cli.cwd / "own/cluster/mine.yaml").write_text("# @package _global_\ndefaults: [slurm]\ncluster: {partition: ours}")
    (cli.cwd / "own/ours.yaml").write_text("defaults: [config, _self_, override cluster: mine]")
    files = write_graph(cli.cwd)
    (cli.cwd / "others.csv").write_text((cli.cwd / "edges.csv").read_text())
    cli("--config-dir=own", choice, *FILES, *files, "dataset.edges=edges.csv,others.csv", code=1)
    assert "#SBATCH --array=0-1" in (cli.cwd / "script").read_text()


@pytest.mark.parametrize(
    ("keys", "named"),
    [
        ("hydra.launcher.tasks_per_node=null", "not Optional"),
        ("cluster.gpu_type=a100 hydra.launcher.gpus_per_node=2", "cluster.gpu_type"),
    ],
)
def test_a_launchers_wrong_key_is_refused_with_its_cause(cli, slurm, keys, named):
    assert named in cli.error(*SUBMIT, *keys.split())
