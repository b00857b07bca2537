# WebKB's Cornell, as both papers used it
# Its features and labels are a copy of Texas's: an upstream mistake, mended in cornell_corrected.
id: cornell
name: cornell
format: geom_gcn
source: geom-gcn
stem: cornell
score: accuracy
default_features: raw
nic_neighbors: in
relations: geom-gcn/cornell
