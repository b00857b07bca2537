# Train and validate on the oldest nodes, in the graph as it stood then, and test on the newest
name: time
indices: null  # there is only one
train: 0.6
val: 0.2
