# Squirrel without duplicate nodes, undirected
id: squirrel_filtered
name: squirrel_filtered
format: heterophilous
stem: squirrel_filtered
directed: false
splits: official
score: accuracy
default_features: raw
nic_neighbors: both
