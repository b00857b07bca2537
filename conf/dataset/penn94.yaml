# Gender in a university's Facebook network; 41,554 nodes
id: penn94
name: penn94
format: linkx
stem: fb100-Penn94
score: accuracy
default_features: raw
nic_neighbors: in
