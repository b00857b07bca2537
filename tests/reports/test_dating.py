"""Whose code the table shows, after real commands."""

import sys
import time

import pytest

from hetero_bench.reports.comparison import Comparison
from hetero_bench.reports.runs import read_runs
from hetero_bench.running import recording
from tests.running import UNTRACKED
from tests.studies.own import write_study

NET = """
import torch

class Net(torch.nn.Linear):
    def __init__(self, in_channels, out_channels):
        super().__init__(in_channels, out_channels)

    def forward(self, x):
        return {} * super().forward(x)
"""
A, B = NET.format("1"), NET.format("1e-9 * -1")
OURS = ("model=custom", "model._target_=dated_net.Net", "train.kernels=false")


@pytest.fixture
def edit(cli):
    def edit(code):
        (cli.cwd / "dated_net.py").write_text(code)
        sys.modules.pop("dated_net", None)

    yield edit
    sys.modules.pop("dated_net", None)


def reported(cli, with_cells=False):
    ((run,),) = (
        column.cells.values() for column in Comparison.of(read_runs([cli.output], []), None, with_cells).columns
    )
    return (run.result.folder / "source/dated_net.py").read_text()


def test_a_job_that_starts_late_or_by_a_fast_clock_does_not_make_its_code_the_newest(cli, edit, monkeypatch):
    class FastClock:
        time = staticmethod(lambda: time.time() + 600)

    edit(A)
    with monkeypatch.context() as node:
        node.setattr(recording, "time", FastClock)
        cli("-m", *UNTRACKED, *OURS)
    edit(B)
    cli(*UNTRACKED, *OURS)
    assert reported(cli) == B


def test_a_sweep_that_is_repeated_with_restored_code_is_shown_again(cli, edit):
    for code in (A, B, A):
        edit(code)
        cli(*UNTRACKED, *OURS, "+sweep.space.train.lr=[0.01,0.1]", "sweep.workers=1")
    assert reported(cli) == A


def test_a_command_that_keeps_its_folders_result_makes_its_code_the_newest(cli, edit):
    for code, folder in ((A, "a"), (B, "b"), (A, "a")):
        edit(code)
        cli(*UNTRACKED, *OURS, f"hydra.run.dir=outputs/{folder}")
    assert reported(cli) == A


def test_a_study_that_keeps_its_cells_makes_their_code_the_newest(cli, edit):
    study = write_study(cli, "name: mine\ncells: [{model: custom, model._target_: dated_net.Net}]")
    for code in (A, B, A):
        edit(code)
        cli(*study, "budget=smoke", "sweep.workers=1", "mlflow.enabled=false", "train.kernels=false")
    assert reported(cli, with_cells=True) == A
