# WebKB's Cornell after the 2022 correction, as PyG loads it
id: cornell_corrected
name: cornell_corrected
format: geom_gcn
source: geom-gcn-2022
stem: cornell
score: accuracy
default_features: raw
nic_neighbors: in
relations: geom-gcn-2022/cornell
