# One of PyG's data sets: dataset._target_=Planetoid +dataset.args.name=Cora
id: pyg
format: pyg
name: ${dataset_label:}
_target_: null
args: {}
ignore: null  # this and the next nine are as in files.yaml; the columns are feature_0, feature_1, ...
keep: null
categories: null
scale: true
weight: null
time: null
as_of: null
unlabeled: null
directed: null
score: auto
default_features: raw
nic_neighbors: in
