# LINKX: MLPs on the features and on the rows of the adjacency matrix
_target_: hetero_bench.models.LINKX
id: linkx
name: ${model_label:}
paper: authors
hidden: ${recipe:model.hidden,64}
layers: ${recipe:model.layers,2}  # of the last MLP
dropout: ${recipe:model.dropout,0.5}
edge_layers: ${recipe:model.edge_layers,1}  # The layers on the adjacency matrix's rows.
feature_layers: ${recipe:model.feature_layers,1}  # The layers on the features.
space:  # of sweep=model
  train:
    lr: [0.002, 0.01, 0.05]
  model:
    dropout: [0.0, 0.5]
    hidden: [64, 128, 256, 512]
    layers: int(1,4)
    edge_layers: [1, 2]
    feature_layers: [1, 2]
