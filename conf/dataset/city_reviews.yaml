# GraphLand's authors of fraudulent reviews; 148,801 nodes
id: city_reviews
name: city_reviews
format: graphland
stem: city-reviews
official_split: RL  # only RL or RH, as it has no times
published_nodes: 148801
published_edges: 1165415
score: average_precision
default_features: raw
nic_neighbors: in
