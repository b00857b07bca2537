import sys

import pytest

from hetero_bench.records.formats import plain
from hetero_bench.records.migrations.digests import upgrade_sweep
from hetero_bench.records.trials import TRIALS, read_trials
from tests.running import UNTRACKED, read_result
from tests.sweep.test_findings import space_of


@pytest.mark.parametrize(
    "values", [f"[{','.join(map(str, range(1, 301)))}]", f"'int(1,{10**30})'"], ids=["list", "int"]
)
def test_a_huge_grid_is_refused_before_a_model_is_built_for_any_value(cli, monkeypatch, values):
    built = []
    monkeypatch.setattr("hetero_bench.fits.sweep.space.blank_model", lambda *_, **sizes: built.append(sizes))
    space = (f"+sweep.space.{key}={values}" for key in ("model.hidden", "train.epochs", "train.patience"))
    assert "sweep=tpe" in cli.error(*UNTRACKED[:2], "mlflow.enabled=false", *space)
    assert not built


NET = """
import torch


class Net(torch.nn.Module):
    def __init__(self, in_channels, out_channels, dropout, heads=2, input_dropout=0.0):
        super().__init__()
        self.drop = torch.nn.Dropout(input_dropout)
        self.layers = torch.nn.Sequential(torch.nn.Linear(in_channels, heads), torch.nn.Linear(heads, out_channels))

    def forward(self, x, edge_index):
        return self.layers(self.drop(x))
"""
QUICK = *UNTRACKED, "train.workers=1", "train.kernels=false"
TPE = "sweep.sampler=tpe", "sweep.trials=2"


@pytest.fixture
def ours(cli, monkeypatch):
    """The words that choose a model whose own YAML has `input_dropout` refer to a key."""
    monkeypatch.setattr("hetero_bench.base.processes._is_worker", True)  # so that all work stays in this process
    monkeypatch.delitem(sys.modules, "swept_net", raising=False)
    (cli.cwd / "swept_net.py").write_text(NET)
    (cli.cwd / "mine/model").mkdir(parents=True)

    def words(keys=""):
        text = f"defaults: [custom, _self_]\n_target_: swept_net.Net\nname: Ours\n{keys}"
        (cli.cwd / "mine/model/ours.yaml").write_text(text)
        return "--config-dir=mine", "model=ours", *QUICK

    return words


def values_tried(job, key):
    return sorted({repr(trial.point[key]): trial.point[key] for trial in read_trials(job.folder / TRIALS)}.values())


def test_tpe_never_lists_a_huge_range_of_whole_numbers():
    space = space_of("sweep=tpe", f"+sweep.space.seed=int(5,{10**15})")
    assert space.start["seed"] == 5
    assert space.identity()["seed"] == {"int": (5, 10**15)}
    assert space_of("sweep=tpe", "+sweep.space.seed=int(5,7)").identity()["seed"] == [5, 6, 7]


def test_a_huge_range_that_a_release_listed_is_still_the_same_space():
    stored = {"engine": 1, "identity": {"space": {"seed": list(range(200_001))}}}
    space = space_of("sweep.sampler=tpe", "sweep.trials=3", "+sweep.space.seed=int(0,200000)")
    assert upgrade_sweep(stored, [], "", 1)["identity"]["space"] == plain(space.identity())


@pytest.mark.slow
@pytest.mark.parametrize("sampler", [(), TPE], ids=["grid", "tpe"])
def test_a_key_that_takes_a_list_is_swept_over_lists(cli, sampler):
    lists = [[1, 1], [5, 5], [10, 2]]
    space = "+sweep.space.train.fanout=[[1,1],[5,5],[10,2]]", "+sweep.space.train.batch_size=[32]"
    job = cli(*QUICK, "sweep.workers=1", "model=sage", *space, *sampler)
    tried = values_tried(job, "train.fanout")
    assert len(tried) > 1
    assert all(fanout in lists for fanout in tried)
    assert "warning" not in job.err
    assert "trials are finished" in cli(*QUICK, "model=sage", *space, *sampler).err
    assert cli(f"--config-dir={job.folder}", "--config-name=rerun").result["test"] == job.result["test"]
    assert "train.fanout" in (job.folder / "sweep.html").read_text()
    cli("report")


@pytest.mark.parametrize("added", [(), ("+model.heads=1",)])
def test_an_argument_of_a_users_class_is_swept(cli, ours, added):
    assert values_tried(cli(*ours(), "sweep.workers=1", *added, "+sweep.space.model.heads=[1,3]"), "model.heads") == [
        1,
        3,
    ]


def test_a_misspelt_argument_of_a_users_class_is_refused(cli, ours):
    assert "haeds" in cli.error(*ours("heads: 2"), "+sweep.space.model.haeds=[1,3]")


def test_an_argument_of_a_pyg_layer_is_swept():
    space = space_of(
        "model=cagnn_gcn", "model.conv=torch_geometric.nn.ChebConv", "+sweep.space.model.conv_args.K=[2,3]"
    )
    assert [space.config.at(space.point(slot)).model.arguments["conv_args"] for slot in space.slots] == [
        {"K": 2},
        {"K": 3},
    ]


@pytest.mark.slow
@pytest.mark.parametrize(("key", "sampler"), [("model.dropout", ()), ("train.lr", TPE)])
def test_a_reference_in_a_models_file_follows_each_trial_and_the_rerun(cli, ours, key, sampler):
    words = ours(f"heads: 4\ninput_dropout: ${{{key}}}")
    sweep = cli(*words, f"+sweep.space.{key}=[0.1,0.3,0.9]", "sweep.workers=1", *sampler)
    for trial in read_trials(sweep.folder / TRIALS)[:2]:
        value, split = trial.point[key], trial.split or 0
        alone = cli(*ours(f"heads: 4\ninput_dropout: {value}"), f"{key}={value}", f"split.indices=[{split}]")
        assert alone.result["val"]["mean"] == pytest.approx(trial.val_by_split.get(split, trial.val))
    for point in sweep.result["sweep"]["best_by_split"].values():
        assert point["model.input_dropout"] == point[key]
    assert cli(f"--config-dir={sweep.folder}", "--config-name=rerun").result["test"] == sweep.result["test"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("written", "typed"), [("${model.dropout}", ()), ("0", ["model.input_dropout=${model.dropout}"])]
)
def test_a_study_keeps_references_and_swept_arguments(cli, ours, written, typed):
    words = ours(f"input_dropout: {written}")
    cli(*words, *typed, "sweep.workers=1", "+sweep.space.model.heads=[3,5]", "+sweep.space.model.dropout=[0.3,0.4]")
    (cli.cwd / "mine/study").mkdir()
    study = "name: own\ncells: [{model: ours, dataset: synthetic, settings: tuned, model.dropout: [0.1, 0.2]}]"
    (cli.cwd / "mine/study/own.yaml").write_text(study)
    cells = cli("study", "study=own", "budget=paper", "sweep.workers=1", *words, *typed).folders
    models = [read_result(folder)["config"]["model"] for folder in cells]
    assert sorted((model["dropout"], model["input_dropout"]) for model in models) == [(0.1, 0.1), (0.2, 0.2)]
    assert {model["heads"] for model in models} in ({3}, {5})
