# The grid of "On Local Aggregation": 216 points
defaults: [none, _self_]
name: local_aggregation
space:
  train:
    lr: [0.005, 0.05, 0.1]
    weight_decay: [0.0, 0.00005, 0.0005]
  model:
    dropout: [0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7]
    hidden: [256, 512, 1024]
