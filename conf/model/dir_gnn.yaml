# Dir-GNN: separate weights for the two directions of an edge
_target_: hetero_bench.models.DirGNN
id: dir_gnn
name: ${model_label:}
paper: authors
hidden: ${recipe:model.hidden,64}
layers: ${recipe:model.layers,2}
dropout: ${recipe:model.dropout,0.5}
alpha: ${recipe:model.alpha,0.5}  # The weight of `graph.neighbors` against the reverse direction.
space:  # of sweep=model
  train:
    lr: log(1e-3,1e-1)
    weight_decay: [0.0, 0.000005, 0.00005, 0.0005, 0.005]
  model:
    dropout: [0.0, 0.2, 0.5]
    hidden: [64, 128, 256]
    layers: int(2,6)
    alpha: [0.0, 0.5, 1.0]
