# Planetoid's one split of Cora, Citeseer and Pubmed
name: public
indices: null
