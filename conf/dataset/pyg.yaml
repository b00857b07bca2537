# One of PyG's data sets: dataset._target_=Planetoid +dataset.args.name=Cora
id: pyg  # Finds the recipes and published scores.
format: pyg
name: ${dataset_label:}
_target_: null  # A class in `torch_geometric.datasets`, or a full import path.
args: {}  # Its arguments, as in `+dataset.args.name=Cora`.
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
