"""The Python API, as docs/python.md describes it."""

import logging
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import hydra
import mlflow
import numpy as np
import pandas as pd
import pytest
import torch
from hydra.core.global_hydra import GlobalHydra
from jupyter_client.manager import KernelManager
from omegaconf import OmegaConf
from torch_geometric.data import Data

import hetero_bench as hb
from tests.running import PYTHONPATH, TINY, UNTRACKED

SHORT = "train.epochs=5", "mlflow.enabled=false"
NET = """
import hetero_bench as hb
import torch
from torch_geometric.nn import GCNConv

SCALE = 1.0

class Net(torch.nn.Module):
    def __init__(self, in_channels, out_channels):
        super().__init__()
        self.conv = GCNConv(in_channels, out_channels)

    def forward(self, x, edge_index):
        return SCALE * self.conv(x, edge_index)

def tune():
    data = hb.load("synthetic", "dataset.num_nodes=120", "split.count=2")
    rates = "+sweep.space.train.lr=[0.01,0.1]"
    result = hb.train(rates, "train.epochs=5", "sweep.workers=2", "mlflow.enabled=false", model=Net, data=data)
    print("finished", result.model, result.sweep.complete, result.sweep.study)
"""


@pytest.mark.slow
def test_it_is_the_commands_path(cli):
    by_command = cli(*TINY, "model=gcn")
    result = hb.train(*TINY, model="gcn")
    assert [row.model_dump() for row in result.replicates] == by_command.result["replicates"]
    assert result.config == by_command.result["config"]
    assert sorted(os.listdir(result.folder)) == sorted(os.listdir(by_command.folder))  # noqa: PTH208
    assert result.probabilities.shape == (2, 120, 4)
    assert [run.data.metrics["test_accuracy_mean"] for run in cli.runs()] == [result.test.mean] * 2
    table = hb.results("outputs")
    assert (table.folder.tolist(), table.test[1]) == ([by_command.folder, result.folder], result.test.mean)


def test_a_loaded_graph_trains_to_the_data_sets_numbers(cli, real_data):
    data = hb.load("texas")
    assert (data.x.shape, data.edge_index.shape, data.val_mask.shape) == ((183, 1703), (2, 325), (183, 10))
    settings = *SHORT, "model=gcn", "recipe=none", "graph.features=raw", "graph.neighbors=in"
    given, named = hb.train(*settings, data=data), hb.train(*settings, data="texas")
    assert given.replicates == named.replicates
    again = cli("--config-dir", given.folder, "--config-name", "rerun", "mlflow.enabled=false")
    assert again.result["test"]["mean"] == given.test.mean


def test_a_data_with_one_split_or_none(cli):
    nodes = torch.arange(60)
    data = Data(x=torch.rand(60, 3), y=nodes % 2, edge_index=torch.stack([nodes, nodes.roll(1)]))
    assert len(hb.train(*SHORT, data=data).replicates) == 10
    data.train_mask, data.val_mask, data.test_mask = nodes < 30, (nodes >= 30) & (nodes < 40), nodes >= 40
    assert [(size.train, size.val, size.test) for size in hb.train(*SHORT, data=data).split.sizes] == [(30, 10, 20)]


@pytest.mark.parametrize(
    ("overrides", "given", "words"),
    [
        (["train.lrr=1"], {}, "Did you mean train.lr?"),
        (["model=gcnn"], {}, "Did you mean model=gcn?"),
        (["-m"], {}, "write a loop"),
        (["model=gcn"], {"model": "mlp"}, "given twice"),
        ([], {"model": torch.nn.Linear(2, 2)}, "Pass the class itself"),
        ([], {"data": Data(x=torch.ones(3, 2))}, "no y and no edge_index"),
        ([], {"data": [1]}, "one PyG Data"),
        ([], {"data": Data(y=torch.ones(3), edge_index=torch.ones(400, 3))}, r"float32 of shape \(400, 3\)"),
        ([], {"data": {"nodes": 3}}, "is no table"),
        ([], {"data": {"lable": "class"}}, "Did you mean data.label?"),
        (["dataset.label=a"], {"data": {"label": "b"}}, "given twice"),
    ],
)
def test_a_mistake_raises_a_user_error(cli, overrides, given, words):
    with pytest.raises(hb.UserError, match=words):
        hb.train(*overrides, **given)
    assert not cli.folders()


def ring():
    random, nodes = np.random.default_rng(0), np.arange(60)
    arrays = {"x": random.random((60, 3)), "y": nodes % 2, "edge_index": np.stack([nodes, np.roll(nodes, 1)])}
    return arrays, Data(**{key: torch.tensor(array) for key, array in arrays.items()})


