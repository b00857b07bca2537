# @package _global_
# 50 trials of TPE over the space in the model's own file, with one rule for stopping
defaults: [none@sweep, _self_]
sweep:
  name: model
  sampler: tpe
  trials: 50
train:  # the same for every model, whatever its recipe or its own file says
  epochs: 5000
  patience: 500
  stop: either
  min_epochs: 0
  select: val_score
