# GraphLand's categories of products that were bought together; 46,563 nodes
id: hm_categories
name: hm_categories
format: graphland
stem: hm-categories
official_split: RL  # RL, RH, TH, THI
published_nodes: 46563
published_edges: 10730995
score: accuracy
default_features: raw
nic_neighbors: in
