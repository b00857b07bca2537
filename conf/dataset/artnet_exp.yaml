# GraphLand's artists who make explicit content; 50,405 nodes
id: artnet_exp
name: artnet_exp
format: graphland
stem: artnet-exp
official_split: RL
published_nodes: 50405
published_edges: 280348
score: average_precision
default_features: raw
nic_neighbors: in
