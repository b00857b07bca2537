# Gender in the Pokec social network; 1,632,803 nodes
id: pokec
name: pokec
format: linkx
stem: pokec
directed: false  # true keeps the direction, which the benchmark drops
published_nodes: 1632803
published_edges: 30622564
score: accuracy
default_features: raw
nic_neighbors: in
