"""The runs table as our links open it. MLflow's own shows no scores until its user picks them as columns."""

import json

KEY = "hetero-bench"
TAG = f"mlflow.sharedViewState.{KEY}"  # of the experiment: where MLflow keeps a shared view
METRICS = ("test_accuracy_mean", "test_accuracy_std", "val_accuracy_mean", "test_roc_auc_mean", "nic", "h_neighbor")
STATE = json.dumps(
    {"selectedColumns": [*(f"metrics.`{name}`" for name in METRICS), "params.`model`", "params.`dataset`"]}
)
