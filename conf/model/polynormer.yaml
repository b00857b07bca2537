# Polynormer: local attention layers, and then global ones in linear time
_target_: hetero_bench.models.Polynormer
id: polynormer
name: ${model_label:}
paper: authors
hidden: ${recipe:model.hidden,64}  # of each head
heads: ${recipe:model.heads,1}
layers: ${recipe:model.layers,3}  # the local ones
global_layers: ${recipe:model.global_layers,2}  # The layers after the local `layers`.
local_epochs: ${recipe:model.local_epochs,100}  # The epochs before they join.
dropout: ${recipe:model.dropout,0.3}
feature_dropout: ${recipe:model.feature_dropout,0.2}
global_dropout: ${recipe:model.global_dropout,null}  # Their dropout rate, or else `dropout`.
beta: ${recipe:model.beta,null}  # The start of β; `null` learns it through a sigmoid.
pre_norm: ${recipe:model.pre_norm,false}  # Whether a norm precedes each local layer.
space:  # of sweep=model
  train:
    lr: log(3e-4,1e-2)
  model:
    dropout: [0.2, 0.3, 0.5, 0.7]
    layers: int(2,10)
    global_layers: int(1,3)
    heads: [1, 2, 8]
