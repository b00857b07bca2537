# WebKB pages of Texas
id: texas
name: texas
format: geom_gcn
source: geom-gcn
stem: texas
score: accuracy
default_features: raw
nic_neighbors: in
relations: geom-gcn/texas
