# A generated graph of any size and homophily; needs no download
id: synthetic
name: synthetic
format: synthetic
num_nodes: 500
num_classes: 4
homophily: 0.1
m: 5  # edges of each new node
mixing: uniform  # how edges between classes are spread: uniform or circular
seed: 0
score: accuracy
default_features: raw
nic_neighbors: in
