"""The user's own models, starting with the examples in the docs."""

import shlex
import sys

import numpy as np
import pytest
import torch

from hetero_bench.base.errors import UserError
from hetero_bench.data.edges import Edges
from hetero_bench.experiment.source_code import Source
from hetero_bench.models.custom import Custom
from hetero_bench.nn import Adjacency
from hetero_bench.training.loop import Trainer
from hetero_bench.training.plan import make_plan
from tests.config.test_recipes import configure
from tests.models.test_cagnn import equations
from tests.running import TINY, UNTRACKED
from tests.toys import (
    EDGES,
    FEATURES,
    NODES,
    assert_same_function,
    factory,
    small_graph,
    small_task,
    toy_inputs,
    toy_model,
    weighted,
)

COMMANDS = {
    "model=custom model._target_=torch_geometric.nn.models.GraphSAGE": "torch_geometric.nn.models.GraphSAGE",
    "model=custom model._target_=torch_geometric.nn.models.LINKX": "torch_geometric.nn.models.LINKX",
    "model=custom model._target_=my_net.MyNet +model.heads=1 +sweep.space.model.heads=[1,2]": "my_net.MyNet",
    "model.conv=torch_geometric.nn.ChebConv +model.conv_args.K=2": "cagnn_gcn-conv_torch_geometric.nn.ChebConv-K_2",
}
MY_NET = """
from torch import nn
from torch_geometric.nn import GATv2Conv

class MyNet(nn.Module):
    def __init__(self, in_channels, out_channels, hidden_channels, dropout, heads=1):
        super().__init__()
        self.conv = GATv2Conv(in_channels, hidden_channels, heads, concat=False)
        self.out = nn.Sequential(nn.ELU(), nn.Dropout(dropout), nn.Linear(hidden_channels, out_channels))
    def forward(self, h, adjacency):
        return self.out(self.conv(h, adjacency))
"""
NETS = """
import torch
from torch import nn

class Net(nn.Module):
    def __init__(self, in_channels, out_channels):
        super().__init__()
        self.linear, self.unused = nn.LazyLinear(out_channels), nn.Linear(1, 1)
    def forward(self, x, edge_index):
        return self.linear(nn.functional.dropout(x, 0.5, self.training))

class Renamed(nn.Module):
    def __init__(self, nfeat, nclass): ...

class Needy(Net):
    def __init__(self, in_channels, out_channels, heads): ...

class Pooled(Net):
    def forward(self, x, edge_index):
        return self.linear(x).mean(0)

class Pair(Net):
    def forward(self, x, edge_index):
        return self.linear(x), x

class Asks(Net):
    def forward(self, x, edge_index, val_mask): ...

class Peeks(Net):
    @staticmethod
    def precompute(x, val_mask): ...

class Forgetful(Net):
    @staticmethod
    def precompute(x): ...

class Detached(Net):
    def forward(self, x, edge_index):
        return self.linear(x).detach()
"""


@pytest.fixture(autouse=True)
def own_files(cli, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    (cli.cwd / "my_net.py").write_text(MY_NET)
    (cli.cwd / "nets.py").write_text(NETS)
    (cli.cwd / "broken.py").write_text("def (")
    yield
    for name in ("my_net", "nets", "outer", "inner"):
        sys.modules.pop(name, None)


@pytest.mark.slow
@pytest.mark.parametrize(("command", "label"), COMMANDS.items())
def test_a_class_in_pygs_convention_trains_and_runs_again(cli, command, label):
    job = cli(*shlex.split(command), *TINY)
    assert (job.result["state"], job.result["environment"]["stack"]) == ("complete", 1)
    assert "GraphSAGE" not in command or "SAGEConv" in job.result["environment"]["acceleration"]["faster"]
    assert {run.data.params["model"] for run in cli.runs()} == {label}
    again = cli("--config-dir", job.folder, "--config-name", "rerun", "mlflow.enabled=false")
    assert again.result["replicates"] == job.result["replicates"]


def test_the_shared_keys_reach_the_class_under_pygs_names(cli):
    keys = "model.hidden=7", "model.layers=4", "model.dropout=0.25", "+model.heads=7"
    net = configure("model=custom", "model._target_=torch_geometric.nn.GAT", *keys).model.factory()(5, 3).foreign.module
    assert (net.hidden_channels, net.num_layers, net.dropout.p, net.convs[0].heads) == (7, 4, 0.25, 7)


def test_lazy_and_unused_parameters_and_torchs_own_dropout_repeat_in_any_process(cli):
    command = "model=custom", "model._target_=nets.Net", *UNTRACKED
    alone, shared = (np.load(cli(*command, f"train.workers={n}").folder / "curves.npz")["train_loss"] for n in (1, 2))
    np.testing.assert_array_equal(alone, shared)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "needs a class"),
        ("model._target_=nowhere.Net", "No module named 'nowhere'"),
        ("model._target_=nets.Nett", "no attribute 'Nett'"),
        ("model._target_=broken.Net", "SyntaxError"),
        ("model._target_=os.getcwd", "not a subclass of torch.nn.Module"),
        ("model._target_=my_net.MyNet +model.head=2", "Did you mean +model.heads?"),
        ("model._target_=nets.Net model.hidden=8", "would change nothing"),
        ("model._target_=nets.Net +sweep.space.model.dropout=[0.1,0.2]", "would change nothing"),
        ("model._target_=nets.Pooled", "returned shape (4,), where one row per node is needed: shape (500, 4)"),
        ("model._target_=nets.Pair", "gave shape (500, 16) where one number is needed"),
        ("model._target_=nets.Peeks", "asks for 'val_mask'"),
        ("model._target_=nets.Forgetful", "must return a dict"),
        ("model._target_=nets.Detached", "does not require grad"),
    ],
)
def test_a_mistake_in_a_users_model_is_explained(cli, arguments, message):
    assert message in cli.error("model=custom", *arguments.split())


