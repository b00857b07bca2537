# CAGNN's gate over GAT
_target_: hetero_bench.models.CAGNN
id: cagnn_gat
name: ${model_label:}
paper: cagnn
hidden: ${recipe:model.hidden,64}
layers: ${recipe:model.layers,2}
dropout: ${recipe:model.dropout,0.5}
input_dropout: ${recipe:model.input_dropout,true}
conv: gat
conv_args: {}
mixer: gate
norm: l2
variant: code
aggregation: auto
space:  # of sweep=model
  train:
    lr: log(1e-3,1e-1)
    weight_decay: [0.0, 0.000005, 0.00005, 0.0005, 0.005]
  model:
    dropout: uniform(0,0.7)
    hidden: [32, 64, 128]
    layers: int(1,3)
  graph:
    neighbors: [both, out, in]
