# GCNII: a deep GCN with initial residuals and identity mapping
_target_: hetero_bench.models.GCNII
id: gcnii
name: ${model_label:}
paper: authors
hidden: ${recipe:model.hidden,64}
layers: ${recipe:model.layers,8}
dropout: ${recipe:model.dropout,0.5}
input_dropout: ${recipe:model.input_dropout,true}
alpha: ${recipe:model.alpha,0.5}  # The weight of the first state.
theta: ${recipe:model.theta,1.0}  # The paper's λ.
space:  # of sweep=model
  train:
    lr: log(1e-3,1e-1)
    weight_decay: [0.0, 0.000005, 0.00005, 0.0005, 0.005]
  model:
    dropout: uniform(0,0.7)
    layers: [2, 4, 8, 16, 32]
    alpha: uniform(0.1,0.9)
    theta: [0.5, 1.0, 1.5]
