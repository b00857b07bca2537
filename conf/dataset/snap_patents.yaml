# The year of a US patent, from directed citations; 2,923,922 nodes
id: snap_patents
name: snap_patents
format: linkx
stem: snap-patents
directed: true
default_neighbors: in
published_nodes: 2923922
published_edges: 13975791
score: accuracy
default_features: raw
nic_neighbors: in
