# A few epochs of a few cells, to see that everything runs
name: smoke
usual: {epochs: 3, splits: 2, seeds: 1, trials: 2}
epochs: null
splits: null
seeds: null
trials: null
