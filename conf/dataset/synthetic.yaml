# A generated graph of any size and homophily; needs no download
id: synthetic
name: synthetic
format: synthetic
num_nodes: 500  # The number of nodes.
num_classes: 4  # The number of classes.
homophily: 0.1  # A class's compatibility with itself, or a [stored family's](data.md#stored-families) level.
m: 5  # The edges of each new node.
mixing: uniform  # How other classes share the rest: `uniform`, or `circular`, halving with each step around a circle.
features_from: null  # A stored data set, such as `cora`, that lends the features.
seed: 0  # Seeds the generator.
score: accuracy
default_features: raw
nic_neighbors: in
