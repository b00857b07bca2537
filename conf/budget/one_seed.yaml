# The full protocol, with one seed
name: one_seed
usual: {}
epochs: null
splits: null
seeds: null
trials: null
