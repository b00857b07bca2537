# The full protocol
name: paper
usual: {}
epochs: null
splits: null
seeds: null
trials: null
