# The Citeseer citation graph
id: citeseer
name: citeseer
format: planetoid
stem: citeseer
score: accuracy
default_features: row_normalized
nic_neighbors: in
relations: geom-gcn/citeseer
