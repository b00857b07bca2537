"""What a researcher's class can ask for, and the worked example of docs/own-model.md."""

import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

from hetero_bench.config.trees import flatten
from hetero_bench.data.splits import SplitSettings, random_splits
from hetero_bench.models.custom import Custom
from hetero_bench.training.loop import Trainer
from hetero_bench.training.task import Replicate
from tests.conftest import lacking
from tests.running import UNTRACKED, read_result
from tests.toys import small_graph, small_task

PAGE = (Path(__file__).parents[2] / "docs/own-model.md").read_text(encoding="utf-8")
USUAL = {"hidden": 64, "layers": 2, "dropout": 0.5}


def custom(cls, **keys):
    return partial(Custom, cls=cls, usual=USUAL, **USUAL | keys)


def train(model, **settings):
    task = small_task(model, **settings)
    return Trainer(task).train((Replicate(0, 0),))[0]


class Linear(nn.Module):
    def __init__(self, in_channels, out_channels):
        super().__init__()
        self.linear = nn.Linear(in_channels, out_channels)

    def forward(self, x):
        return self.linear(x)


@pytest.fixture
def example(cli, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    for name, text in re.findall(r"as `([\w/.]+)`:\n\n```\w+\n(.*?)```", PAGE, re.DOTALL):
        (cli.cwd / name).parent.mkdir(parents=True, exist_ok=True)
        (cli.cwd / name).write_text(text)
    yield
    sys.modules.pop("ours", None)


@pytest.mark.slow
def test_the_worked_example_ends_with_a_clean_runs_table_after_a_real_projects_detours(
    cli, example, real_data, pytestconfig
):
    listing, plain, tuning, report, ablation, depth = map(shlex.split, re.findall(r"(?m)^hetero-bench (.*)", PAGE)[:6])
    short = "train.epochs=3", "split.indices=[0,1]", "mlflow.enabled=false", "train.workers=1"
    tuning += [*short, "sweep.trials=2", "sweep.workers=1"]
    assert re.search(r"ours +\(yours\) Propagated features", cli(*listing).out)

    code = (cli.cwd / "ours.py").read_text()
    (cli.cwd / "ours.py").write_text(code.replace("[x, spread, hints]", "[x, x, hints]"))
    first = cli(*plain, *short, "train.seeds=2")
    assert first.result["parameters"] == (2 * 1703 + 5 + 1) * 64 + 65 * 5
    assert np.load(first.folder / "readings.npz")["embedding"].shape == (4, 183, 64)
    cli("model=gcn", "dataset=texas", *short, "split.indices=[0]")
    (cli.cwd / "ours.py").write_text(code)
    sys.modules.pop("ours", None)
    assert "dataset=texas" in cli.error(*ablation, *short).partition("Run `hetero-bench model=ours")[2]

    tuned = [read_result(folder) for folder in cli(*tuning).folders]
    assert len(tuned) == 8
    winners = {
        each["dataset"]["name"]: each["sweep"]["best"] for each in tuned if each["config"]["model"]["id"] == "custom"
    }
    cells = [*cli(*ablation, *short, "sweep.workers=1").folders, *cli(*depth, *short, "sweep.workers=1").folders]
    for cell in map(read_result, cells):
        settings, winner = flatten(cell["config"]), winners[cell["dataset"]["name"]]
        assert all(settings[key] == value for key, value in winner.items() if key != "model.hops")
    assert {read_result(cell)["config"]["model"]["hops"] for cell in cells} == {0, 1, 2, 4}
    text = (cli.output / "report/ablation/table.tex").read_text()
    assert re.findall(r"(?m)^(Ours.*?) &", text) == ["Ours", "Ours without labels", "Ours without propagation"]
    assert "an untuned variant of the winner of 2 shared trials" in text

    cli(*report)
    table = (cli.output / "report/table.tex").read_text()
    assert re.findall(r"(?m)^(\S+) &", table) == ["Model", "GCN", "FSGNN", "ACM-{}GCN", "Ours"]
    assert "2 trials for every model" in table
    assert "ddagger" not in table
    assert "218,693" in (cli.output / "report/costs.tex").read_text()
    cli(*tuning, "paths.output=clean")
    cli(*report, "paths.output=clean")
    assert (cli.cwd / "clean/report/table.tex").read_text() == table
    cli("report", "dataset=texas", "paths.output=clean")
    table_of_texas = (cli.cwd / "clean/report/table.tex").read_text()

    if not shutil.which("pdflatex"):
        lacking(pytestconfig, "latex", "needs pdflatex with booktabs")
    tables = "".join(
        rf"\input{{outputs/report/{name}}}" for name in ("table", "ablation/table", "hyperparameters", "costs")
    )
    (cli.cwd / "texas.tex").write_text(table_of_texas)
    labels = [re.search(r"\\label{(.*?)}", each)[1] for each in (table, table_of_texas, text)]
    paper = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}\input{texas}"
    paper += " ".join(rf"\ref{{{label}}}" for label in labels)
    (cli.cwd / "paper.tex").write_text(paper + tables + r"\end{document}")
    for _ in range(2):  # the second pass reads the labels
        done = subprocess.run(["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper"], capture_output=True)
    assert done.returncode == 0, done.stdout
    assert b"Warning" not in done.stdout


