# H2GCN with one round over one- and two-hop neighbours
_target_: hetero_bench.models.H2GCN
id: h2gcn1
name: ${model_label:}
paper: authors
hidden: ${recipe:model.hidden,64}
layers: 1
dropout: ${recipe:model.dropout,0.5}
relu: ${recipe:model.relu,true}  # Whether the embedding has a ReLU.
space:  # of sweep=model: the authors' grid
  train:
    lr: [0.01]
    weight_decay: [0.00002, 0.001]
  model:
    dropout: [0.0, 0.5]
    relu: [true, false]
