# No search, unless you add keys with +sweep.space.<key>=[...]
name: none  # The [sweep](sweeps.md) that `sweep=` chose.
sampler: grid  # `grid` or `tpe`.
space: {}  # The [values to search](#search-spaces), laid out like the config.
trials: null  # TPE's trials, or that many random points of a grid. Raising it keeps the finished ones.
workers: auto  # The processes that share the sweep; `auto` is one for each GPU, or else each core.
jobs: ${usual_jobs:}  # The Slurm jobs that share the work: 1, or 8 for a study.
job: 0  # Which of them this is; the launcher sets it.
pruner: none  # `halving` and `median` [stop poor trials early](sweeps.md#pruning).
prune_every: 50  # The epochs between the checks of `median`.
select: per_split  # `shared` [chooses one winner for all splits](sweeps.md#how-the-winners-are-chosen).
fresh: false  # `true` starts afresh, and leaves the old trials on disk.
winner_of: null  # `best.yaml` sets its sweep's number of trials, so that a rerun counts as tuned.
winners: null  # A sweep's `rerun.yaml` sets each split's point.
