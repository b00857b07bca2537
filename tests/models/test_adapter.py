"""Classes with the habits of published code, run through `model.adapter`."""

import random
import shutil
import sys
from functools import partial

import numpy as np
import pytest
import torch
import yaml
from torch import nn

import hetero_bench as hb
from hetero_bench.base import frozen
from hetero_bench.base.adapter import Adapter
from hetero_bench.base.errors import UserError
from hetero_bench.cli.commands import train
from hetero_bench.data.edges import Edges
from hetero_bench.models.custom import Custom
from hetero_bench.nn import Adjacency
from hetero_bench.training.building import build_model
from hetero_bench.training.inspection import check_model
from hetero_bench.training.loop import Trainer
from hetero_bench.training.stack import build_stack
from tests.running import UNTRACKED, read_result
from tests.toys import small_task

USUAL = {"hidden": 64, "layers": 2, "dropout": 0.5}
HERE = *UNTRACKED, "train.workers=1"
RATES = "+sweep.space.train.lr=[0.01,0.1]", "sweep.workers=1"
MODELS = """
import importlib, json, os, sys
from torch import nn
sys.path.append(os.path.join(os.path.dirname(__file__), "lib"))
import widths

class Net(nn.Module):
    def __init__(self, nfeat, nclass, args):
        super().__init__()
        width = widths.WIDTH * args.K
        self.layers = nn.Sequential(nn.Linear(nfeat, width), nn.Linear(width, nclass))
        self.act = importlib.import_module("parts.act").act

    def forward(self, features, adj):
        from utils import scale
        return {"h": features, "out": scale() * self.act(adj @ self.layers(features))}
"""
UTILS = """
import json, pathlib
def scale():
    return json.loads((pathlib.Path(__file__).parent / "conf" / "scale.json").read_text())
"""
YAML = """
defaults: [custom, _self_]
name: {0}
_target_: models.Net
K: 1
adapter:
  folder: theirs/{0}
  init: {{nfeat: $in_channels, nclass: $out_channels, args: {{K: $K}}}}
  forward: {{features: $x, adj: $sparse_adjacency}}
  normalize: mean
  logits: out
"""
PLAIN = """
from torch import nn
class Net(nn.Module):
    def __init__(self, in_channels, out_channels, hidden_channels=8, dropout=0.0):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(in_channels, hidden_channels), nn.Linear(hidden_channels, out_channels))
    def forward(self, x):
        return self.layers(x)
"""


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def size(width):
    return 17 * width + 4 * (width + 1)


@pytest.fixture
def theirs(cli):
    """Two repositories whose modules have the same names."""
    for name, width in {"a": 2, "b": 3}.items():
        files = {"models.py": MODELS, "utils.py": UTILS, "lib/widths.py": f"WIDTH = {width}", "conf/scale.json": "1"}
        write(cli.cwd / "theirs" / name, files | {"parts/act.py": "act = lambda h: h"})
        write(cli.cwd, {f"mine/model/{name}.yaml": YAML.format(name)})
    return partial(cli, "--config-dir=mine")


