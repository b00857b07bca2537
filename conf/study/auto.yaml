# model=auto, with one setting, beside the best published score of each graph
name: auto
title: model=auto beside the records
about: >-
  The published score under each of ours is that graph's record: the best credible one, each from a different tuned
  model. The high scores on unfiltered Chameleon and Squirrel, ours and the records alike, rest on duplicate nodes that
  leak labels between the splits. Their filtered versions have none.
common: {model: auto}
cells:
  - dataset: [texas, wisconsin, cornell, actor, chameleon, squirrel, cora, citeseer, pubmed]
  - dataset: [chameleon_filtered, squirrel_filtered, minesweeper, tolokers]
options:
  sections: [dataset.score]
  published:  # docs/auto.md gives each one's source
    auto: {
      texas: 87.57, wisconsin: 90.00, cornell: 87.30, actor: 38.03, chameleon: 80.33, squirrel: 76.71, cora: 88.49,
      citeseer: 77.99, pubmed: 90.30, chameleon_filtered: 46.29, squirrel_filtered: 45.01, minesweeper: 99.07,
      tolokers: 85.91,
    }
budgets:
  quick:
    - only: {dataset: [texas, wisconsin, cornell, cora, chameleon_filtered, squirrel_filtered]}
  smoke:
    - {only: {dataset: texas}, set: {model.budget: smoke}}
