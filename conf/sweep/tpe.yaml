# 50 trials of Optuna's TPE over ranges, starting from the recipe
defaults: [none, _self_]
name: tpe
sampler: tpe
trials: 50
space:
  train:
    lr: log(1e-4,1e-1)
    weight_decay: [0.0, 0.000005, 0.00005, 0.0005, 0.005]  # a list, as no log range holds 0
  model:
    dropout: uniform(0,0.7)
    hidden: [64, 128, 256, 512]
