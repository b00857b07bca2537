"""Each mistake gets one line that names the cause and the remedy, before any work starts."""

import errno
import os
import sys

import pytest
import torch

from tests.running import UNTRACKED

MISTAKES = {
    "model=gcnn": "Did you mean model=gcn?",
    "dataset=Texas": "Did you mean dataset=texas?",
    "train.lrr=1": "Did you mean train.lr?",
    "+train.lrr=1": "Did you mean train.lr?",
    "+model.hiden=8": "Did you mean model.hidden?",
    "+dataset.nodes=8": "Did you mean dataset.num_nodes?",
    "+sead=1": "Did you mean seed?",
    "train.lr=abc": "train.lr=abc is not valid. It must be a number above 0.",
    "train.lr=nan": "a number above 0",
    "train.epochs=2.5": "a whole number",
    "train.epochs=true": "a whole number",
    "model.dropout=1.5": "from 0 to below 1",
    "model.mixer=sum": "one of gate, add, concat, global",
    "model.input_dropout=0.5": "true or false",
    "graph.neighbors=up": "one of in, out, both",
    "graph.features=row_normalized": "Use graph.features=standardized or raw",
    "split.indices=[10]": "Use indices from 0 to 9",
    "split.indices=[-1]": "at least 0",
    "split.indices=0,1": "write a list as [a,b]",
    "split=geom_gcn": "no Geom-GCN splits",
    "train.device=gpu": "Use auto, cpu, cuda or cuda:N",
    "train=3": "is a section",
    "metric": "Did you mean metrics?",
    "dataset = texas": "not a command",
    "train.lr=(": "Cannot parse",
    "-m train.lr=0.1,abc": "train.lr=abc is not valid",
    "dataset=texas paths.data=nowhere": "hetero-bench download",
    "dataset.num_nodes=10000000000": "GB are free. Lower model.hidden",
    "metrics dataset.num_nodes=10000000000": "Lower dataset.num_nodes",
    "model.hidden=1000000": "Lower model.hidden",
    "model.hidden=10000000000000": "model.hidden=10000000000000 is not valid",
    "model.layers=100000": "from 1 to 1,000",
    "split.count=10000000": "from 1 to 10,000",
    "cluster=slurm cluster.cpus=0": "cluster.cpus=0 is not valid",
    "cluster=slurm cluster.gpus=0 cluster.gpu_type=a100": "no effect with cluster.gpus=0",
    "sweep=cagn": "Did you mean sweep=cagnn?",
    "sweep.trials=5": "need a sweep",
    "sweep=cagnn sweep.jobs=2": "Add cluster=slurm",
    "cluster.gpus=2": "Add cluster=slurm",
    "sweep=cagnn sweep.space.model.hidden=[8]": "+sweep.space.model.hidden",
    "+sweep.space.train.lrr=[1]": "Did you mean sweep.space.train.lr?",
    "+sweep.space.model.dropout=[0,1.5]": "In sweep.space: model.dropout=1.5",
    "+sweep.space.train.lr=log(1e-4,1)": "use sweep=tpe",
    "sweep=tpe sweep.space.train.lr=log(0,1)": "above 0 for log",
    "sweep=tpe sweep.space.model.hidden=uniform(8,64)": "a whole number",
    "sync": "Train a model first",
}


@pytest.mark.parametrize("arguments", MISTAKES)
def test_mistake(cli, arguments):
    assert MISTAKES[arguments] in cli.error(*arguments.split())
    assert not [path for path in cli.cwd.rglob("*") if path.is_file()]


def test_cuda_without_a_gpu(cli, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert "use train.device=cpu" in cli.error("train.device=cuda")


def test_a_corrupt_data_file(cli):
    path = cli.cwd / "data/heterophilous-graphs/data/minesweeper.npz"
    path.parent.mkdir(parents=True)
    path.write_text("<html>")
    assert f"{path} is corrupt" in cli.error("dataset=minesweeper", "paths.data=data")


@pytest.mark.parametrize("flags", [[], ["-m"]])
def test_an_output_folder_that_cannot_be_written(cli, flags):
    (cli.cwd / "file").write_text("mine")
    assert "set paths.output to a writable folder" in cli.error("paths.output=file/runs", *flags)
    assert (cli.cwd / "file").read_text() == "mine"


@pytest.mark.parametrize(
    ("number", "remedy"), [(errno.ENOSPC, "Free some space"), (errno.EMFILE, "ulimit -n"), (errno.EIO, "run again")]
)
def test_a_system_error_in_a_sweep_is_named_once(cli, monkeypatch, number, remedy):
    def fails_from_now_on(*_):
        monkeypatch.setattr(os, "fsync", fails_from_now_on)
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr("hetero_bench.fits.sweep.ledger.Ledger.record", fails_from_now_on)
    lines = cli(*UNTRACKED, "+sweep.space.train.lr=[0.1,0.2]", code=1).err.splitlines()
    (message,) = (line for line in lines if os.strerror(number) in line)
    assert message == lines[-1]
    assert remedy in message
    assert "writable" not in message


@pytest.mark.slow
@pytest.mark.skipif(sys.version_info >= (3, 13), reason="Python 3.13 finds a shorter folder itself")
def test_a_temporary_folder_too_long_for_a_socket(cli):
    folder = cli.cwd / ("t" * 80)
    folder.mkdir()
    log = cli.finish(cli.start(*UNTRACKED, "train.workers=2", TMPDIR=str(folder)), code=1)
    assert "Set TMPDIR" in log
    assert "Traceback" not in log


def test_a_sweep_in_a_config_file_is_checked_before_its_first_job(cli):
    (cli.cwd / "mine.yaml").write_text("defaults: [config, _self_]\nhydra: {sweeper: {params: {train.lr: '0.1,abc'}}}")
    assert "train.lr=abc is not valid" in cli.error("-m", "-cd", ".", "-cn", "mine", *UNTRACKED)


def test_a_users_config_that_hydra_would_ignore(cli):
    (cli.cwd / "mine/model").mkdir(parents=True)
    (cli.cwd / "mine/model/gcn.yaml").write_text("hidden: 8")
    assert "Rename it" in cli.error("--config-dir", "mine", "model=gcn")
