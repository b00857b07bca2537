# FSGNN: a learned choice among the features of several hops
_target_: hetero_bench.models.FSGNN
id: fsgnn
name: ${model_label:}
paper: authors
hidden: ${recipe:model.hidden,64}
hops: ${recipe:model.hops,3}
dropout: ${recipe:model.dropout,0.5}
normalize: ${recipe:model.normalize,true}  # Whether each branch is normalised.
selector_lr: ${recipe:model.selector_lr,null}  # The selector's learning rate, or else `train.lr`.
selector_decay: ${recipe:model.selector_decay,null}  # The selector's decay, or else `train.weight_decay`.
output_decay: ${recipe:model.output_decay,null}  # The last layer's decay, or else `train.weight_decay`.
space:  # of sweep=model
  train:
    lr: [0.005, 0.01]
    weight_decay: [0.0, 0.0001, 0.001]
  model:
    dropout: [0.5, 0.6, 0.7]
    selector_lr: [0.005, 0.01, 0.02, 0.04]
    selector_decay: [0.0, 0.0001, 0.001, 0.01, 0.1]
    output_decay: [0.0, 0.0001, 0.001]
