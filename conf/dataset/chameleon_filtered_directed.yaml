# Chameleon without duplicate nodes, directed
id: chameleon_filtered_directed
name: chameleon_filtered_directed
format: heterophilous
stem: chameleon_filtered_directed
directed: true
splits: official
score: accuracy
default_features: raw
nic_neighbors: both
