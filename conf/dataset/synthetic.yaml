# A generated graph of any size and homophily; needs no download
id: synthetic
name: synthetic
format: synthetic
num_nodes: 500
num_classes: 4
homophily: 0.1
m: 5  # edges of each new node
mixing: uniform  # how edges between classes are spread: uniform or circular
features_from: null  # a data set whose nodes lend their features, such as cora; else they are Gaussian
seed: 0
score: accuracy
default_features: raw
nic_neighbors: in
