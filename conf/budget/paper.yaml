# The full protocol
name: paper
usual: {}
epochs: null  # at most this many in every cell, whatever the study's own cuts are
splits: null
seeds: null
trials: null  # of a sweep
