# Wikipedia pages on squirrels, with many duplicate nodes
# This small archive holds the same nodes, edges and splits as Geom-GCN's text files.
id: squirrel
name: squirrel
format: heterophilous
stem: squirrel_directed
directed: true  # Whether the stored edges keep their direction.
splits: geom_gcn  # The name of the graph's own splits.
score: accuracy
default_features: raw
nic_neighbors: both
relations: geom-gcn/squirrel
