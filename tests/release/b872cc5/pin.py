"""Writes the pinned archive. `python -m tests.release.b872cc5.pin FOLDER`, with that release first on the path."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tarfile
import time
from pathlib import Path

import numpy as np

from tests.jobs import shop
from tests.release.b872cc5 import commands
from tests.release.d734159.pin import PROGRAM, anonymous

MY_NET = """import torch
import torch.nn.functional as F
from torch_geometric.nn import GCNConv, SAGEConv


class MyNet(torch.nn.Module):
    def __init__(self, in_channels, out_channels, hidden_channels, dropout):
        super().__init__()
        self.first, self.second = SAGEConv(in_channels, hidden_channels), GCNConv(hidden_channels, out_channels)
        self.dropout = dropout

    def forward(self, x, edge_index):
        return self.second(F.dropout(self.first(x, edge_index).relu(), self.dropout, self.training), edge_index)
"""
STUDY = """name: pinned
cells:
  - {model: [sage, gprgnn], dataset.homophily: [0.2, 0.8]}
  - {model: gin, dataset.homophily: 0.2, sweep: tpe, sweep.trials: 3}
"""
WORDS = ["late", "paid", "twice", "refund", "asked", "new", "card", "moved", "abroad", "called", "never", "opened"]


def with_remarks(nodes):
    random = np.random.default_rng(1)
    return nodes.assign(remark=[" ".join(random.choice(WORDS, 7)) for _ in nodes.index])


def write_users_files(folder):
    (folder / "conf/study").mkdir(parents=True)
    (folder / "conf/study/pinned.yaml").write_text(STUDY)
    (folder / "my_net.py").write_text(MY_NET)
    shop.write(folder, 120, with_remarks)
    shop.write(folder, 150, with_remarks, prefix="later_")


def run(*words):
    subprocess.run([*PROGRAM, *words], check=True)


def kill(words, when):
    process = subprocess.Popen([*PROGRAM, *words], start_new_session=True)
    while not when():
        assert process.poll() is None, "it ended before it was due to be killed"
        time.sleep(0.002)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def scores_in_journals():
    text = "".join(path.read_text() for path in Path("outputs").glob("studies/*/*/journal.log"))
    return text.count("val_by_split") + text.count('"intermediate_value"')


def keep_the_end_of(name, words):
    """On a copy, so that the work in `outputs` stays unfinished."""
    copy = shutil.copytree("outputs", Path("copy"))
    before = set(copy.glob("*/result.json"))
    run(*words, "paths.output=copy", "mlflow.enabled=false")
    (result,) = set(copy.glob("*/result.json")) - before
    values = json.loads(result.read_text())
    kept = {key: values.get(key) for key in ("replicates", "sweep", "members")}
    Path(f"expected/{name}.json").write_text(json.dumps(kept, indent=1))
    if values.get("sweep"):
        shutil.copy(result.with_name("trials.csv"), f"expected/{name}_trials.csv")
    shutil.rmtree(copy)


def keep_answers(name, *graph):
    run("predict", f"predict.run=outputs/{name}", *graph, "hydra.run.dir=answers")
    shutil.move("answers/predictions.csv", f"expected/{name}.csv")
    shutil.rmtree("answers")


if __name__ == "__main__":
    project = Path(sys.argv[1]).absolute()
    write_users_files(project)
    os.chdir(project)
    Path("expected").mkdir()
    for name, words in commands.SAVED.items():
        run(*words, f"hydra.run.dir=outputs/{name}")
        keep_answers(name, *commands.LATER_TABLES)
    run(*commands.SAVED_BENCHMARK, "hydra.run.dir=outputs/benchmark")
    keep_answers("benchmark")
    run(*commands.STUDY)
    for name, (words, scores) in commands.HALF_SWEEPS.items():
        wanted = scores_in_journals() + scores
        kill(words, lambda wanted=wanted: scores_in_journals() >= wanted)
        keep_the_end_of(name, words)
    kill(commands.KILLED_AUTO, lambda: any(Path("outputs").glob("*_auto*/members/mlp/rerun.yaml")))
    keep_the_end_of("killed_auto", commands.KILLED_AUTO)
    with tarfile.open(commands.ARCHIVE, "w:gz") as archive:
        for path in sorted(project.iterdir()):
            archive.add(path, path.name, filter=anonymous)
