# WebKB pages of Texas
id: texas  # Finds the recipes and published scores.
name: texas  # The name in summaries, tables and MLflow.
format: geom_gcn  # The reader of the files.
source: geom-gcn  # The repository in the data folder.
stem: texas  # The name of the graph's files.
score: accuracy  # The [score](usage.md#scores). On your own graph, `auto` [chooses it](own-graph.md#the-score).
default_features: raw  # The default of `graph.features`.
nic_neighbors: in  # The direction in which [NIC](metrics.md) reads the edges.
relations: geom-gcn/texas  # The folder of Geom-GCN's relations for this graph.
