"""However a sweep ends, the same command finishes each point exactly once."""

import os
import shutil
import signal
import tempfile
from collections import Counter
from pathlib import Path

import optuna
import pandas as pd
import psutil
import pytest

from tests.running import TINY, UNTRACKED, has_ended, read_result, wait_for
from tests.sweep.test_sweeps import GRID, storage_of, trials_of


def completions(result):
    study = optuna.load_study(study_name=None, storage=storage_of(result))
    assert all(trial.state.is_finished() for trial in study.trials)
    return Counter(tuple(sorted(trial.params.items())) for trial in study.trials if trial.state.name == "COMPLETE")


def finished_trials(output):
    return sum(path.read_text().count("val_by_split") for path in output.glob("studies/*/*/journal.log"))


@pytest.fixture
def scratch():
    """For a job's temporary files, the unfinished store among them. A socket's path must be short."""
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


@pytest.mark.slow
def test_kill_9_at_every_stage(cli, scratch):
    command = *TINY, *GRID, "train.epochs=150", "train.stack=1", "sweep.workers=2"

    def exists(pattern):
        return lambda: any(cli.output.glob(pattern))

    moments = {
        "the study is being created": exists("studies/*"),
        "the MLflow store is being created": lambda: any(scratch.glob("*/mlflow.db")),
        "the first trials are running": lambda: finished_trials(cli.output) >= 1,
        "the last ones are": lambda: finished_trials(cli.output) >= 5,
        "the winner is being evaluated": exists("studies/*/*/winners/*/split*"),
    }
    for moment, has_come in moments.items():
        process = cli.start(*command, TMPDIR=str(scratch))
        wait_for(has_come, process, pause=0.005)
        children = psutil.Process(process.pid).children(recursive=True)
        process.kill()  # the parent alone: its workers must notice
        assert process.wait() == -signal.SIGKILL, moment
        wait_for(lambda children=children: all(has_ended(child.pid) for child in children), seconds=60)
        assert (cli.output / "mlflow.db").exists() == ("created" not in moment), moment

    job = cli(*command)
    assert list(completions(job.result).values()) == [1] * 6
    assert [run.info.status for run in cli.runs()] == ["FINISHED"] * 7
    undisturbed = cli(*command, "paths.output=other", "mlflow.enabled=false")
    assert trials_of(job.folder).val.tolist() == trials_of(undisturbed.folder).val.tolist()
    assert job.result["replicates"] == undisturbed.result["replicates"]


@pytest.mark.slow
def test_ctrl_c_records_what_is_done_and_a_torn_journal_does_no_harm(cli):
    command = *TINY, *GRID, "train.epochs=200", "train.stack=2", "sweep.workers=1"
    process = cli.start(*command)
    wait_for(lambda: finished_trials(cli.output) >= 2, process)
    os.killpg(process.pid, signal.SIGINT)
    assert "Traceback" not in cli.finish(process, code=130)
    (folder,) = cli.folders()
    before = trials_of(folder)
    assert 1 <= len(before) < 6
    assert Counter(run.info.status for run in cli.runs()) == {"KILLED": 1, "FINISHED": len(before)}

    with next(cli.output.glob("studies/*/*/journal.log")).open("a") as journal:
        journal.write('{"op_code":4,"worker')
    assert "Taking up" in cli(*command).err
    pd.testing.assert_frame_equal(trials_of(folder)[: len(before)], before)
    assert list(completions(read_result(folder)).values()) == [1] * 6


@pytest.mark.slow
def test_two_commands_share_one_study(cli):
    command = *UNTRACKED, *GRID, "train.epochs=200", "sweep.workers=1"
    for process in [cli.start(*command) for _ in range(2)]:
        cli.finish(process)
    first, second = map(trials_of, cli.folders())
    pd.testing.assert_frame_equal(first, second)
    assert list(completions(cli(*command).result).values()) == [1] * 6


@pytest.mark.slow
def test_a_finished_sweep_trains_nothing_unless_it_is_fresh(cli):
    first, again = cli(*TINY, *GRID), cli(*TINY, *GRID, "sweep.workers=1")
    assert "Resuming: 6 of 6" in again.err
    assert "trainings of" not in again.err
    assert again.result["replicates"] == first.result["replicates"]
    assert len(cli.runs()) == 7

    fresh = cli(*TINY, *GRID, "sweep.fresh=true")
    assert trials_of(fresh.folder).started.min() > trials_of(first.folder).started.max()
    assert len(completions(first.result)) == 6
    assert cli(*TINY, *GRID).result["sweep"]["study"] == fresh.result["sweep"]["study"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "change", ["train.epochs=6", "seed=1", "dataset.seed=1", "split.seed=1", "+sweep.space.model.hidden=[8]"]
)
def test_whatever_affects_the_scores_makes_another_study(cli, change):
    command = *UNTRACKED, "+sweep.space.train.lr=[0.1]"
    assert cli(*command).result["sweep"]["study"] != cli(*command, change).result["sweep"]["study"]


@pytest.mark.slow
def test_editing_the_model_makes_another_study(cli):
    command = *UNTRACKED, "+sweep.space.train.lr=[0.1]", "model=mlp", "model._target_=edited.Net"
    for body in ("pass", "edited = True"):
        Path("edited.py").write_text(f"from hetero_bench.models import MLP\nclass Net(MLP): {body}\n")
        assert "Resuming" not in cli.finish(cli.start(*command))
    assert len(list(cli.output.glob("studies/*"))) == 2


@pytest.mark.slow
@pytest.mark.parametrize("line", [0, 2, -1])
def test_a_garbled_journal_line_costs_at_most_some_training(cli, line):
    first = cli(*UNTRACKED, GRID[0])
    journal = Path(first.result["sweep"]["study"])
    lines = journal.read_text().splitlines()
    lines[line] = "\0garbage"
    journal.write_text("\n".join(lines) + "\n")
    again = cli(*UNTRACKED, GRID[0])
    assert "journal.log is damaged" in again.err
    assert sorted(trials_of(again.folder).val) == sorted(trials_of(first.folder).val)


@pytest.mark.slow
def test_a_stray_copy_and_a_damaged_description_stop_no_sweep(cli):
    folder = Path(cli(*UNTRACKED, GRID[0]).result["sweep"]["study"]).parent
    shutil.copytree(folder, folder.with_name("1 copy"))
    (folder / "study.json").write_text('{"format": Infinity}')
    said = cli(*UNTRACKED, GRID[0]).err
    for words in ("1 copy", "study.json was damaged", "Resuming: 3 of 3"):
        assert words in said