@pytest.mark.slow
def test_a_data_of_arrays_lists_or_words_is_the_same_graph(cli):
    arrays, tensors = ring()
    words = *SHORT, "model=gcn", "split.count=1"
    expected = hb.train(*words, data=tensors)
    names = np.array(["even", "odd"])[arrays["y"]]
    for change in (
        {},
        {"y": names},
        {"y": pd.Series(names, dtype="category"), "x": arrays["x"].tolist()},
        {"edge_index": tensors.edge_index.T},
    ):
        result = hb.train(*words, data=Data(**arrays | change))
        assert (result.dataset.fingerprint, result.replicates) == (expected.dataset.fingerprint, expected.replicates)
        assert result.config["dataset"]["directed"]
    with_gaps = Data(**arrays | {"y": [None, float("nan"), *names[2:].tolist()]})
    labels = hb.predict(hb.train(*words, data=with_gaps), with_gaps).label
    assert labels.tolist() == ["", "", *names[2:]]


class Noisy(torch.nn.Module):
    def __init__(self, in_channels, out_channels):
        super().__init__()
        self.layers = torch.nn.Sequential(torch.nn.Dropout(0.5), torch.nn.Linear(in_channels, out_channels))

    def forward(self, x):
        return self.layers(x)


def probabilities(model):
    """Of a training, and of its saved model."""
    result = hb.train(*SHORT, "split.count=2", "train.workers=1", model=model, data=ring()[1])
    return [result.probabilities.tolist(), hb.predict(result).probability_1.tolist()]


@contextmanager
def float64():
    torch.set_default_dtype(torch.float64)
    try:
        yield
        assert torch.get_default_dtype() == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)


@pytest.mark.slow
@pytest.mark.parametrize("model", ["gcn", Noisy])
def test_the_callers_torch_settings_change_nothing(cli, model):
    expected = probabilities(model)
    for setting in (torch.no_grad, torch.inference_mode, float64, lambda: torch.autocast("cpu")):
        with setting():
            assert probabilities(model) == expected


@pytest.mark.slow
def test_threads_get_the_same_results(cli):
    expected = probabilities(Noisy)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(probabilities, [Noisy] * 4)) == [expected] * 4


@pytest.mark.slow
def test_the_callers_state_stays_as_it_was(cli):
    def state():
        return (
            Path.cwd(),
            [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)],
            GlobalHydra.instance().hydra,
            OmegaConf.create({"mine": "${recipe:}"}).mine,
            (mlflow.get_tracking_uri(), mlflow.active_run()),
            {name: value for name, value in os.environ.items() if name.startswith(("MLFLOW", "HYDRA"))},
            list(logging.getLogger().handlers),
            (torch.get_num_threads(), torch.get_rng_state().tolist(), np.random.get_state()[1].tolist()),
        )

    from hetero_bench.config import resolvers

    OmegaConf.register_new_resolver("recipe", lambda: "the caller's", replace=True)
    try:
        with hydra.initialize_config_dir(str(cli.cwd), version_base="1.3"):
            before = state()
            for _ in range(2):
                hb.train(*TINY)
            assert state() == before
    finally:
        resolvers.register()


def test_importing_it_imports_nothing_heavy():
    code = "import sys, hetero_bench; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"torch", "numpy", "hydra", "mlflow", "pandas"} & set(modules)


@pytest.mark.slow
def test_a_script_needs_no_main_guard(cli):
    Path("script.py").write_text(NET + f"tune()\nprint(hb.train(*{UNTRACKED}, 'train.workers=2').state)")
    environment = os.environ | {"PYTHONPATH": PYTHONPATH}
    ran = subprocess.run([sys.executable, "script.py"], env=environment, capture_output=True, text=True, timeout=300)
    assert (ran.stdout.count("finished Net 2"), ran.stdout.splitlines()[-1]) == (1, "complete"), ran.stderr


@pytest.mark.slow
def test_a_notebook_tunes_its_own_class_with_a_bar_and_an_edit_starts_afresh(cli):
    manager = KernelManager(transport="ipc", ip="kernel")
    manager.start_kernel(env=os.environ | {"PYTHONPATH": PYTHONPATH})
    kernel = manager.client()

    def run(cell):
        shown = []
        reply = kernel.execute_interactive(cell, output_hook=lambda message: shown.append(message["content"]))
        assert reply["content"]["status"] == "ok", reply["content"].get("traceback")
        bars = [content["data"]["text/html"] for content in shown if "text/html" in content.get("data", {})]
        return "".join(content.get("text", "") for content in shown), bars

    try:
        kernel.start_channels()
        kernel.wait_for_ready(120)
        text, bars = run(NET + "tune()")
        assert "finished Net 2" in text
        assert '<progress value="1.000">' in bars[-1]
        assert "Resuming: 2 of 2" in run(NET + "tune()")[0]
        assert "the model's code changed" in run("SCALE = 2.0; tune()")[0]
    finally:
        kernel.stop_channels()
        manager.shutdown_kernel(now=True)
