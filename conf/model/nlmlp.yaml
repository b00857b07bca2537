# Non-local MLP: a convolution along nodes sorted by a learned score
_target_: hetero_bench.models.NLGNN
id: nlmlp
name: ${model_label:}
paper: authors
encoder: mlp
hidden: ${recipe:model.hidden,64}
dropout: ${recipe:model.dropout,0.5}
input_dropout: ${recipe:model.input_dropout,true}
kernel: ${recipe:model.kernel,5}
sequence_dropout: ${recipe:model.sequence_dropout,0.5}
space:  # of sweep=model
  train:
    lr: log(1e-3,1e-1)
    weight_decay: [0.0, 0.000005, 0.00005, 0.0005, 0.005]
  model:
    dropout: [0.0, 0.5, 0.8]
    sequence_dropout: [0.0, 0.5]
    hidden: [16, 48, 96]
    kernel: [3, 5]
