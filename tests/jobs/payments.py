"""Accounts that join one a day and pay earlier ones. Only the amounts tell fraud, and only until the 160th joins."""

import numpy as np
import pandas as pd

FILES = "dataset=files", "dataset.nodes=nodes.csv", "dataset.edges=edges.csv", "dataset.label=status"
QUICK = *FILES, "train.workers=1", "train.epochs=5", "mlflow.enabled=false"
START = pd.Timestamp("2024-01-01")


def tables(size=200):
    random = np.random.default_rng(0)
    is_fraud = random.random(size) < 0.4
    nodes = pd.DataFrame(
        {
            "id": [f"a{number}" for number in range(size)],
            "noise": random.normal(size=size).round(3),
            "town": random.choice(["Bern", "Graz"], size),
            "opened": (START + pd.to_timedelta(np.arange(size) - random.integers(30, size=size), "D")).astype(str),
            "status": np.where(is_fraud, "fraud", "ok"),
        }
    )
    payer = np.arange(1, size).repeat(3)
    is_large = np.where(payer < 160, is_fraud[payer], ~is_fraud[payer])
    edges = pd.DataFrame(
        {
            "payer": nodes.id.to_numpy()[payer],
            "payee": nodes.id.to_numpy()[random.integers(payer)],
            "amount": random.lognormal(2 + 2 * is_large, 0.5).round(2),
            "date": (START + pd.to_timedelta(payer + np.resize([0, 0, 9], len(payer)), "D")).astype(str),
        }
    )
    return nodes, edges


def write(nodes, edges):
    nodes.to_csv("nodes.csv", index=False)
    edges.to_csv("edges.csv", index=False)
