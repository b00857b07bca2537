# GraphLand's fraudulent websites; 2,890,331 nodes
id: web_fraud
name: web_fraud
format: graphland
stem: web-fraud
official_split: RL
directed: false  # true keeps the direction, which the benchmark drops
published_nodes: 2890331
published_edges: 12895369
score: average_precision
default_features: raw
nic_neighbors: in
