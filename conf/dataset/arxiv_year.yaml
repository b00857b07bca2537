# The year of an arXiv paper, from directed citations; 169,343 nodes
id: arxiv_year
name: arxiv_year
format: linkx
stem: arxiv-year
directed: true
default_neighbors: in  # The default of `graph.neighbors`.
score: accuracy
default_features: raw
nic_neighbors: in
