# Squirrel without duplicate nodes, directed
id: squirrel_filtered_directed
name: squirrel_filtered_directed
format: heterophilous
stem: squirrel_filtered_directed
directed: true
splits: official
score: accuracy
default_features: raw
nic_neighbors: both
