# Accounts of genius.com that are gone; 421,961 nodes
id: genius
name: genius
format: linkx
stem: genius
directed: false  # true keeps the direction, which the benchmark drops
score: roc_auc
default_features: raw
nic_neighbors: in
