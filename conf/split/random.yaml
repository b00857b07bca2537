# Twenty random splits, 60/20/20 within each class
name: random
indices: null  # some of them, as in [0,1]
train: 0.6
val: 0.2
count: 20
seed: 0
