# SGC: logistic regression on propagated features
_target_: hetero_bench.models.SGC
id: sgc
name: ${model_label:}
paper: authors
hops: ${recipe:model.hops,2}
dropout: ${recipe:model.dropout,0.0}  # of the features
space:  # of sweep=model
  train:
    lr: [0.01, 0.05, 0.2]
    weight_decay: [0.0, 0.000005, 0.00005, 0.0005, 0.005]
  model:
    hops: int(1,3)
