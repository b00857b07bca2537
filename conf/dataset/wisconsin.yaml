# WebKB pages of Wisconsin
id: wisconsin
name: wisconsin
format: geom_gcn
source: geom-gcn
stem: wisconsin
score: accuracy
default_features: raw
nic_neighbors: in
relations: geom-gcn/wisconsin
