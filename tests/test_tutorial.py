"""Every command of docs/tutorial.md, in its order, with a few epochs and on an sbatch that is a script."""

import re
import shlex
from pathlib import Path

import pytest

from tests.running import wait_for
from tests.status.test_submitting import FakeSlurm

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8")
SHORT = "train.epochs=2", "split.indices=[0,1]", "train.workers=1"
SHORT_SWEEP = *SHORT, "sweep.trials=2", "sweep.workers=1"


@pytest.mark.slow
def test_the_tutorial_runs(cli, real_data, monkeypatch):
    commands = map(shlex.split, re.findall(r"(?m)^hetero-bench (.*)", PAGE))
    train, metrics, split, cagnn_grid, local_grid, submit, status, ui, report = commands

    assert cli(*train, *SHORT).result["split"]["name"] == "geom_gcn"
    shown = re.search(r"```text\n(.*?)```", PAGE, re.DOTALL)[1]
    assert set(shown.splitlines()) <= set(cli(*metrics).out.splitlines())
    assert cli(*split, *SHORT).result["split"]["name"] == "random"
    for grid in (cagnn_grid, local_grid):
        sweep = cli(*grid, *SHORT_SWEEP)
        assert sweep.result["sweep"]["complete"] == 2
        assert (sweep.folder / "sweep.html").exists()

    FakeSlurm(cli, monkeypatch).listing.write_text("7_0|CANCELLED|None\n7_1|CANCELLED|None")
    cli(*submit, *SHORT_SWEEP, code=1)
    for option in ("--array=0-1", "--partition=gpu", "--gpus-per-node=1"):
        assert f"#SBATCH {option}" in (cli.cwd / "script").read_text()
    assert "cagnn_gat on squirrel" in cli(*status).out

    server = cli.start(*ui, "mlflow.port=0")
    wait_for(lambda: "http://127.0.0.1:" in server.log.read_text(), server)
    jobs = [run for run in cli.runs() if "test_accuracy_mean" in run.data.metrics]
    assert [{"nic", "h_neighbor"} <= run.data.metrics.keys() for run in jobs] == [True] * 4

    cli(*report)
    assert "CAGNN" in (cli.output / "report/table.tex").read_text()
