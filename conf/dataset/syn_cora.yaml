# H2GCN's generated graphs with the features of Cora, three for each dataset.homophily
id: syn_cora
name: syn_cora
format: h2gcn
stem: syn-cora
homophily: 0.1
replicate: 1  # Which of a level's three graphs: 1, 2 or 3.
score: accuracy
default_features: row_normalized
nic_neighbors: in
