"""The commands whose project folder `project.tar.xz` holds, as release c802083 left it.

Beside `outputs`, the archive has the user's files and a Slurm submission in `cluster`. In `expected` are what each
disturbed command gave when that release ran it undisturbed, where each disturbed sweep has its journal, and each saved
model's answers on the later tables.
"""

from pathlib import Path

HERE = Path(__file__).parent
ARCHIVE = HERE / "project.tar.xz"

TABLES = "dataset=files", "dataset.nodes=nodes.csv", "dataset.edges=edges.csv", "dataset.label=status"
LATER_TABLES = "dataset=files", "dataset.nodes=later_nodes.csv", "dataset.edges=later_edges.csv"
PAYMENTS = "dataset=files", "dataset.nodes=accounts.csv", "dataset.edges=payments.csv", "dataset.label=status"
LATER_PAYMENTS = "dataset=files", "dataset.nodes=later_accounts.csv", "dataset.edges=later_payments.csv"
SHORT = "split.count=2", "train.workers=1"
NARROW = *SHORT, "train.epochs=8", "model.hidden=4"
CUSTOM = "model=custom", "model._target_=my_net.MyNet"
GENERATED = "dataset.num_nodes=60", *SHORT, "model.hidden=8"
EPOCHS, SAVED_EPOCH = 30, 20
LONG = *GENERATED, "dataset.homophily=0.8", f"train.epochs={EPOCHS}"
ALONE = "sweep.workers=1"
RATES = "+sweep.space.train.lr=[0.0001,0.0003,0.001,0.03]", ALONE
BEST_RATE = 0.03

# Each saves a model in outputs/<its name>. Beside it are the tables that the model later scores.
SAVED = {
    "plain": ((*TABLES, *NARROW, "model=sage", "dataset.text=remark", "dataset.score=average_precision"), LATER_TABLES),
    "custom": ((*TABLES, *NARROW, *CUSTOM), LATER_TABLES),
    "auto": ((*TABLES, *SHORT, "model=auto", "budget=smoke", "model.members.mlp.model.hidden=4"), LATER_TABLES),
    "winners": ((*TABLES, *NARROW, "model=mlp", *RATES), LATER_TABLES),
    "backtest": ((*PAYMENTS, *NARROW, "model=gcn", "dataset.weight=amount"), LATER_PAYMENTS),
    "benchmark": ((*GENERATED, "model=cagnn_gcn", "train.epochs=8", "train.save=true"), ()),
}

# Each ended well in outputs/<its name>.
GRID = *LONG, "model=mlp", *RATES, "train.stack=4"
TPE = *LONG, "model=sage", "sweep=tpe", "sweep.trials=12", ALONE
HALVING = *LONG, "model=gcn", "sweep=cagnn", "sweep.pruner=halving", "train.stack=18", ALONE
CUSTOM_GRID = *LONG, *CUSTOM, *RATES
FINISHED_SWEEPS = {"grid": GRID, "tpe": TPE, "halving": HALVING, "custom_grid": CUSTOM_GRID}

STUDY = "study", "--config-dir", "conf", "study=pinned", *GENERATED, "train.epochs=6", ALONE
MULTIRUN = "-m", *LONG, "model=gin,gat,appnp", "seed=7"
SUBMISSION = "-m", *LONG, "model=mlp,gcn", "cluster=slurm", "cluster.gpus=0", "paths.output=cluster"
SLURM_ID = 4711

# Each command with what befell it, in the words of mishaps.py.
KILLED_SWEEPS = {
    "killed_grid": ((*GRID, "seed=1"), "killed_at_claim 2"),
    "killed_tpe": ((*TPE, "seed=1"), "killed_at_claim 11"),
    "killed_halving": ((*HALVING, "seed=1"), "killed_at_claim 5"),
}
FAILED_SWEEPS = {
    "lost": ((*LONG, "model=mlp", *RATES, "train.stack=1", "seed=2"), f"worker_dies_at_rate {BEST_RATE}"),
    "full_disk": ((*LONG, "model=mlp", *RATES, "train.stack=1", "seed=3"), f"disk_is_full_at_rate {BEST_RATE}"),
}
RUNNING = {
    "running": ((*LONG, "model=gcn", "seed=4"), "killed_in_stack 1"),
    "running_trial": ((*GRID, "seed=4"), "killed_in_stack 2"),
    "running_custom": ((*LONG, *CUSTOM, "seed=4"), "killed_in_stack 2"),
    "running_custom_trial": ((*CUSTOM_GRID, "seed=4"), "killed_in_stack 8"),
    "in_backtest": ((*PAYMENTS, *SHORT, *CUSTOM, f"train.epochs={EPOCHS}", "seed=5"), "killed_in_stack 1"),
    "after_backtest": ((*PAYMENTS, *SHORT, *CUSTOM, f"train.epochs={EPOCHS}", "seed=6"), "killed_in_stack 3"),
}
KILLED_GROUPS = {
    "killed_study": ((*STUDY, "seed=1"), "killed_at_claim 2"),
    "killed_multirun": (MULTIRUN, "killed_in_stack 2"),
}
DISTURBED = KILLED_SWEEPS | FAILED_SWEEPS | RUNNING | KILLED_GROUPS
