# FAGCN: edge weights that may be negative
_target_: hetero_bench.models.FAGCN
id: fagcn
name: ${model_label:}
paper: authors
hidden: ${recipe:model.hidden,64}
layers: ${recipe:model.layers,2}
dropout: ${recipe:model.dropout,0.5}
input_dropout: ${recipe:model.input_dropout,true}
epsilon: ${recipe:model.epsilon,0.3}  # The weight of the first state.
space:  # of sweep=model
  train:
    lr: log(1e-3,1e-1)
    weight_decay: [0.0, 0.000005, 0.00005, 0.0005, 0.005]
  model:
    dropout: uniform(0,0.7)
    hidden: [32, 64]
    layers: int(1,4)
    epsilon: uniform(0.1,1)
