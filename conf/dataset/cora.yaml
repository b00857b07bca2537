# The Cora citation graph
id: cora
name: cora
format: planetoid
stem: cora
score: accuracy
default_features: row_normalized
nic_neighbors: in
relations: geom-gcn/cora
