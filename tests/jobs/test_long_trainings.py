"""Whatever kind of job is cut short in the middle of a stack, the same command goes on from there."""

import re
import signal

import numpy as np
import optuna
import pytest

from hetero_bench.base import processes
from hetero_bench.records import running_stacks
from hetero_bench.training.stack_training import StackTraining
from tests.running import UNTRACKED, read_result, wait_for
from tests.sweep.test_sweeps import storage_of


@pytest.fixture
def epochs(monkeypatch):
    """Counts the epochs in `run`, and gives a Ctrl-C during the one that is `last`. All work stays in this process."""
    monkeypatch.setattr(processes, "_is_worker", True)
    counter, epoch = {"run": 0, "last": None}, StackTraining.epoch

    def counted(training):
        counter["run"] += 1
        if counter["run"] == counter["last"]:
            signal.raise_signal(signal.SIGINT)
        epoch(training)

    monkeypatch.setattr(StackTraining, "epoch", counted)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background shell ignores it
    yield counter
    signal.signal(signal.SIGINT, before)


def cut_and_repeat(cli, epochs, job, last, then=()):
    """Nothing is trained twice, but for the first epoch of the stack that was cut."""
    undisturbed = cli(*job, "paths.output=other")
    needed = epochs["run"]
    epochs.update(run=0, last=last)
    cli(*job, "hydra.run.dir=job", code=130)
    assert list(cli.cwd.rglob("running_*.npz"))
    said = cli(*job, "hydra.run.dir=job", *then).err
    assert re.search(r"Going on with \d+ tr\w+ after epoch", said)
    assert epochs["run"] == needed + 1
    assert read_result(cli.cwd / "job")["replicates"] == read_result(undisturbed.folders[0])["replicates"]
    assert not list(cli.cwd.rglob("running_*"))
    return undisturbed


@pytest.mark.slow
def test_a_plain_job_even_where_the_next_machine_would_stack_otherwise(cli, epochs):
    cut_and_repeat(cli, epochs, (*UNTRACKED, "train.epochs=9"), last=4, then=["train.stack=1"])
    assert not (cli.cwd / "job/stacks").exists()


@pytest.mark.slow
def test_auto(cli, epochs):
    members = "model.members.logreg=null", "model.members.trees=null", "model.members.mlp=null"
    cut_and_repeat(cli, epochs, (*UNTRACKED, "model=auto", "budget=smoke", *members), last=5)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("keys", "last"),
    [
        ([], 4),  # in a stack of two points
        (["train.stack=1", "sweep.pruner=median", "sweep.prune_every=2", "sweep.select=shared"], 29),  # in a last split
    ],
)
def test_a_sweep(cli, epochs, keys, last):
    job = *UNTRACKED, "model=gcn", "train.epochs=8", "+sweep.space.train.lr=[0.1,0.01]", "sweep.workers=1", *keys
    undisturbed = cut_and_repeat(cli, epochs, job, last)
    assert completed(read_result(cli.cwd / "job")) == completed(undisturbed.result)
    assert not list(cli.output.glob("studies/*/*/unfinished/*"))


def completed(result):
    """With the scores on the way, by which later trials are pruned."""
    trials = optuna.load_study(study_name=None, storage=storage_of(result)).trials
    return [(trial.params, trial.value, trial.intermediate_values) for trial in trials if trial.value is not None]


@pytest.mark.slow
def test_slurms_signal_has_the_workers_save_before_it_ends_the_job(cli):
    (cli.cwd / "slow_net.py").write_text(
        "import os, time, torch\nclass Net(torch.nn.Linear):\n"
        "    def __init__(self, in_channels, out_channels):\n"
        "        super().__init__(in_channels, out_channels); self.calls = 0\n"
        "    def forward(self, x):\n"
        "        self.calls += 1\n"
        "        if self.calls == 9: open(f'{os.getpid()}.begun', 'w').close()\n"
        "        time.sleep(0.01)\n"
        "        return super().forward(x)\n"
    )
    job = *UNTRACKED, "model=custom", "model._target_=slow_net.Net", "train.epochs=9999", "train.workers=2"
    process = cli.start(*job)
    wait_for(lambda: len(list(cli.cwd.glob("*.begun"))) == 2, process)
    process.send_signal(signal.SIGUSR2)
    cli.finish(process, code=1)
    (shelf,) = cli.output.rglob("stacks")
    assert [epochs >= 4 for epochs in running_stacks.saved_stacks(shelf).values()] == [True, True]


@pytest.mark.slow
@pytest.mark.parametrize("sweep", [(), ("+sweep.space.train.lr=[0.1,0.01]", "sweep.workers=1")])
def test_a_class_that_is_now_run_as_written_takes_nothing_from_its_accelerated_trainings(cli, epochs, sweep):
    model = "model=custom", "model._target_=torch_geometric.nn.GCN"
    job = *UNTRACKED, *model, "train.epochs=30", "train.workers=1", *sweep

    def curves(folder):
        return np.load(folder / "curves.npz")["train_loss"].tolist()

    as_written = curves(cli(*job, "train.kernels=false", "paths.output=other").folder)
    assert curves(cli(*job, "paths.output=other").folder) != as_written
    epochs.update(run=0, last=45)  # in the second training
    cli(*job, "hydra.run.dir=job", code=130)
    cli(*job, "hydra.run.dir=job", "train.kernels=false")
    assert curves(cli.cwd / "job") == as_written
