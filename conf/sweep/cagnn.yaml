# The CAGNN paper's grid of 27 points
defaults: [none, _self_]
name: cagnn
space:
  train:
    lr: [0.001, 0.01, 0.05]
    weight_decay: [0.0, 0.00005, 0.0005]
  model:
    dropout: [0.0, 0.1, 0.5]
