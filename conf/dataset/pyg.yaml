# One of PyG's data sets: dataset._target_=Planetoid +dataset.args.name=Cora
id: pyg
format: pyg
name: ${dataset_label:}
_target_: null
args: {}
score: accuracy
default_features: raw
nic_neighbors: in
