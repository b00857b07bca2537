# The Pubmed citation graph
id: pubmed
name: pubmed
format: planetoid
stem: pubmed
score: accuracy
default_features: row_normalized
nic_neighbors: in
relations: geom-gcn/pubmed
