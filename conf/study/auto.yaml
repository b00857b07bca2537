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
  published:
    auto: {
      texas: 87.3, wisconsin: 88.4, cornell: 87.0, actor: 37.7, chameleon: 80.3, squirrel: 76.7, cora: 88.4,
      citeseer: 77.4, pubmed: 90.2, chameleon_filtered: 46.3, squirrel_filtered: 45.0, minesweeper: 97.9, tolokers: 85.9,
    }
budgets:
  quick:
    - only: {dataset: [texas, wisconsin, cornell, cora, chameleon_filtered, squirrel_filtered]}
  smoke:
    - {only: {dataset: texas}, set: {model.budget: smoke}}
