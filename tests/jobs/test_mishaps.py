"""The machine has no say in a result. `--mishaps` sets how many moments are tried for each job and kind of mishap."""

import itertools
import os
import random
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from hetero_bench.records import running_stacks
from hetero_bench.records.folders import job_folders
from tests.jobs import payments
from tests.jobs.mishaps import KINDS, Mishap
from tests.running import UNTRACKED, read_result
from tests.studies.own import write_study

SWEEP = *UNTRACKED, "sweep.workers=2"
RATES = "+sweep.space.train.lr=[0.003,0.01,0.03,0.1,0.2,0.3,1e-9]"
JOBS = {
    "plain": (*UNTRACKED, "split.count=4", "train.workers=2", "train.save=true"),
    "grid": (*SWEEP, RATES, "sweep.select=shared", "train.stack=4"),
    "unstacked": (*SWEEP, "+sweep.space.train.lr=[0.01,0.1]", "train.stack=1"),
    "tpe": (*SWEEP, "sweep=tpe", "sweep.trials=3", "sweep.space.model.hidden=[8,12]"),
    "halving": (*SWEEP, RATES, "sweep.pruner=halving", "train.epochs=10"),
    "median": (*SWEEP, RATES, "sweep.pruner=median", "sweep.prune_every=2"),
    "auto": (*UNTRACKED, "model=auto", "budget=smoke", "train.workers=2", "model.members.trees=null"),
    "backtest": (*payments.QUICK, "split.count=2", "train.seeds=2", "train.workers=2"),
    "study": ("mlflow.enabled=false", "sweep.workers=2"),
}


def numbers(output):
    """Return all that the jobs found, to the last bit. A command that was repeated may have left two folders."""
    found = {}
    for folder in sorted(job_folders(output)):
        result = read_result(folder)
        if result["state"] != "complete":
            continue
        kept = {key: result.get(key) for key in ("replicates", "backtest", "no_backtest", "members", "unsaved")}
        kept["probabilities"] = np.load(folder / "predictions.npz")["probabilities"].tobytes()
        if (folder / "trials.csv").exists():
            trials = pd.read_csv(folder / "trials.csv").drop(columns=["trial", "started", "seconds"])
            kept["trials"] = trials.to_csv()
        assert found.setdefault((result["config"]["model"]["name"], result["dataset"]["fingerprint"]), kept) == kept
    return found | {"table": [path.read_text() for path in output.glob("report/*/claims.csv")]}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:A worker on", "ignore:The running training could not be saved")
@pytest.mark.parametrize("name", JOBS)
def test_a_command_fails_or_gives_the_undisturbed_numbers_and_ends_with_them(cli, monkeypatch, request, name):
    monkeypatch.setattr(running_stacks, "SAVE_SECONDS", 0.005)
    monkeypatch.setattr("hetero_bench.reports.pages.html.render", lambda *_: "")  # drawing takes most of the time
    payments.write(*payments.tables())
    job = (*write_study(cli), *JOBS[name]) if name == "study" else JOBS[name]

    def run(mishap):
        shutil.rmtree(cli.output, ignore_errors=True)
        with mishap.everywhere():
            return cli(*job, code=None)

    none = Mishap("none", range(1, 1), cli.output, os.getpid())
    assert run(none).code == 0
    undisturbed = numbers(cli.output)
    moments = {kind: none.tally(kind).stat().st_size for kind in KINDS}
    assert len(undisturbed) > 1
    assert all(moments.values())
    draw, tries = random.Random(name), request.config.getoption("mishaps")
    for kind, part in itertools.product(KINDS, range(tries)):
        first = 1 + int((part + draw.random()) * moments[kind] / tries)
        length = 1 if kind == "signal" else draw.choice([1, 3, 10**9])
        mishap = replace(none, kind=kind, at=range(first, first + length))
        ended = run(mishap)
        if ended.code != 0:
            assert (ended.code, ended.err.splitlines()[-1][:7]) == (1, "error: "), mishap
            cli(*job)
        assert numbers(cli.output) == undisturbed, mishap
