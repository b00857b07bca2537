"""The commands whose output folder `outputs.tar.gz` holds, as release d734159 wrote it."""

from pathlib import Path

HERE = Path(__file__).parent
ARCHIVE = HERE / "outputs.tar.gz"

SMALL = "dataset.num_nodes=60", "split.count=2", "train.epochs=6", "train.stack=1", "model.hidden=8"
PLAIN = *SMALL, "model=cagnn_gcn", "hydra.run.dir=outputs/plain"
HALF_PLAIN = *SMALL, "model=gin", "train.epochs=1000", "train.workers=1", "hydra.run.dir=outputs/half"
RATES = "+sweep.space.train.lr=[0.001,0.003,0.01,0.03]"
FINISHED_SWEEP = *SMALL, "model=gcn", RATES, "sweep.workers=1"
HALF_SWEEP = *SMALL, "model=mlp", RATES, "sweep.workers=1", "train.epochs=400"
CUSTOM_SWEEP = *SMALL, "model=custom", "model._target_=torch_geometric.nn.models.GCN", RATES, "sweep.workers=1"
STUDY = "study", "--config-dir", "conf", "study=pinned", *SMALL, "sweep.workers=1"