@pytest.mark.parametrize(
    ("name", "line"), [("Renamed", "nfeat: $in_channels"), ("Needy", "heads: ???"), ("Asks", "val_mask: ???")]
)
def test_a_signature_that_does_not_fit_gets_an_adapter_to_start_from(cli, name, line):
    assert f"\n    {line}\n" in cli("model=custom", f"model._target_=nets.{name}", code=1).err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("model.conv=gcnn", "Did you mean model.conv=gcn?"),
        ("+model.conv_args.K=2", "takes no conv_args"),
        ("model.conv=torch_geometric.nn.ChebConv", "'K'). Give its arguments as +model.conv_args.<name>"),
        ("model.conv=torch_geometric.nn.GATConv +model.conv_args.heads=2", "returned shape (500, 128)"),
    ],
)
def test_a_mistake_in_a_users_convolution_is_explained(cli, arguments, message):
    assert message in cli.error("model=cagnn_gcn", *arguments.split())


def test_cagnn_over_a_pyg_convolution_follows_the_same_equations():
    model = toy_model("cagnn_gcn", hidden=8, conv="torch_geometric.nn.ChebConv", conv_args={"K": 2})
    x, inputs = toy_inputs(sparse=True)
    expected, _ = equations(model, x, lambda conv, h: conv.module(h, torch.from_numpy(EDGES)))
    assert_same_function(model, model(*inputs), expected)


@pytest.mark.parametrize(
    ("conv", "arguments"),
    [("GINConv", {}), ("EdgeConv", {}), ("TransformerConv", {}), ("APPNP", {"K": 2, "alpha": 0.1}), ("AGNNConv", {})],
)
def test_cagnn_takes_convolutions_of_other_signatures(conv, arguments):
    task = small_task(factory("cagnn_gcn", conv=f"torch_geometric.nn.{conv}", conv_args=arguments), epochs=30)
    (outcome,) = Trainer(task).train(make_plan(task).cut(task.replicates)[0])
    assert outcome.curves["train_loss"][-1] < 0.8 * outcome.curves["train_loss"][0]


def test_the_source_hash_follows_the_users_imports(cli):
    sys.path.append(str(cli.cwd))
    (cli.cwd / "outer.py").write_text("from inner import WIDTH\nclass Net: ...")
    (cli.cwd / "inner.py").write_text("WIDTH = 1")
    classes = [__import__("outer").Net]
    before = Source.of(classes).digest
    (cli.cwd / "nets.py").write_text("unrelated = True")
    assert Source.of(classes).digest == before
    (cli.cwd / "inner.py").write_text("WIDTH = 2")
    assert Source.of(classes).digest != before


class Weighing(torch.nn.Module):
    def __init__(self, in_channels, out_channels):
        super().__init__()
        self.linear = torch.nn.Linear(in_channels, out_channels)

    def forward(self, x, edge_index, edge_weight, edge_attr=None):
        self.got = edge_weight, edge_attr
        return self.linear(x)


class WeighingData(Weighing):
    def forward(self, data):
        return super().forward(data.x, data.edge_index, data.edge_weight, data.edge_attr)


class WeighingAhead(Weighing):
    @staticmethod
    def precompute(edge_weight, edge_attr=None):
        return {"values": (edge_weight, edge_attr)}

    def forward(self, x, edge_index, values):
        return super().forward(x, edge_index, *values)


class NeedingAttributes(Weighing):
    def forward(self, x, edge_index, edge_attr): ...


def edge_values_given(cls, *graphs):
    usual = {"hidden": 64, "layers": 2, "dropout": 0.5}
    model, x = Custom(FEATURES, 3, cls=cls, usual=usual, **usual), toy_inputs()[0].float()
    for edges in graphs:
        model(x, Adjacency(edges, NODES))
    return [None if values is None else values.tolist() for values in model.foreign.module.got]


@pytest.mark.parametrize("cls", [Weighing, WeighingData, WeighingAhead])
def test_a_class_gets_the_present_graphs_weights_and_attributes_if_it_asks(cls):
    weights, attributes = np.arange(1.0, 11), np.arange(20.0).reshape(10, 2)
    graphs = Edges(EDGES, 2 * weights, attributes), Edges(EDGES, weights, attributes)
    assert edge_values_given(cls, *graphs) == [weights.tolist(), attributes.tolist()]
    assert edge_values_given(cls, EDGES) == [None if cls is WeighingData else [1] * 10, None]


def test_attributes_cannot_be_made_up():
    with pytest.raises(UserError, match="this graph's edges have no attributes"):
        edge_values_given(NeedingAttributes, EDGES)


def test_a_pyg_layer_that_is_given_no_weights_stays_unweighted():
    model = factory("cagnn_gcn", conv="torch_geometric.nn.GCNConv")
    tasks = small_task(model, epochs=2), small_task(model, weighted(small_graph()), epochs=2)
    np.testing.assert_array_equal(*(Trainer(task).train((task.replicates[0],))[0].logits for task in tasks))
