# GraphLand's categories of products that were bought together; 46,563 nodes
id: hm_categories
name: hm_categories
format: graphland
stem: hm-categories
official_split: RL  # [GraphLand's split](data.md#the-large-benchmarks): `RL`, `RH`, `TH` or `THI`.
published_nodes: 46563  # The nodes that a file without a checksum must give.
published_edges: 10730995  # The edges that it must give, to within 0.01%.
score: accuracy
default_features: raw
nic_neighbors: in
