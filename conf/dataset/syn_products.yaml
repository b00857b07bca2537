# H2GCN's generated graphs with the features of ogbn-products, three for each dataset.homophily
id: syn_products
name: syn_products
format: h2gcn
stem: syn-products
homophily: 0.1
replicate: 1
score: accuracy
default_features: raw
nic_neighbors: in
