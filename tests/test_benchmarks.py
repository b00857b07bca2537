"""The benchmark's comparison is fair only if the PyG loops compute what we do."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import torch

from benchmarks.arithmetic import epoch_operations
from benchmarks.peers import PygLoop
from hetero_bench.data import edges
from hetero_bench.training.loop import Trainer
from tests.toys import factory, small_graph, small_task


def weights_of(layer):
    """One of our layers' weights, under the names of PyG's layer."""
    kind = type(layer).__name__
    if kind == "Linear":
        return {"weight": layer.matrix.T, "bias": layer.bias[0]}
    if kind == "SAGEConv":
        return {f"lin_l.{k}": v for k, v in weights_of(layer.neighbors).items()} | {"lin_r.weight": layer.own.matrix.T}
    if kind == "GCNConv" and layer.aggregation == "mean":
        return {f"lin_l.{k}": v for k, v in weights_of(layer.linear).items()}
    weights = {"lin.weight": layer.linear.matrix.T, "bias": layer.linear.bias[0]}
    if kind == "GATConv":
        weights["att_dst"], weights["att_src"] = layer.attention.matrix.T[:, None, None]
    return weights


@pytest.mark.parametrize("kind", ["usual", "expert"])
@pytest.mark.parametrize("model", ["mlp", "gcn", "sage", "cagnn_gcn", "cagnn_gat"])
def test_the_peers_compute_the_same_function(model, kind):
    task = small_task(model)
    task.edge_index[0, ::7] = (task.edge_index[0, ::7] + 60) % 120  # so that direction matters
    task = replace(task, edge_index=edges.distinct(task.edge_index, 120))
    trainer, ours, loop = Trainer(task), task.model(90, 3).eval(), PygLoop(task, kind)
    peer = loop.model.eval()
    if model.startswith("cagnn"):
        pairs = [(peer.encoder, ours.encoder), (peer.decoder, ours.decoder), (peer.gate, ours.mixers[0].linear)]
        pairs += zip(peer.convs, ours.convs, strict=True)
    else:
        pairs = zip(peer.layers, ours.layers, strict=True)
    for theirs, layer in pairs:
        theirs.load_state_dict(weights_of(layer))
    torch.testing.assert_close(peer(loop.x, loop.graph), ours(trainer.whole.x, trainer.whole.graph))


def test_operations_are_counted():
    task = small_task(factory("gcn", layers=1), small_graph(sparse=False))
    dense, sparse = 2 * 120 * 16 * 3, 2 * task.edge_index.shape[1] * 3
    assert epoch_operations(task) == 3 * (dense + sparse)  # training, its gradient, and evaluation


@pytest.mark.slow
def test_the_engine_and_its_benchmark_need_no_hydra_mlflow_or_optuna():
    blocked = dict.fromkeys(["hydra", "omegaconf", "mlflow", "optuna", "platformdirs"])
    script = (
        f"import sys; sys.modules.update({blocked}); import benchmarks.epoch, tests.conftest, tests.training.test_cuda"
    )
    subprocess.run([sys.executable, "-c", script], check=True, cwd=Path(__file__).parents[1])


@pytest.mark.slow
def test_the_gpu_benchmark_gets_to_its_end_on_the_stand_in(stand_in, real_data, tmp_path):
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1]), "HETERO_BENCH_DATA": str(real_data)}
    command = [*stand_in, "-m", "benchmarks.gpu", "cagnn_gcn:texas", "--seconds=0.1"]
    subprocess.run(command, check=True, cwd=tmp_path, env=environment)
    row, mean = (tmp_path / "outputs/benchmarks/epoch_cuda0.md").read_text().splitlines()[2:4]
    assert "| 270 |" in row
    assert mean.startswith("| Geometric mean")
