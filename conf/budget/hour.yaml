# Up to about an hour on two cores, for the studies that define it; else as quick
name: hour
usual: {epochs: 200, splits: 2, seeds: 1, trials: 4}
epochs: null
splits: null
seeds: null
trials: null
