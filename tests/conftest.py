"""What every test shares: no network, no user's settings, and one way to say that something is not installed."""

import os
import shlex
import sys
from pathlib import Path

import pytest
import torch

from tests.running import Cli


def pytest_addoption(parser):
    parser.addoption(
        "--require",
        default="",
        help="fail, and do not skip, without these: data,slurm,nodes,postgres,browser,latex,cuda,stand-in",
    )
    parser.addoption("--mishaps", type=int, default=2, help="how many moments tests/jobs/test_mishaps.py tries")


def pytest_configure():
    os.environ |= {"HETERO_BENCH_OFFLINE": "1", "MLFLOW_DISABLE_TELEMETRY": "true", "NO_PROXY": "127.0.0.1"}
    os.environ["OMP_WAIT_POLICY"] = "PASSIVE"  # a job's idle threads would spin on the cores that other tests need
    for name in ("MLFLOW_TRACKING_URI", "SLURM_JOB_ID", "HYDRA_FULL_ERROR"):
        os.environ.pop(name, None)
    torch.set_num_threads(1)  # xdist's processes already use the cores


def pytest_runtest_setup(item):
    if item.get_closest_marker("cuda") and not torch.cuda.is_available():
        lacking(item.config, "cuda", "needs a GPU")


def lacking(config, what, reason):
    (pytest.fail if what in config.getoption("require").split(",") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def real_data(pytestconfig):
    """The folder of the benchmark graphs."""
    if not os.environ.get("HETERO_BENCH_DATA"):
        lacking(pytestconfig, "data", "needs the real graphs: set HETERO_BENCH_DATA to a folder that `download` filled")
    return Path(os.environ["HETERO_BENCH_DATA"]).resolve()


@pytest.fixture(scope="session")
def stand_in(pytestconfig):
    """The words that start Python on a stand-in for the CUDA runtime: `[*stand_in, "-m", "hetero_bench", ...]`.

    It runs torch's CUDA host code and no kernel, so every value read back is zero: set `train.gpu_check=false`.
    """
    if not os.environ.get("HETERO_BENCH_STAND_IN"):
        lacking(pytestconfig, "stand-in", "needs HETERO_BENCH_STAND_IN, a command that runs a program on the stand-in")
    return [*shlex.split(os.environ["HETERO_BENCH_STAND_IN"]), sys.executable]


@pytest.fixture
def cli(tmp_path, monkeypatch, capfd):
    """Runs the command in an empty folder."""
    if data := os.environ.get("HETERO_BENCH_DATA"):
        monkeypatch.setenv("HETERO_BENCH_DATA", str(Path(data).resolve()))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())  # a command adds its folder
    runner = Cli(tmp_path, monkeypatch, capfd)
    yield runner
    runner.end_processes()
    for name, module in list(sys.modules.items()):  # as at the end of a command's process
        if str(getattr(module, "__dict__", {}).get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]
