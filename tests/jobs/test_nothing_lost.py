"""Whatever is done to a job or its files, no finished result is lost, replaced by less, or filed under other data."""

import json
import os
import random
import shutil
import signal
from collections import Counter
from pathlib import Path

import pytest

from hetero_bench.fits.sweep.fit import SweepFit
from hetero_bench.records.shelf import FolderShelf
from tests.faulty import FAULTY
from tests.running import TINY, UNTRACKED, read_result, wait_for
from tests.studies.own import write_study

FILES = "dataset=files", "dataset.label=kind", "model=mlp", "split.count=2", "train.epochs=30", "mlflow.enabled=false"
RATES = "+sweep.space.train.lr=[0.05,0.1]"


def write_graph(folder, informative=True):
    folder.mkdir(exist_ok=True)
    rows = (f"{node},{(node % 2 if informative else node % 7) + node / 1000},{'ab'[node % 2]}\n" for node in range(60))
    (folder / "nodes.csv").write_text("id,sign,kind\n" + "".join(rows))
    (folder / "edges.csv").write_text("source,target\n" + "".join(f"{node},{node + 1}\n" for node in range(59)))
    return f"dataset.nodes={folder}/nodes.csv", f"dataset.edges={folder}/edges.csv"


def interrupt_after(monkeypatch, stacks):
    """Ctrl-C, once that many stacks are saved."""
    save, saved = FolderShelf.keep, []

    def save_and_count(*arguments):
        save(*arguments)
        saved.append(True)
        if len(saved) == stacks:
            raise KeyboardInterrupt

    monkeypatch.setattr(FolderShelf, "keep", save_and_count)


