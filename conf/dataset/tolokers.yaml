# Crowd workers who shared a task
id: tolokers
name: tolokers
format: heterophilous
stem: tolokers
directed: false
splits: official
score: roc_auc
default_features: raw
nic_neighbors: in
