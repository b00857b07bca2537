"""Whole commands on the stand-in for the CUDA runtime. It computes nothing, so only what happens where is judged."""

import re
from collections import Counter

import pytest

from tests.running import UNTRACKED, read_result

UNCHECKED = *UNTRACKED, "train.gpu_check=false"


@pytest.fixture
def on_gpus(cli, stand_in):
    def run(*words, code=0, **mock):
        process = cli.start(*words, python=stand_in, MOCK_TRUE="1", MOCK_TALLY=str(cli.cwd / "tally"), **mock)
        return cli.finish(process, code), process.pid

    return run


def replays(cli):
    return Counter((cli.cwd / "tally").read_text())


@pytest.mark.slow
def test_a_grid_is_one_stack_and_its_parent_touches_no_gpu(cli, on_gpus):
    log, parent = on_gpus(*UNCHECKED, "sweep=cagnn", "split.count=10", MOCK_LOG_CTX="1")
    (folder,) = cli.folders()
    result = read_result(folder)
    assert (result["sweep"]["complete"], result["environment"]["device"]) == (27, "cuda:0")
    assert (result["environment"]["gpu_check"], result["environment"]["tf32"]) == ("off", False)
    assert replays(cli) == {"0": 2 + 2}  # of five epochs, three are eager: for the grid, and for its winner
    contexts = re.findall(r"pid (\d+)", log)
    assert contexts
    assert str(parent) not in contexts


@pytest.mark.slow
def test_tpe_asks_for_a_batch(cli, on_gpus):
    on_gpus(*UNCHECKED, "sweep=tpe", "sweep.trials=20", "model.hidden=16")
    assert replays(cli) == {"0": 2 * 2 + 2}


@pytest.mark.slow
@pytest.mark.parametrize("pruner", ["halving", "median"])
def test_a_search_for_each_split_takes_no_more_stacks_than_one_for_all(cli, on_gpus, pruner):
    words = *UNCHECKED, "sweep=cagnn", f"sweep.pruner={pruner}", "split.count=4", "train.epochs=20"
    on_gpus(*words, "sweep.select=shared")
    shared = replays(cli)
    on_gpus(*words)
    assert replays(cli) == shared + shared


@pytest.mark.slow
def test_a_plain_run_uses_every_gpu(cli, on_gpus):
    on_gpus(*UNCHECKED, MOCK_GPUS="2")
    assert replays(cli) == {"0": 2, "1": 2}


@pytest.mark.slow
def test_a_broken_gpu_costs_no_trial(cli, on_gpus):
    broken = {"MOCK_GPUS": "2", "MOCK_FAULT_GPU": "1", "MOCK_FAULT_AT": "2", "MOCK_REPLAY_S": "0.1"}
    log, _ = on_gpus(*UNCHECKED, "sweep=cagnn", **broken)
    (folder,) = cli.folders()
    assert "A worker on cuda:1 failed" in log
    assert (read_result(folder)["sweep"]["complete"], read_result(folder)["state"]) == (27, "complete")


@pytest.mark.slow
def test_wrong_values_never_become_a_result(cli, on_gpus):
    log, _ = on_gpus(*UNTRACKED, code=1)
    (folder,) = cli.folders()
    assert "failed its self-check" in log.splitlines()[-1]
    assert (read_result(folder)["state"], read_result(folder)["test"]["mean"]) == ("interrupted", None)


@pytest.mark.slow
def test_a_job_that_was_given_a_gpu_names_an_old_driver_and_stops(cli, on_gpus):
    log, _ = on_gpus(*UNCHECKED, code=1, MOCK_OLD_DRIVER="1", SLURM_JOB_GPUS="0")
    assert "driver supports only CUDA 12.4" in log
    assert not cli.folders()
