# GraphLand's crowd workers who were banned; 11,758 nodes
id: tolokers_2
name: tolokers_2
format: graphland
stem: tolokers-2
official_split: RL
score: average_precision
default_features: raw
nic_neighbors: in
