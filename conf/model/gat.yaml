# Graph attention network with one head
_target_: hetero_bench.models.GAT
id: gat
name: ${model_label:}
paper: cagnn
hidden: ${recipe:model.hidden,64}
layers: ${recipe:model.layers,2}
dropout: ${recipe:model.dropout,0.5}
input_dropout: ${recipe:model.input_dropout,true}
space:  # of sweep=model
  train:
    lr: log(1e-3,1e-1)
    weight_decay: [0.0, 0.000005, 0.00005, 0.0005, 0.005]
  model:
    dropout: uniform(0,0.7)
    hidden: [64, 128, 256, 512]
    layers: int(2,3)
  graph:
    neighbors: [both, out, in]
