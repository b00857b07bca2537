"""Writes nodes.csv and edges.csv for docs/diagnose.md: invented customers, most linked to one with the same plan."""

import numpy as np
import pandas as pd

random, size = np.random.default_rng(0), 600
plan = random.integers(3, size=size)
ids = np.array([f"c{number:03}" for number in range(size)])
nodes = {
    "id": ids,
    "age": random.normal(35 + 8 * plan, 10).round().astype(int),
    "spend": random.normal(np.array([40, 60, 45])[plan], 15).round(2),
    "region": random.choice(["north", "south", "west"], size),
    "plan": np.where(np.arange(size) % 10 == 2, "", np.array(["basic", "family", "premium"])[plan]),
}
pd.DataFrame(nodes).to_csv("nodes.csv", index=False)

source = np.arange(size).repeat(3)
target = [random.choice(ids[plan == plan[node]] if random.random() < 0.6 else ids) for node in source]
pd.DataFrame({"source": ids[source], "target": target}).to_csv("edges.csv", index=False)
