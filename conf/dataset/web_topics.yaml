# GraphLand's topics of websites; 2,890,331 nodes
id: web_topics
name: web_topics
format: graphland
stem: web-topics
official_split: RL
directed: false  # true keeps the direction, which the benchmark drops
published_nodes: 2890331
published_edges: 12895369
score: accuracy
default_features: raw
nic_neighbors: in