def test_a_copied_folder_runs_again_without_the_users_files(cli, example):
    git = "git init -q && git add ours.py && git -c user.name=a -c user.email=a@example.org commit -qm a"
    subprocess.run(f"{git} && git rev-parse HEAD > commit", shell=True, check=True)
    first = cli("--config-dir", "mine", "model=ours", *UNTRACKED)
    assert first.result["environment"]["git_commit"] == (cli.cwd / "commit").read_text().strip()
    copy = shutil.copytree(first.folder, cli.cwd / "elsewhere")
    (cli.cwd / "ours.py").write_text("raise RuntimeError")
    del sys.modules["ours"]
    again = cli("--config-dir", copy, "--config-name", "rerun", "mlflow.enabled=false")
    assert (again.result["replicates"], again.result["source"]) == (first.result["replicates"], first.result["source"])


def test_one_target_for_several_models_is_explained(cli, example):
    keys = "model._target_=torch_geometric.nn.GCN", *UNTRACKED
    message = cli.error("-m", "model=custom,mlp", *keys)
    assert "In the job model=mlp: model._target_=torch_geometric.nn.GCN replaces the class of model=mlp" in message


@pytest.mark.slow
def test_a_built_in_space_leaves_out_what_the_class_does_not_take(cli):
    words = "model=custom", f"model._target_={__name__}.Linear", "sweep=tpe", "sweep.trials=2", "sweep.workers=1"
    job = cli(*words, *UNTRACKED)
    assert "does not use them: model.hidden, model.dropout" in job.err
    assert job.result["sweep"]["keys"] == ["train.lr", "train.weight_decay"]


def test_only_this_splits_training_labels_are_seen():
    seen = []

    class Reader(Linear):
        def forward(self, data, y, train_mask):
            seen.append((y.clone(), train_mask.clone(), set(data.keys())))
            votes = torch.zeros(len(y), 3).index_add(0, data.edge_index[1], torch.eye(4)[y[data.edge_index[0]], :3])
            return self.linear(data.x) + votes

    graph = small_graph()
    splits = random_splits(graph.y, SplitSettings(count=2))
    first = splits.members[0]
    scrambled = replace(graph, y=np.where(first.train, graph.y, np.random.default_rng(0).permutation(graph.y)))
    losses = [train(custom(Reader), graph=each, splits=splits).curves["train_loss"] for each in (graph, scrambled)]
    np.testing.assert_array_equal(*losses)
    for y, train_mask, keys in seen:
        assert y.tolist() == np.where(first.train, graph.y, -1).tolist()
        assert (train_mask.tolist(), keys) == (first.train.tolist(), {"x", "edge_index"})


def test_precompute_runs_once_for_a_graph_and_its_arguments():
    calls = []

    class Prepared(Linear):
        @classmethod
        def precompute(cls, x, power, num_nodes):
            calls.append((power, num_nodes))
            return {"powers": x**power + torch.rand(1)}

        def forward(self, powers):
            return self.linear(powers.add_(0.01))  # which no other replicate may see

    first, _, again = (train(custom(Prepared, power=power)) for power in (1, 2, 1))
    train(custom(Prepared, power=1), lr=0.1, seed=1)
    train(custom(Prepared, power=1), graph=small_graph(nodes=90))
    assert calls == [(1, 120), (2, 120), (1, 90)]
    np.testing.assert_array_equal(first.logits, again.logits)


def test_an_extra_loss_and_a_penalty_are_weight_decay_by_other_means():
    def decay(net):
        return 0.05 * sum(parameter.square().sum() for parameter in net.parameters())

    class Returns(Linear):
        def forward(self, x):
            return self.linear(x), decay(self)

    class Penalised(Linear):
        penalty = decay

    class Grouped(Linear):
        def parameter_groups(self):
            return [{"params": self.parameters(), "weight_decay": 0.1}]

    expected = train(custom(Linear), weight_decay=0.1).curves["val_loss"]
    assert not np.allclose(train(custom(Linear), weight_decay=0).curves["val_loss"], expected, rtol=1e-4)
    for cls in (Returns, Penalised, Grouped):
        np.testing.assert_allclose(train(custom(cls), weight_decay=0).curves["val_loss"], expected, rtol=1e-5)


def test_readings_are_those_of_the_best_epoch_and_stages_begin_on_time():
    stages = []

    class Staged(Linear):
        stage_epochs, steps = (3, 2), 0

        def begin_stage(self, stage):
            stages.append((stage, self.steps))

        def forward(self, x):
            self.steps += self.training
            self.readings = {"embedding": self.linear(x)}
            return self.readings["embedding"]

    outcome = train(custom(Staged), patience=1, lr=1e-9)
    assert stages[-3:] == [(0, 0), (1, 3), (2, 5)]  # after the trial's two models
    np.testing.assert_array_equal(outcome.readings["embedding"], outcome.logits)
