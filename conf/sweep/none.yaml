# No search, unless you add keys with +sweep.space.<key>=[...]
name: none
sampler: grid  # grid, tpe
space: {}  # mirrors the config tree
trials: null  # how many for tpe; on a grid, that many of its points at random
workers: auto  # processes: one per GPU, or else one per core
jobs: ${usual_jobs:}  # cluster jobs that share the work: 1, or 8 for `hetero-bench study`
job: 0  # which of them this is; set by the launcher
pruner: none  # none, median, halving
prune_every: 50  # epochs, for median
select: per_split  # each split chooses on its own validation nodes; shared is the papers' one winner for all
fresh: false  # true starts afresh, and leaves the old trials
winner_of: null  # set by best.yaml: the number of trials that chose its settings
winners: null  # set by a sweep's rerun.yaml: the point of each split
