"""A saved model gives its run's answers, or says why it cannot."""

import json
import os
import socket
import subprocess
import sys

import numpy as np
import pandas as pd
import psutil
import pytest
import requests

import hetero_bench as hb
from hetero_bench.training.hardware import machine
from tests.jobs import shop
from tests.jobs.test_auto import SMOKE
from tests.jobs.test_nothing_lost import interrupt_after
from tests.jobs.test_predict import FRAUD, train
from tests.running import PYTHONPATH, read_result, wait_for

NET = """
import numpy as np, torch
class Net(torch.nn.Module):
    def __init__(self, in_channels, out_channels):
        super().__init__()
        self.out = torch.nn.Linear(8, out_channels)
        {constructor}
    def forward(self, x):
        return self.out({hidden})
"""
CUSTOM = "model=custom", "model._target_=my_net.Net"


@pytest.fixture
def write_net(cli):
    def write(constructor="self.R = torch.randn(in_channels, 8)", hidden="x @ self.R"):
        (cli.cwd / "my_net.py").write_text(NET.format(constructor=constructor, hidden=hidden))

    yield write
    sys.modules.pop("my_net", None)


def edit_json(path, change):
    values = json.loads(path.read_text())
    change(values)
    path.write_text(json.dumps(values))


def drop_an_array(path):
    with np.load(path) as file:
        arrays = dict(file)
    del arrays[next(name for name in arrays if "/" in name)]
    np.savez(path, **arrays)


@pytest.mark.parametrize(
    "constructor",
    ["self.R = torch.randn(in_channels, 8)", "self.register_buffer('R', torch.randn(in_channels, 8), False)"],
)
def test_random_tensors_that_are_no_weights_come_back(cli, write_net, constructor):
    write_net(constructor)
    run = train(cli, *CUSTOM, "seed=7")
    np.testing.assert_allclose(hb.predict(run)[FRAUD], pd.read_csv(run / "predictions.csv")[FRAUD], atol=1e-5)


@pytest.mark.parametrize("model", [CUSTOM, ("model=sage",)])
def test_a_model_that_trained_in_bf16_predicts_in_it_on_any_processor(cli, write_net, monkeypatch, model):
    write_net()
    monkeypatch.setattr(machine, "processor_words", lambda: frozenset(["avx512_bf16"]))
    run = train(cli, *model, "train.precision=bf16")
    monkeypatch.setattr(machine, "processor_words", frozenset)
    np.testing.assert_allclose(hb.predict(run)[FRAUD], pd.read_csv(run / "predictions.csv")[FRAUD], atol=1e-5)


@pytest.mark.parametrize(
    "net",
    [
        {"constructor": "self.R = torch.tensor(np.random.default_rng().normal(size=(in_channels, 8))).float()"},
        {"hidden": "torch.nn.functional.dropout(x @ self.R)"},
    ],
)
def test_a_model_that_cannot_repeat_its_answers_is_found_out_when_it_is_saved(cli, write_net, net):
    write_net(**net)
    shop.write(cli.cwd)
    command = *shop.QUICK, *CUSTOM, "train.epochs=5", "hydra.run.dir=run"
    job = cli(*command)
    assert "The model is not saved. From its saved weights, it gives other answers" in job.err
    assert (job.result["state"], (job.folder / "model").exists()) == ("complete", False)
    assert "gives other answers" in cli.error("predict", "predict.run=run")
    assert "Keeping the finished result" in cli(*command).err
    assert "not the model that train.save=true asks for" in cli(*command, "train.save=true", "seed=1", code=1).err


@pytest.mark.parametrize(
    "change",
    [
        lambda saved: saved["preparation"]["classes"].pop(),
        lambda saved: saved["preparation"]["rules"].pop(),
        lambda saved: saved["preparation"]["rules"][0].update(mean=0.0),
        lambda saved: saved["replicates"].pop(),
        lambda saved: saved.pop("checksums"),
    ],
)
def test_an_edited_description_is_named_as_damaged(cli, change):
    run = train(cli, "model=logreg")
    edit_json(run / "model/model.json", lambda saved: None)  # its layout may change
    hb.predict(run)
    edit_json(run / "model/model.json", change)
    assert "model.json is damaged" in cli.error("predict", f"predict.run={run}")


def test_weights_that_lack_a_tensor_are_named_as_damaged(cli):
    run = train(cli, "model=mlp")
    drop_an_array(run / "model/weights_model.npz")
    assert "weights_model.npz is damaged" in cli.error("predict", f"predict.run={run}")


def test_one_long_id_takes_only_its_own_room(cli):
    nodes, edges = (table.replace("c7", "c" * 2000) for table in shop.tables())
    nodes.to_csv("nodes.csv", index=False)
    edges.to_csv("edges.csv", index=False)
    run = cli(*shop.QUICK, "model=logreg").folder
    assert (run / "model/graph.npz").stat().st_size < 50_000
    assert hb.predict(run).id[7] == "c" * 2000


@pytest.mark.slow
@pytest.mark.parametrize("name", ["predictions.npz", "model/weights_model.npz"])
def test_a_damaged_member_is_trained_again(cli, monkeypatch, name):
    shop.write(cli.cwd)
    command = *shop.QUICK, *SMOKE, "model.members.gcn=null", "model.members.trees=null"
    with monkeypatch.context() as patch:
        interrupt_after(patch, stacks=3)
        cli(*command, "hydra.run.dir=run", code=130)
    (cli.cwd / "run/members/logreg" / name).write_bytes(b"PK")
    assert "are damaged, so it is trained again" in cli(*command, "hydra.run.dir=run").err
    cli(*command, "hydra.run.dir=undisturbed")
    for key in ("members", "replicates"):
        assert read_result(cli.cwd / "run")[key] == read_result(cli.cwd / "undisturbed")[key]


def test_a_member_that_misses_a_file_is_left_out(cli, write_net):
    write_net(hidden="x @ torch.load('nowhere.pt') if self.training else x @ self.R")
    shop.write(cli.cwd)
    mine = "+model.members.mine={use:custom,model:{_target_:my_net.Net}}"
    said = cli(*shop.QUICK, *SMOKE, mine, "model.members.gcn=null", "model.members.trees=null").err
    assert "The member mine is left out" in said
    assert "FileNotFoundError" in said


@pytest.mark.slow
def test_mlflow_serves_a_model_on_json_tables(cli):
    run = train(cli, "model=sage")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    words = f"-m mlflow models serve -m {run}/model --host 127.0.0.1 --port {port} --env-manager local".split()
    path = f"{sys.prefix}/bin:{os.environ['PATH']}"
    server = subprocess.Popen([sys.executable, *words], env=os.environ | {"PYTHONPATH": PYTHONPATH, "PATH": path})

    def is_up():
        assert server.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    try:
        wait_for(is_up, pause=0.2)
        nodes, edges = shop.tables()
        for form in ("records", "list"):
            tables = {"nodes": nodes.to_dict(form), "edges": edges.to_dict(form)}
            answer = requests.post(f"http://127.0.0.1:{port}/invocations", json={"inputs": tables}, timeout=120)
            assert answer.ok, answer.text
            found = pd.DataFrame(answer.json()["predictions"])
            pd.testing.assert_frame_equal(found, pd.read_csv(run / "predictions.csv"), atol=1e-5)
        paths = {"nodes": "nodes.csv", "edges": "edges.csv"}
        answer = requests.post(f"http://127.0.0.1:{port}/invocations", json={"inputs": paths}, timeout=120)
        assert "opens no files" in answer.text
    finally:
        for process in (*psutil.Process(server.pid).children(recursive=True), server):
            process.kill()
        server.wait()
