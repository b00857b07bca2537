# At most about ten minutes on two cores
name: quick  # The [budget](studies.md#budgets-and-parts-of-a-study) that `budget=` chose.
usual: {epochs: 200, splits: 2, seeds: 1, trials: 4}  # The limits that come before a study's own cuts.
epochs: null  # The most epochs in any cell, whatever the study's cuts are.
splits: null  # The most splits.
seeds: null  # The most seeds.
trials: null  # The most trials of a sweep.
