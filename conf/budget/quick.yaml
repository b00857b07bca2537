# At most about ten minutes on two cores
name: quick
usual: {epochs: 200, splits: 2, seeds: 1, trials: 4}
epochs: null  # at most this many in every cell, whatever the study's own cuts are
splits: null
seeds: null
trials: null  # of a sweep
