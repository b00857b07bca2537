# Wikipedia pages on squirrels, with many duplicate nodes
# This small archive holds the same nodes, edges and splits as Geom-GCN's text files.
id: squirrel
name: squirrel
format: heterophilous
stem: squirrel_directed
directed: true
splits: geom_gcn
score: accuracy
default_features: raw
nic_neighbors: both
relations: geom-gcn/squirrel
