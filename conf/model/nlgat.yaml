# Non-local GAT: a convolution along nodes sorted by a learned score
_target_: hetero_bench.models.NLGNN
id: nlgat
name: ${model_label:}
paper: authors
encoder: gat  # `mlp`, `gcn` or `gat`.
hidden: ${recipe:model.hidden,64}  # for each head
heads: ${recipe:model.heads,8}  # The attention heads.
dropout: ${recipe:model.dropout,0.5}
input_dropout: ${recipe:model.input_dropout,false}
kernel: ${recipe:model.kernel,5}  # The length of the convolution along the sorted nodes.
sequence_dropout: ${recipe:model.sequence_dropout,0.5}  # The dropout within it.
space:  # of sweep=model
  train:
    lr: log(1e-3,1e-1)
    weight_decay: [0.0, 0.000005, 0.00005, 0.0005, 0.005]
  model:
    dropout: [0.0, 0.5, 0.8]
    sequence_dropout: [0.0, 0.5]
    hidden: [16, 48, 96]
    kernel: [3, 5]
