# The data set's own splits, else ten random ones
name: auto
indices: null
train: 0.6
per_class: null
val: 0.2
count: 10
seed: 0
