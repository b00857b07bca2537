"""`hetero-bench status` on this machine. tests/sweep/test_slurm.py has it on a cluster."""

import os
import re
import shutil
import signal
import time

import pytest

from hetero_bench.records.submission import Item, Submission
from hetero_bench.status.survey import JobStatus
from hetero_bench.status.view import seconds_left
from tests.faulty import FAULTY
from tests.running import TINY, UNTRACKED, read_result, wait_for
from tests.studies.own import write_study

WAITING = *FAULTY, "+model.fault=wait", "train.stack=2", "+sweep.space.train.lr=[0.01,0.02,0.03]", "sweep.workers=1"


def states_in(text):
    return re.findall(r"(?m)^  \S.*?  +(running|queued|finished|failed|dead|stopped)\b", text)


def every_file(folder):
    return {path: path.stat().st_mtime_ns for path in [folder, *folder.rglob("*")]}


@pytest.mark.slow
def test_a_multirun_from_its_first_job_to_a_kill_and_to_its_end(cli, monkeypatch):
    (cli.cwd / "hold").touch()
    command = "-m", *TINY, *WAITING, "seed=0,1"
    process = cli.start(*command)
    wait_for((cli.cwd / "waiting").exists, process)
    assert states_in(cli("status").out) == ["running", "queued"]
    wait_for(lambda: "1 of 3 trials" in cli("status").out, process, pause=0.5)
    assert re.search(r"seed=0 +running +\d\d\.\d\d +Sweep 33%", cli("status").out)
    (run,) = (run for run in cli.runs() if "mlflow.parentRunId" not in run.data.tags)
    assert run.data.metrics["progress"] < 1

    later = time.time() + 600
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: later)
        assert "alive, but silent for 10 min" in cli("status").out

    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    before = every_file(cli.output)
    killed = cli("status").out
    assert states_in(killed) == ["dead", "stopped"]
    assert f"Log: {process.log}" in killed
    assert every_file(cli.output) == before

    (cli.cwd / "hold").unlink()
    again = cli(*command)
    assert states_in(cli("status").out) == ["finished"] * 2
    for result in map(read_result, again.folders):
        seed, mean = result["config"]["seed"], result["test"]["mean"]
        assert re.search(rf"seed={seed} +accuracy .* {100 * mean:.2f} ± ", again.out)
    assert {run.data.metrics.get("progress") for run in cli.runs()} == {1, None}


def test_a_failure_shows_its_error_and_its_log(cli):
    with pytest.raises(RuntimeError):
        cli("-m", *UNTRACKED, *FAULTY, "+model.fault=none,raises")
    shutil.move(cli.output, "moved")
    text = cli("status", "paths.output=moved").out
    assert "2 jobs: 1 finished, 1 failed" in text
    assert "RuntimeError: a bug in the model" in text
    with open(re.search(r"Log: (.*)", text)[1]) as log:  # noqa: PTH123
        assert "faulty.py" in log.read()


@pytest.mark.slow
def test_a_study_shows_its_cells_beside_other_work(cli):
    lone = cli(*UNTRACKED, "model=sage").result
    cli(*write_study(cli), "mlflow.enabled=false", "sweep.workers=1")
    text = cli("status").out
    assert re.search(rf"sage on synthetic +finished +{100 * lone['val']['mean']:.2f}", text)
    assert "4 cells: 4 finished" in text
    assert states_in(text) == ["finished"] * 5


@pytest.mark.slow
def test_a_damaged_record_is_skipped_and_its_jobs_are_still_found(cli):
    cli("-m", *UNTRACKED, "seed=0,1")
    (record,) = cli.output.glob(".submissions/*/command.json")
    record.write_text("{")
    shown = cli("status")
    assert "damaged" in shown.err
    assert states_in(shown.out) == ["finished"] * 2


@pytest.mark.parametrize(
    ("listing", "states"),
    [
        ("7_0|RUNNING|None\n7_1|PENDING|JobHeldUser", ["running", "queued"]),
        ("7_0|PENDING|BeginTime\n7_1|PENDING|Priority", ["queued", "queued"]),  # requeued
        ("7_0|OUT_OF_MEMORY|None", ["dead", "stopped"]),
        ("7_0|PREEMPTED|None\n7_1|PENDING|launch failed requeued held", ["stopped", "stopped"]),
        ("7_0|SPECIAL_EXIT|JobHeldUser\n7_1|REVOKED|None", ["dead", "stopped"]),
        ("7_0|OF_A_LATER_SLURM|None\n7_1|SUSPENDED|None", ["queued", "dead"]),
        ("CLUSTER: a\n7_0|RUNNING|None\nCLUSTER: b\n7_0|COMPLETED|None", ["running", "stopped"]),
        (None, ["queued", "dead"]),  # as their locks and reports say
    ],
)
def test_slurm_says_which_jobs_live(cli, monkeypatch, listing, states):
    (cli.cwd / "squeue").write_text("#!/bin/sh\n" + (f"echo '{listing}'" if listing else "exit 1"))
    (cli.cwd / "squeue").chmod(0o755)
    monkeypatch.setenv("PATH", str(cli.cwd))
    (cli.cwd / "7_0").mkdir()
    (cli.cwd / "7_0/7_0_0_log.err").write_text("slurmstepd: error: Detected 1 oom-kill event\nsrun: error: task 0\n")
    with Submission.new(cli.output, title="Sweep", line="hetero-bench", slurm_logs=f"{cli.cwd}/%j") as submission:
        submission.entry("0").queue(title="first", state="running")
        submission.entry("1").queue(title="second", order=1)
        submission.write_slurm_ids(["7_0", "7_1"])
    shown = cli("status")
    assert states_in(shown.out) == states
    assert "oom-kill" in shown.out or "OUT_OF_MEMORY" not in str(listing)
    assert ("did not answer" in shown.err) == (listing is None)


@pytest.mark.parametrize("skew", [-600, 600])
def test_another_machines_clock_has_no_say(cli, skew):
    folder = cli(*UNTRACKED, "model=mlp").folder
    theirs = {"host": "another", "updated": time.time() + skew}
    with Submission.new(cli.output, title="Multirun", line="hetero-bench") as submission:
        submission.entry("0").queue(title="first", state="interrupted", folder=folder, **theirs)
        submission.entry("1").queue(title="second", order=1)
        with submission.entry("1").running() as entry:
            entry.queue(title="second", order=1, state="running", **theirs)
            text = cli("status").out
    assert states_in(text) == ["running", "finished"]
    assert "silent" not in text


def test_the_time_left_counts_the_queue():
    finished = JobStatus(Item(title="", started=1, updated=101), "finished")
    running = JobStatus(Item(title="", started=101, updated=161, seconds_left=40), "running")
    queued = JobStatus(Item(title=""), "queued")
    assert seconds_left([finished, running, running, *[queued] * 4]) == (40 + 40 + 4 * 100) / 2
    assert seconds_left([finished, queued]) is None  # nothing says when it will start


def test_without_an_output_folder_none_is_made(cli):
    assert "There is no folder" in cli.error("status")
    assert not cli.output.exists()
