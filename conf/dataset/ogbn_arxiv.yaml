# The subject of an arXiv paper, split by time; 169,343 nodes
id: ogbn_arxiv
name: ogbn_arxiv
format: ogbn_arxiv
score: accuracy
default_features: raw
nic_neighbors: both
