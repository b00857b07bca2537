# APPNP: an MLP whose logits spread by personalised PageRank
_target_: hetero_bench.models.APPNP
id: appnp
name: ${model_label:}
paper: authors
hidden: ${recipe:model.hidden,64}
layers: ${recipe:model.layers,2}
dropout: ${recipe:model.dropout,0.5}
input_dropout: ${recipe:model.input_dropout,true}
hops: ${recipe:model.hops,10}  # The steps of propagation.
alpha: ${recipe:model.alpha,0.1}  # The chance of returning to the start.
space:  # of sweep=model
  train:
    lr: log(1e-3,1e-1)
    weight_decay: [0.0, 0.000005, 0.00005, 0.0005, 0.005]
  model:
    dropout: uniform(0,0.7)
    alpha: [0.1, 0.2, 0.5, 0.9]
