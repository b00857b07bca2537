# MixHop's ten generated graphs, one for each dataset.homophily from 0 to 0.9
id: mixhop
name: mixhop
format: mixhop
homophily: 0.1
score: accuracy
default_features: standardized  # the two features are signed, and of the order of 300
nic_neighbors: in
