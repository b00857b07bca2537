"""A user's two tables, with a rare class that shows in a node's spending and in its neighbours' age."""

import numpy as np
import pandas as pd

FILES = "dataset=files", "dataset.nodes=nodes.csv", "dataset.edges=edges.csv", "dataset.label=status"
QUICK = *FILES, "split.count=2", "train.workers=1", "mlflow.enabled=false"


def tables(size=300):
    """A smaller size gives the start of a larger one's tables."""
    random = np.random.default_rng(0)
    is_fraud = random.random(400) < 0.15
    age = random.integers(18, 80, 400)
    nodes = pd.DataFrame(
        {
            "id": [f"c{number}" for number in range(400)],
            "spend": random.normal(50 + 12 * is_fraud, 10).round(2),
            "age": age,
            "noise": random.normal(size=400).round(3),
            "town": random.choice(["Bern", "Graz", "Lyon"], 400),
            "joined": (pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(300, size=400), "D")).astype(str),
            "status": np.where(is_fraud, "fraud", "ok"),
        }
    )
    pairs = [
        (node, random.choice(np.flatnonzero((age < 35) if is_fraud[node] else (age > 25))))
        for node in np.arange(400).repeat(3)
    ]
    edges = pd.DataFrame([(f"c{u}", f"c{v}") for u, v in pairs if max(u, v) < size], columns=["source", "target"])
    return nodes[:size].copy(), edges


def write(folder, size=300, change=lambda nodes: nodes, prefix=""):
    nodes, edges = tables(size)
    change(nodes).to_csv(folder / f"{prefix}nodes.csv", index=False)
    edges.to_csv(folder / f"{prefix}edges.csv", index=False)
    return "dataset=files", f"dataset.nodes={prefix}nodes.csv", f"dataset.edges={prefix}edges.csv"
