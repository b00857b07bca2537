# A reconstruction of PH-GCN, with exact attention over all nodes
_target_: hetero_bench.models.PHGCN
id: ph_gcn
name: ${model_label:}-reconstruction
paper: none
hidden: ${recipe:model.hidden,64}  # for each head
layers: ${recipe:model.layers,2}
dropout: ${recipe:model.dropout,0.5}
input_dropout: ${recipe:model.input_dropout,true}
heads: ${recipe:model.heads,1}
dimensions: ${recipe:model.dimensions,4}  # The size of the space in which distances are taken.
sharpness: ${recipe:model.sharpness,10.0}  # How fast attention falls with distance.
space:  # of sweep=model
  train:
    lr: log(1e-3,1e-1)
    weight_decay: [0.0, 0.000005, 0.00005, 0.0005, 0.005]
  model:
    dropout: uniform(0,0.7)
    hidden: [16, 32, 64]
    heads: [1, 2, 4]
    dimensions: [2, 4, 8]
    sharpness: log(1,30)
