"""A command's jobs run the code and YAML that it was given, and the data that it checked, or stop."""

import sys

import pytest

from hetero_bench.cli.commands import train
from tests.jobs.test_nothing_lost import FILES, write_graph
from tests.running import UNTRACKED, read_result

NET = """
from pathlib import Path
import torch

WIDTH = int(Path(__file__).with_name("width.txt").read_text())

class Net(torch.nn.Module):
    def __init__(self, in_channels, out_channels):
        super().__init__()
        self.layers = torch.nn.Sequential(torch.nn.Linear(in_channels, WIDTH), torch.nn.Linear(WIDTH, out_channels))

    def forward(self, x, edge_index):
        from edited_part import finish
        return finish(self.layers(x))
"""
PART = "def finish(logits):\n    return logits\n"
MODEL = "defaults: [custom, _self_]\n_target_: edited_net.Net\n"
SWEEP = "defaults: [none, _self_]\nname: own\nspace: {train: {lr: [0.01, 0.1]}}\n"


def write_project(folder):
    for group, text in {"model": MODEL, "sweep": SWEEP}.items():
        (folder / "own" / group).mkdir(parents=True)
        (folder / "own" / group / "own.yaml").write_text(text)
    for name, text in {"edited_net.py": NET, "edited_part.py": PART, "width.txt": "4"}.items():
        (folder / name).write_text(text)


def ruin_project(folder):
    (folder / "edited_net.py").write_text("half a line (")
    (folder / "edited_part.py").unlink(missing_ok=True)
    (folder / "width.txt").write_text("no number")
    (folder / "own/model/own.yaml").write_text("_target_: [")
    (folder / "own/sweep/own.yaml").write_text(SWEEP.replace("0.01, 0.1", "0.5"))


def assert_ran_as_written(folders):
    results = [read_result(folder) for folder in folders]
    assert [(result["state"], result["sweep"]["complete"]) for result in results] == [("complete", 2)] * 2
    assert results[0]["source"] == results[1]["source"]
    for folder in folders:
        assert (folder / "source/edited_net.py").read_text() == NET
        assert (folder / "source/edited_part.py").read_text() == PART
        assert (folder / "source/width.txt").read_text() == "4"


@pytest.fixture
def project(cli):
    write_project(cli.cwd)
    yield cli.cwd
    for name in ("edited_net", "edited_part"):
        sys.modules.pop(name, None)


def before_each_job(monkeypatch, edit):
    run = train.run

    def edit_and_run(job):
        edit()
        run(job)

    monkeypatch.setattr(train, "run", edit_and_run)


@pytest.mark.slow
@pytest.mark.parametrize("finding", ["--config-dir=own", "hydra.searchpath=[own]"])
def test_a_multirun_and_its_workers_go_on_while_the_user_edits(cli, project, monkeypatch, finding):
    before_each_job(monkeypatch, lambda: ruin_project(project))
    assert_ran_as_written(cli("-m", finding, "model=own", "sweep=own", "seed=0,1", *UNTRACKED).folders)


@pytest.mark.slow
def test_a_studys_workers_do_too(cli, project, monkeypatch):
    from hetero_bench.cli.commands import study

    (project / "own/study").mkdir()
    (project / "own/study/own.yaml").write_text("name: own\ncells: [{model: own, sweep: own, seed: [0, 1]}]")
    run_cells = study.run_cells
    monkeypatch.setattr(study, "run_cells", lambda *a, **k: ruin_project(project) or run_cells(*a, **k))
    assert_ran_as_written(cli("study", "--config-dir=own", "study=own", *UNTRACKED, "sweep.workers=2").folders)


@pytest.mark.slow
def test_a_job_stops_if_its_data_is_not_what_was_checked(cli, monkeypatch):
    files, versions = write_graph(cli.cwd), iter([True, False, True])
    before_each_job(monkeypatch, lambda: write_graph(cli.cwd, informative=next(versions)))
    command = cli("-m", *FILES, *files, "seed=0,1,2", code=1)
    assert "nodes.csv changed after this command was given" in command.err
    assert [read_result(folder)["config"]["seed"] for folder in command.folders] == [0, 2]  # saved again, but the same
    assert [read_result(folder)["test"]["mean"] for folder in command.folders] == [1, 1]


@pytest.mark.parametrize(("root", "file"), [("CONF", "model/gcn.yaml"), ("PACKAGE", "fits/plain.py")])
def test_a_job_stops_if_hetero_bench_itself_has_changed(cli, monkeypatch, tmp_path_factory, root, file):
    folder = tmp_path_factory.mktemp("installed")
    (folder / file).parent.mkdir()
    monkeypatch.setattr(f"hetero_bench.cli.freezing.{root}", folder)
    before_each_job(monkeypatch, lambda: (folder / file).write_text("changed"))
    command = cli("-m", *UNTRACKED, "seed=0,1", code=1)
    assert len(command.folders) == 1
    assert "own code or configs changed" in command.err
