# A grid of cells, some of them mines
id: minesweeper
name: minesweeper
format: heterophilous
stem: minesweeper
directed: false
splits: official
score: roc_auc
default_features: raw
nic_neighbors: in
