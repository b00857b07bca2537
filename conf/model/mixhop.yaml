# MixHop: powers of the adjacency matrix side by side
_target_: hetero_bench.models.MixHop
id: mixhop
name: ${model_label:}
paper: authors
hidden: ${recipe:model.hidden,64}  # of all powers together
hops: ${recipe:model.hops,2}
dropout: ${recipe:model.dropout,0.5}
input_dropout: ${recipe:model.input_dropout,true}
feature_dropout: ${recipe:model.feature_dropout,0.5}  # The dropout rate of the input.
penalty: ${recipe:model.penalty,0.001}  # The penalty on the output powers' weights.
whole_graph_norm: ${recipe:model.whole_graph_norm,false}  # Whether MixHop takes [its authors' norm](models.md#the-baselines).
space:  # of sweep=model
  train:
    lr: log(1e-2,1)
    weight_decay: [0.0, 0.000005, 0.00005, 0.0005, 0.005]
    optimizer: [sgd, adam]
  model:
    dropout: uniform(0,0.9)
    feature_dropout: uniform(0,0.7)
    hidden: [64, 192]