@pytest.mark.slow
def test_a_sweep_keeps_the_data_that_it_fingerprinted(cli, monkeypatch):
    files, search = write_graph(cli.cwd), SweepFit.search

    def change_the_file_and_search(*arguments, **options):
        write_graph(cli.cwd, informative=False)
        return search(*arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(SweepFit, "search", change_the_file_and_search)
        first = cli(*FILES, *files, RATES).result
    assert first["test"]["mean"] == 1
    changed = cli(*FILES, *files, RATES)
    assert "Starting afresh" in changed.err
    assert "the data changed" in changed.err
    assert changed.result["test"]["mean"] < 0.9


@pytest.mark.slow
def test_a_studys_workers_get_the_data_that_it_fingerprinted(cli, monkeypatch):
    from hetero_bench.cli.commands import study

    files, run_cells = write_graph(cli.cwd), study.run_cells

    def change_the_file_and_run(*arguments, **options):
        write_graph(cli.cwd, informative=False)
        return run_cells(*arguments, **options)

    monkeypatch.setattr(study, "run_cells", change_the_file_and_run)
    words = write_study(cli, "name: mine\ncells: [{model: mlp, train.lr: [0.05, 0.1]}]")[:4]
    folders = cli(*words, *FILES, *files, "sweep.workers=2").folders
    assert [read_result(folder)["test"]["mean"] for folder in folders] == [1, 1]


@pytest.mark.slow
def test_moving_the_input_files_restarts_nothing(cli):
    cli(*FILES, *write_graph(cli.cwd / "here"), RATES)
    assert "Resuming: 2 of 2" in cli(*FILES, *write_graph(cli.cwd / "there"), RATES).err


@pytest.mark.slow
def test_a_complete_result_is_never_replaced_by_less(cli, monkeypatch):
    command = *TINY, "hydra.run.dir=D", "train.stack=1", "split.count=3"
    complete = cli(*command).result
    assert "Keeping the finished result" in cli(*command).err
    for change in ("train.stack=2", "split.count=4"):
        with monkeypatch.context() as patch:
            interrupt_after(patch, stacks=1)
            assert "keeps the complete result" in cli(*command, change, code=130).err
        assert read_result(cli.cwd / "D") | {"commanded": 0} == complete | {"commanded": 0}
    assert [run.info.status for run in cli.runs()] == ["FINISHED"]

    cli(*command, "split.count=2")
    assert read_result(cli.cwd / "D/earlier/1") | {"commanded": 0} == complete | {"commanded": 0}
    assert len(read_result(cli.cwd / "D")["replicates"]) == 2


@pytest.mark.slow
def test_of_two_jobs_on_one_folder_one_waits(cli):
    command = *UNTRACKED, *FAULTY, "+model.fault=wait", "hydra.run.dir=D", "train.stack=1", "train.workers=1"
    Path("hold").touch()
    first = cli.start(*command)
    wait_for(Path("waiting").exists, first)
    second = cli.start(*command)
    wait_for(lambda: "Waiting for another job" in second.log.read_text(), second)
    Path("hold").unlink()
    cli.finish(first)
    assert "Keeping the finished result" in cli.finish(second)
    assert [row["state"] for row in read_result(cli.cwd / "D")["replicates"]] == ["complete"] * 2


@pytest.mark.slow
def test_a_repeated_multirun_takes_up_its_finished_jobs_and_stacks(cli, monkeypatch):
    command = "-m", "model=mlp,gcn,sage", *TINY, "train.stack=1"
    with monkeypatch.context() as patch:
        interrupt_after(patch, stacks=3)
        cli(*command, code=130)
    said = cli(*command).err
    assert (said.count("Keeping the finished result"), said.count("Keeping 1 finished training")) == (1, 1)
    assert [read_result(folder)["state"] for folder in cli.folders()] == ["complete"] * 3
    assert [run.info.status for run in cli.runs()] == ["FINISHED"] * 3
    assert len(cli(*command).folders) == 3  # it ended well, so now the command is new work


@pytest.mark.slow
def test_a_study_leaves_a_newer_cell_alone_and_goes_on_after_any_error(cli):
    words = *write_study(cli), "sweep.workers=1", "mlflow.enabled=false"
    cell = cli(*words).folders[0] / "result.json"
    newer = json.dumps(json.loads(cell.read_text()) | {"format": 2})
    cell.write_text(newer)
    assert "Not run: gcn on" in (said := cli(*words, code=1).out)
    assert "from a newer hetero-bench" in said
    assert cell.read_text() == newer

    text = "name: mine\ncells: [{model: mlp, model._target_: tests.faulty.Faulty, +model.fault: [raises, none]}]"
    finished = cli(*write_study(cli, text), "sweep.workers=1", "budget=smoke", code=1)
    assert "failed: RuntimeError: a bug in the model" in finished.err
    assert sorted(read_result(folder)["state"] for folder in finished.folders) == ["complete", "failed"]


@pytest.mark.slow
def test_after_any_starts_kills_repeats_and_moves_each_result_is_there_once(cli):
    chance = random.Random(0)
    size = *TINY, "train.epochs=40", "train.stack=1", "split.count=4", "train.workers=1"
    commands = [("model=gcn",), ("-m", "model=mlp,sage"), ("model=gin", RATES, "sweep.workers=1")]
    output = cli.cwd / "output0"

    def pieces_of_work():
        return len(list(output.rglob("split*.npz"))), [path.stat().st_size for path in output.rglob("journal.log")]

    stopped = []
    for turn, command in enumerate(chance.sample(commands, k=3), start=1):
        process = cli.start(*command, *size, f"paths.output={output}")
        for _ in range(chance.randint(1, 2)):
            before = pieces_of_work()
            wait_for(lambda before=before: pieces_of_work() != before, process, pause=0.002)
        os.killpg(process.pid, chance.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGTERM, signal.SIGINT]))
        if process.wait() != 0:  # else it ended just in time, and repeating it would be new work
            stopped.append(command)
        if chance.random() < 0.7:
            output = shutil.move(output, cli.cwd / f"output{turn}")
    assert stopped
    for command in chance.sample(stopped, k=len(stopped)):
        cli(*command, *size, f"paths.output={output}")
    cli("sync", f"paths.output={output}")

    def replicates(folders):
        results = map(read_result, folders)
        return Counter(json.dumps([r["config"]["model"]["name"], row]) for r in results for row in r["replicates"])

    found = replicates(cli.folders())
    statuses = [run.info.status for run in cli.runs(f"sqlite:///{output}/mlflow.db")]
    undisturbed = [cli(*command, *size, "mlflow.enabled=false").folders for command in commands]
    assert found == replicates(folder for folders in undisturbed for folder in folders)
    assert (len(found), statuses) == (4 * 4, ["FINISHED"] * (4 + 2))
