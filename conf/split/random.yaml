# Twenty random splits, 60/20/20 within each class
name: random  # The [kind of split](data.md#splits) that `split=` chose.
indices: null  # Only these splits, as in `[0,1]`. The score is then called partial.
train: 0.6  # The share of training nodes.
per_class: null  # The number of training nodes of each class, in place of that share.
val: 0.2  # The share of validation nodes.
count: 20  # The number of random splits.
seed: 0  # Seeds the random splits.
