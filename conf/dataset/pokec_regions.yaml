# GraphLand's home regions of Pokec's users; 1,632,803 nodes
id: pokec_regions
name: pokec_regions
format: graphland
stem: pokec-regions
official_split: RL
directed: false  # true keeps the direction, which the benchmark drops
published_nodes: 1632803
published_edges: 30622564
score: accuracy
default_features: raw
nic_neighbors: in
