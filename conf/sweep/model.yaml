# 50 trials of TPE over the space in the model's own file
defaults: [none, _self_]
name: model
sampler: tpe
trials: 50
