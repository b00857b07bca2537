"""Writes the pinned archive. `python -m tests.release.c802083.pin FOLDER`, with that release first on the path.

The stored files name FOLDER, the release's folder and Python's, so give all three paths that say nothing of you.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
import tarfile
from pathlib import Path

import hetero_bench
from hetero_bench.cli import main
from tests.jobs import payments, shop
from tests.release.b872cc5.pin import with_remarks
from tests.release.c802083 import commands
from tests.release.d734159.pin import anonymous

MY_NET = """import torch
import torch.nn.functional as F
from torch_geometric.nn import GCNConv, SAGEConv


class MyNet(torch.nn.Module):
    def __init__(self, in_channels, out_channels, hidden_channels, dropout):
        super().__init__()
        self.first, self.second = SAGEConv(in_channels, hidden_channels), GCNConv(hidden_channels, out_channels)
        self.dropout = dropout
        self.steps = 0

    def forward(self, x, edge_index):
        if self.training:
            self.steps += 1
            with open("steps.log", "a") as log:
                print(self.steps, file=log)
        rate = self.dropout * min(1, self.steps / 25)
        return self.second(F.dropout(self.first(x, edge_index).relu(), rate, self.training), edge_index)
"""
STUDY = """name: pinned
cells:
  - {model: [sage, gprgnn], dataset.homophily: 0.2}
  - {model: gin, dataset.homophily: 0.2, sweep: tpe, sweep.trials: 3}
"""


def write_users_files():
    Path("conf/study").mkdir(parents=True)
    Path("conf/study/pinned.yaml").write_text(STUDY)
    Path("my_net.py").write_text(MY_NET)
    shop.write(Path(), 120, with_remarks)
    shop.write(Path(), 150, with_remarks, prefix="later_")
    accounts, paid = payments.tables(150)
    accounts.to_csv("later_accounts.csv", index=False)
    paid.to_csv("later_payments.csv", index=False)
    accounts[:120].to_csv("accounts.csv", index=False)
    paid[paid.payer.isin(accounts.id[:120])].to_csv("payments.csv", index=False)


def run(*words):
    sys.argv = ["hetero-bench", *words]
    main()


def disturb(words, mishap, **environment):
    path = os.pathsep.join([str(Path(hetero_bench.__file__).parents[1]), str(commands.HERE)])
    process = subprocess.run(
        [sys.executable, "-c", "import mishaps, hetero_bench.cli; hetero_bench.cli.main()", *words],
        env=os.environ | {"MISHAP": mishap, "PYTHONPATH": path} | environment,
        start_new_session=True,
        check=False,
    )
    assert (process.returncode == -signal.SIGKILL) == mishap.startswith("killed"), (words, process.returncode)


def keep_undisturbed(name, words):
    run(*words, "paths.output=undisturbed", "mlflow.enabled=false")
    paths = sorted(Path("undisturbed").rglob("result.json"))
    Path(f"expected/{name}.json").write_text(json.dumps([json.loads(path.read_text()) for path in paths]))
    if len(paths) == 1:
        shutil.copy(paths[0].with_name("curves.npz"), f"expected/{name}_curves.npz")
        for trials in paths[0].parent.glob("trials.csv"):
            shutil.copy(trials, f"expected/{name}_trials.csv")
    shutil.rmtree("undisturbed")


def keep_answers(name, graph):
    run("predict", f"predict.run=outputs/{name}", *graph, "hydra.run.dir=answers")
    shutil.move("answers/predictions.csv", f"expected/{name}.csv")
    shutil.rmtree("answers")


def submit():
    """Submit to a stand-in for Slurm, which takes the array and never runs it."""
    folder = Path("bin").absolute()
    folder.mkdir()
    for name in ("sbatch", "srun", "squeue", "sacct", "sinfo", "scontrol"):
        answer = f"echo Submitted batch job {commands.SLURM_ID}" if name == "sbatch" else ""
        (folder / name).write_text(f"#!/bin/sh\n{answer}\n")
        (folder / name).chmod(0o755)
    disturb(commands.SUBMISSION, "killed_once_submitted", PATH=f"{folder}{os.pathsep}{os.environ['PATH']}")
    shutil.rmtree(folder)
    for link in Path("cluster").glob("*/slurm/.submission_file_*"):  # absolute links, which tarfile will not unpack
        link.unlink()


if __name__ == "__main__":
    print("Pinning", hetero_bench.__file__)
    project = Path(sys.argv[1]).absolute()
    (project / "expected").mkdir(parents=True)
    os.chdir(project)
    os.environ["HETERO_BENCH_DATA"] = str(project / "data")
    write_users_files()
    for name, (words, later) in commands.SAVED.items():
        run(*words, f"hydra.run.dir=outputs/{name}")
        keep_answers(name, later)
    for name, words in commands.FINISHED_SWEEPS.items():
        run(*words, f"hydra.run.dir=outputs/{name}")
    run(*commands.STUDY)
    submit()
    for name, (words, mishap) in commands.DISTURBED.items():
        keep_undisturbed(name, words)
        before = set(Path("outputs").glob("studies/*/*/journal.log"))
        disturb(words, mishap)
        for journal in set(Path("outputs").glob("studies/*/*/journal.log")) - before:
            Path(f"expected/{name}_journal.txt").write_text(str(journal))
    Path("steps.log").unlink()
    with tarfile.open(commands.ARCHIVE, "w:xz") as archive:
        for path in sorted(project.iterdir()):
            archive.add(path, path.name, filter=anonymous)
