"""Writes the files of docs/diagnose.md: invented customers who pay each other, most often within their plan."""

import numpy as np
import pandas as pd

random, size, first_day = np.random.default_rng(0), 650, pd.Timestamp("2024-01-01")
plan = random.integers(3, size=size)
ids = np.array([f"c{number:03}" for number in range(size)])
joined = np.arange(size) * 366 // 600  # the last 50 join in January 2025
nodes = pd.DataFrame(
    {
        "id": ids,
        "age": random.normal(35 + 8 * plan, 10).round().astype(int),
        "spend": random.normal(np.array([40, 60, 45])[plan], 15).round(2),
        "region": random.choice(["north", "south", "west"], size),
        "plan": np.array(["basic", "family", "premium"])[plan],
    }
)

source = np.arange(size).repeat(5)
day = joined[source] + random.geometric(1 / 8, len(source))
target = []
for node, when in zip(source, day, strict=True):
    is_there = (joined <= max(when, 14)) & (np.arange(size) != node)
    is_alike = is_there & (plan == plan[node])
    target.append(random.choice(ids[is_alike if random.random() < 0.6 else is_there]))
edges = pd.DataFrame(
    {
        "source": ids[source],
        "target": target,
        "amount": random.lognormal(1 + 0.3 * plan[source], 0.8).round(2),
        "date": first_day + pd.to_timedelta(day, "D"),
    }
).sort_values("date", kind="stable")

nodes.loc[2::10, "plan"] = ""
nodes[:600].to_csv("nodes.csv", index=False)
edges[edges.date < "2025-01-01"].to_csv("edges.csv", index=False)
nodes.to_csv("next_nodes.csv", index=False)
edges[edges.date < "2025-02-01"].to_csv("next_edges.csv", index=False)
