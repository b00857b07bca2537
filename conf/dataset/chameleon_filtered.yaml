# Chameleon without duplicate nodes, undirected
id: chameleon_filtered
name: chameleon_filtered
format: heterophilous
stem: chameleon_filtered
directed: false
splits: official
score: accuracy
default_features: raw
nic_neighbors: both