@pytest.mark.parametrize("workers", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_two_repositories_with_the_same_module_names_each_train_their_own_class(theirs, workers):
    folders = theirs("-m", "model=a,b", *UNTRACKED, f"train.workers={workers}").folders
    assert [read_result(folder)["parameters"] for folder in folders] == [size(2), size(3)]
    assert not {"models", "widths", "parts"} & sys.modules.keys()
    assert not [entry for entry in sys.path if entry.endswith("theirs/a/lib")]


def test_the_list_shows_a_model_without_a_description_by_its_class(theirs):
    assert "(yours) models.Net" in theirs("list").out


def test_members_of_auto_from_two_repositories_are_kept_apart_and_saved(theirs, cli):
    def member(name):
        keys = yaml.safe_load(YAML.format(name))
        return {"use": "custom", "model": {key: keys[key] for key in ("_target_", "K", "adapter")}}

    members = dict.fromkeys(hb.config.builtin.read("model/auto")["members"]) | {"a": member("a"), "b": member("b")}
    write(cli.cwd, {"mine/model/both.yaml": yaml.safe_dump({"defaults": ["auto", "_self_"], "members": members})})
    folder = theirs("model=both", *HERE, "train.save=true").folders[0]
    folder = next(each for each in (folder, *folder.parents) if (each / "model/model.json").exists())
    assert [(folder / f"source/theirs/{name}/widths.py").read_text() for name in "ab"] == ["WIDTH = 2", "WIDTH = 3"]
    assert "unsaved" not in read_result(folder)


def test_a_job_runs_again_and_predicts_from_a_moved_folder_with_the_repository_gone(theirs, cli):
    job = theirs("model=b", *HERE, "train.save=true")
    result, answers = job.result, hb.predict(job.folder)
    shutil.rmtree("theirs")
    moved = job.folder.rename(cli.cwd / "moved")
    again = cli("--config-dir", moved, "--config-name", "rerun", "mlflow.enabled=false").result
    assert (again["replicates"], again["source"]) == (result["replicates"], result["source"])
    assert hb.predict(moved).equals(answers)


@pytest.mark.parametrize("file", ["conf/scale.json", "lib/widths.py", "parts/act.py"])
def test_a_sweep_starts_afresh_when_any_file_that_the_model_reads_is_edited(theirs, cli, file):
    first, same = (theirs("model=a", *HERE, *RATES).result["id"] for _ in range(2))
    path = cli.cwd / "theirs/a" / file
    path.write_text(path.read_text() + "\n")
    assert first == same != theirs("model=a", *HERE, *RATES).result["id"]


LOADER = """
import importlib.util, json
spec = importlib.util.spec_from_file_location("loaded", {!r})
spec.loader.exec_module(loaded := importlib.util.module_from_spec(spec))

def make(in_channels, out_channels):
    return loaded.Net(in_channels, out_channels, json.load(open("width.json")))
"""


@pytest.fixture
def loader(cli):
    files = {"loader.py": LOADER.format(str(cli.cwd / "far/net.py")), "far/net.py": PLAIN, "width.json": "2"}
    write(cli.cwd, files)
    return "model=custom", "model._target_=loader.make", *HERE


def test_files_that_are_opened_by_path_are_frozen_and_kept(cli, loader, monkeypatch):
    def ruin_and_run(job, run=train.run):
        write(cli.cwd, {"far/net.py": "(", "width.json": "9"})
        sys.modules.pop("loader", None)
        run(job)

    monkeypatch.setattr(train, "run", ruin_and_run)
    first, second = cli("-m", *loader, "seed=0,1").folders
    again = cli("--config-dir", second, "--config-name", "rerun", "mlflow.enabled=false").folder
    assert [read_result(folder)["parameters"] for folder in (first, second, again)] == [size(2)] * 3


def test_a_large_file_is_hashed_and_not_kept(cli, loader, monkeypatch):
    monkeypatch.setattr(frozen, "LARGEST_COPY", 0)
    job = cli(*loader)
    assert not (job.folder / "source/width.json").exists()
    write(cli.cwd, {"width.json": "2 "})
    assert cli(*loader).result["source"] != job.result["source"]


def test_a_cache_that_the_model_writes_does_not_restart_its_sweep(cli):
    caching = """
    @staticmethod
    def precompute(x):
        import pathlib
        if not (cache := pathlib.Path("cache.txt")).exists():
            cache.write_text("1")
        return {"scale": int(cache.read_text())}
"""
    write(cli.cwd, {"caching.py": PLAIN + caching})
    command = "model=custom", "model._target_=caching.Net", *HERE
    first = cli(*command).result["source"]
    del sys.modules["caching"]
    assert cli(*command).result["source"] == first


@pytest.mark.parametrize(
    "finding",
    [
        "sys.path.insert(0, {!r}); from models import Net",
        "sys.path.append({!r}); Net = importlib.import_module('models').Net",
        "sys.path.insert(0, {!r}); from models import Net; del sys.path[0]",
    ],
)
def test_wrappers_whose_modules_collide_are_refused_until_folders_tell_them_apart(cli, finding):
    for name, width in {"a": 2, "b": 3}.items():
        wrapper = "import importlib, sys\n" + finding.format(str(cli.cwd / name))
        write(cli.cwd, {f"wrap_{name}.py": wrapper, f"{name}/models.py": PLAIN.replace("=8", f"={width}")})
    targets = "model._target_=wrap_a.Net,wrap_b.Net"
    assert "model.adapter.folder" in cli.error("-m", "model=custom", targets, *HERE)
    for name, width in {"a": 2, "b": 3}.items():
        keys = f"model._target_=wrap_{name}.Net", f"model.adapter.folder={name}"
        assert hb.train("model=custom", *keys, *HERE).parameters == size(width)


def test_a_process_that_moves_to_a_folder_with_the_same_module_is_refused(cli, monkeypatch):
    write(cli.cwd, {"a/models.py": PLAIN, "b/models.py": PLAIN.replace("=8", "=3")})
    monkeypatch.chdir("a")
    hb.train("model=custom", "model._target_=models.Net", *HERE)
    monkeypatch.chdir("../b")
    with pytest.raises(UserError) as refusal:
        hb.train("model=custom", "model._target_=models.Net", *HERE)
    assert refusal.value.key == "model.adapter.folder"


def test_a_classs_own_defaults_hold_unless_the_key_is_set(cli):
    write(cli.cwd, {"plain.py": PLAIN})
    command = "model=custom", "model._target_=plain.Net", *HERE
    assert "Net(in_channels=16, out_channels=4, hidden_channels=8, dropout=0.0)" in cli(*command).out
    assert cli(*command, "model.hidden=64").result["parameters"] == size(64)


def test_a_classs_own_defaults_are_no_departure_from_its_authors_settings(cli):
    text = "defaults: [custom, _self_]\n_target_: plain.Net\nper_dataset: {synthetic: {train.epochs: 5}}"
    write(cli.cwd, {"plain.py": PLAIN, "mine/model/plain.yaml": text})
    changed = cli("--config-dir=mine", "model=plain", *HERE).result["recipe"]["changed"]
    assert [key for key in changed if key.startswith("model.")] == []


def test_a_rerun_file_of_an_earlier_release_takes_the_class_verbatim(cli):
    write(
        cli.cwd, {"plain.py": PLAIN + "    def reset_parameters(self):\n        nn.init.ones_(self.layers[0].bias)\n"}
    )
    job = cli("model=custom", "model._target_=plain.Net", "model.adapter.verbatim=true", *HERE)
    rerun = job.folder / "rerun.yaml"
    values = yaml.safe_load(rerun.read_text())
    del values["model"]["adapter"]
    rerun.write_text("# format: 1\n" + yaml.safe_dump(values))
    again = cli("--config-dir", job.folder, "--config-name", "rerun", "mlflow.enabled=false")
    np.testing.assert_array_equal(*(np.load(each.folder / "curves.npz")["train_loss"] for each in (job, again)))


def test_a_sweep_of_an_earlier_release_builds_the_class_as_it_began(cli):
    write(cli.cwd, {"plain.py": PLAIN})
    command = "model=custom", "model._target_=plain.Net", *HERE, *RATES
    begun = cli(*command, "model.hidden=64", "model.dropout=0.5", "model.adapter.verbatim=as_begun").result
    again = cli(*command).result
    assert (again["id"], again["config"]["model"]) == (begun["id"], begun["config"]["model"])
    fresh = cli(*command, "sweep.fresh=true").result
    assert (fresh["parameters"], fresh["id"]) == (size(8), cli(*command).result["id"])


def test_the_suggested_adapter_runs_once_its_blanks_are_filled(theirs, cli):
    keys = {"defaults": ["custom", "_self_"], "_target_": "models.Net", "adapter": {"folder": "theirs/a"}}
    write(cli.cwd, {"mine/model/new.yaml": yaml.safe_dump(keys)})
    block = theirs("model=new", *HERE, code=1).err.split("\n", 1)[1]
    keys["adapter"] |= yaml.safe_load(block.replace("'???'", "2"))["adapter"]
    write(cli.cwd, {"mine/model/new.yaml": yaml.safe_dump(keys)})
    assert "model.adapter.logits" in theirs("model=new", *HERE, code=1).err
    assert theirs("model=new", "model.adapter.logits=out", *HERE).result["parameters"] == size(4)


@pytest.mark.parametrize(
    ("old", "new", "line", "word"),
    [
        ("from torch import nn", "import torch_absent", 2, "Install torch_absent"),
        ("super().__init__()", "assert dropout > 1", 5, "assert dropout > 1"),
        ("self.layers(x)", "self.layers((x - 9).sqrt())", 8, "NaN"),
    ],
)
@pytest.mark.parametrize("folder", ["null", "."])
def test_an_error_in_the_users_code_names_their_line(cli, old, new, line, word, folder):
    write(cli.cwd, {"zoo/plain.py": PLAIN.replace(old, new)})
    message = cli("model=custom", "model._target_=zoo.plain.Net", f"model.adapter.folder={folder}", *HERE, code=1).err
    assert f"plain.py:{line}" in message
    assert word in message
    assert "train.lr" not in message


class Linear(nn.Module):
    def __init__(self, in_channels, out_channels):
        super().__init__()
        self.linear = nn.Linear(in_channels, out_channels)

    def forward(self, x):
        return self.linear(x)


def task_of(cls, adapter=None, **settings):
    return small_task(partial(Custom, cls=cls, usual=USUAL, adapter=Adapter(**adapter or {}), **USUAL), **settings)


def losses(task, replicate=0):
    return Trainer(task).train((task.replicates[replicate],))[0].curves["train_loss"]


@pytest.mark.parametrize("normalize", ["none", "mean", "symmetric"])
@pytest.mark.parametrize("kind", ["sparse", "dense"])
def test_row_i_of_a_matrix_holds_the_nodes_that_i_reads(kind, normalize):
    class Tied(Linear):
        def __init__(self, g, config, in_channels, out_channels, device):
            super().__init__(in_channels, out_channels)
            self.got = g, config.n, config["sizes"], device

    edges = Edges(np.array([[0, 1, 0, 2], [0, 1, 1, 2]]), np.array([1.0, 1, 3, 9]))  # node 1 reads node 0
    init = {"g": f"${kind}_adjacency", "config": {"n": "$num_nodes", "sizes": ["$in_channels", 7]}}
    factory = partial(Custom, cls=Tied, usual=USUAL, adapter=Adapter(init=init, normalize=normalize), **USUAL)
    model = build_model(factory, 2, 2, 3, lambda: (torch.ones(3, 2), Adjacency(edges, 3)))
    matrix, *others = model.foreign.module.got
    rows = {
        "none": [[3, 1, 0], [0, 0, 9]],
        "mean": [[0.75, 0.25, 0], [0, 0, 1]],
        "symmetric": [[1.5, 0.25, 0], [0, 0, 1]],
    }
    np.testing.assert_allclose(matrix.to_dense(), [[1, 0, 0], *rows[normalize]], rtol=1e-6)
    assert (matrix.is_sparse, others) == (kind == "sparse", [3, [2, 7], torch.device("cpu")])
    assert model.has_a_row_per_node


def test_a_class_that_is_built_on_its_graph_trains_and_is_saved(cli):
    class_text = PLAIN.replace("self, in_channels,", "self, dense_adjacency, in_channels,")
    class_text = class_text.replace("__init__()", "__init__(); self.adj = dense_adjacency")
    write(cli.cwd, {"tied.py": class_text.replace("self.layers(x)", "self.adj @ self.layers(x)")})
    result = cli("model=custom", "model._target_=tied.Net", *HERE, "train.save=true").result
    assert (result["parameters"], result.get("unsaved")) == (size(8), None)


def test_precompute_gets_each_splits_own_training_labels_and_the_same_random_numbers():
    class Counting(Linear):
        @staticmethod
        def precompute(y, train_mask):
            return {"made": (y[train_mask].tolist(), (y >= 0).nonzero().flatten().tolist(), random.random())}

        def forward(self, x, made):
            self.made = made
            return self.linear(x)

    task = task_of(Counting)
    for replicate in task.replicates[:: len(task.replicates) - 1]:
        training = Trainer(task).build((replicate,))
        training.forward(training=False)
        train = task.train[replicate.split].spread_over(task.x.shape[0])
        expected = train[train >= 0].tolist(), np.flatnonzero(train >= 0).tolist(), random.Random(0).random()
        assert (training.model.foreign.module.made, training.model.reads_labels) == (expected, True)


@pytest.mark.parametrize("verbatim", [False, True])
def test_reset_parameters_is_called_unless_the_class_is_taken_verbatim(verbatim):
    class Unset(Linear):
        def reset_parameters(self):
            nn.init.constant_(self.linear.bias, 7)

    task = task_of(Unset, {"verbatim": verbatim})
    bias = build_stack(task, task.replicates[:1])[0].foreign.module.linear.bias
    assert bool((bias == 7).all()) != verbatim


class SeedsItself(Linear):
    def __init__(self, in_channels, out_channels):
        torch.manual_seed(42)
        super().__init__(in_channels, out_channels)


class DrawsElsewhere(Linear):
    def __init__(self, in_channels, out_channels):
        super().__init__(in_channels, out_channels)
        nn.init.ones_(self.linear.weight)
        nn.init.zeros_(self.linear.bias)

    def forward(self, x):
        return self.linear(x) + torch.tensor(np.random.rand(self.linear.out_features) * random.random()).float()


@pytest.mark.parametrize("cls", [SeedsItself, DrawsElsewhere])
def test_each_seed_gives_other_numbers_and_the_same_again(cls):
    task = task_of(cls, seeds=2, epochs=3)
    first, other, again = (losses(task, replicate).tolist() for replicate in (0, 1, 0))
    assert first == again != other


def test_a_seed_that_cannot_be_shifted_is_refused():
    class Stubborn(Linear):
        def __init__(self, in_channels, out_channels):
            torch.default_generator.manual_seed(42)
            super().__init__(in_channels, out_channels)

    with pytest.raises(UserError, match="seed"):
        check_model(task_of(Stubborn))


def test_a_final_softmax_trains_as_its_logits_do():
    class Softmax(Linear):
        def forward(self, x):
            return self.linear(x).softmax(dim=1)

    np.testing.assert_allclose(losses(task_of(Softmax, epochs=9)), losses(task_of(Linear, epochs=9)), rtol=1e-5)
