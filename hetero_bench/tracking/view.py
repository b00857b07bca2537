"""The runs table as our links open it. MLflow's own shows no scores until its user picks them as columns."""

import json

from hetero_bench.training.scores import SCORES

WORKFLOW = "workflowType=machine_learning"  # without it, MLflow opens its view for language models
KEY = "hetero-bench"
TAG = f"mlflow.sharedViewState.{KEY}"  # of the experiment: where MLflow keeps a shared view

RUN_NAME = "attributes.`Run Name`"
# MLflow leaves out a column that no run has.
SCORED = [name for s in SCORES for name in (f"test_{s}_mean", f"test_{s}_std", f"val_{s}_mean")]
# In order, each with a width in pixels that shows its whole heading.
COLUMNS = {f"metrics.`{name}`": max(100, 30 + 7 * len(name)) for name in (*SCORED, "progress", "nic", "h_neighbor")}
COLUMNS |= {"params.`model`": 110, "params.`dataset`": 110}
STATE = json.dumps(
    {"selectedColumns": [*COLUMNS], "columnOrder": [RUN_NAME, *COLUMNS], "columnWidths": {RUN_NAME: 420, **COLUMNS}}
)
