# Wikipedia pages on chameleons, with many duplicate nodes
# This small archive holds the same nodes, edges and splits as Geom-GCN's text files.
id: chameleon
name: chameleon
format: heterophilous
stem: chameleon_directed
directed: true
splits: geom_gcn
score: accuracy
default_features: raw
nic_neighbors: both
relations: geom-gcn/chameleon
