"""The commands whose project folder `project.tar.gz` holds, as release b872cc5 left it.

Beside `outputs`, the archive has the user's files, and in `expected` what that release went on to give: the end of
each piece of work that was stopped, and each saved model's answers on the later tables.
"""

from pathlib import Path

HERE = Path(__file__).parent
ARCHIVE = HERE / "project.tar.gz"

TABLES = "dataset=files", "dataset.nodes=nodes.csv", "dataset.edges=edges.csv", "dataset.label=status"
LATER_TABLES = "dataset=files", "dataset.nodes=later_nodes.csv", "dataset.edges=later_edges.csv"
SHORT = "split.count=2", "train.workers=1"
NARROW = *SHORT, "train.epochs=8", "model.hidden=4"
CUSTOM = "model=custom", "model._target_=my_net.MyNet"
GENERATED = "dataset.num_nodes=60", "split.count=2", "train.stack=1", "model.hidden=8", "sweep.workers=1"
RATES = "+sweep.space.train.lr=[0.001,0.003,0.01,0.03]"

# Each saves a model in outputs/<its name>.
SAVED = {
    "plain": (*TABLES, *NARROW, "model=sage", "dataset.text=remark", "dataset.score=average_precision"),
    "directed": (*TABLES, *NARROW, "model=gcn", "dataset.directed=true", "graph.neighbors=out"),
    "custom": (*TABLES, *NARROW, *CUSTOM),
    "auto": (*TABLES, *SHORT, "model=auto", "budget=smoke", "model.members.mlp.model.hidden=4"),
    "winners": (*TABLES, *NARROW, "model=mlp", RATES, "sweep.select=per_split", "sweep.workers=1"),
}
SAVED_BENCHMARK = *GENERATED[:-1], "model=cagnn_gcn", "train.epochs=8", "train.save=true"

# Each was killed once its journal held that many scores.
HALF_SWEEPS = {
    "grid": ((*GENERATED, "model=mlp", RATES, "train.epochs=100"), 2),
    "halving": ((*GENERATED, "model=gcn", "sweep=cagnn", "sweep.pruner=halving", "train.epochs=100"), 30),
    "tpe": ((*GENERATED, "model=sage", "sweep=tpe", "sweep.trials=12", "train.epochs=40"), 5),
    "custom": ((*GENERATED, *CUSTOM, RATES, "train.epochs=60"), 2),
}
KILLED_AUTO = *SAVED["auto"], "seed=1"
STUDY = "study", "--config-dir", "conf", "study=pinned", *GENERATED, "train.epochs=6"
