# Users who answered each other's questions
id: questions
name: questions
format: heterophilous
stem: questions
directed: false
splits: official
score: roc_auc
default_features: raw
nic_neighbors: in
