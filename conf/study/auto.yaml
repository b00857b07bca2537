# model=auto, with one setting, beside the best published score of each graph
name: auto
title: model=auto beside the records
about: >-
  The published score under each of ours is that graph's record: the best credible one, each from a different tuned
  model. The high scores on unfiltered Chameleon and Squirrel, ours and the records alike, rest on duplicate nodes that
  leak labels between the splits. Their filtered versions have none.
common: {model: auto}
cells:
  - dataset: &nine [texas, wisconsin, cornell, actor, chameleon, squirrel, cora, citeseer, pubmed]
  - dataset: [chameleon_filtered, squirrel_filtered, minesweeper, tolokers]
options:
  sections: [dataset.score]
  published:
    auto: {
      texas: 87.3, wisconsin: 88.4, cornell: 87.0, actor: 37.7, chameleon: 80.3, squirrel: 76.7, cora: 88.4,
      citeseer: 77.4, pubmed: 90.2, chameleon_filtered: 46.3, squirrel_filtered: 45.0, minesweeper: 97.9, tolokers: 85.9,
    }
claims:
  - says: It averages at least 78.0 over the nine graphs, where the records average 79.3.
    best_of: [auto]
    over: *nine
    on_average: true
    at_least: 78.0
  - says: On none of the nine is it more than 3.5 below the record.
    best_of: [auto]
    over: *nine
    margin: 3.5
    at_least: {
      texas: 87.3, wisconsin: 88.4, cornell: 87.0, actor: 37.7, chameleon: 80.3, squirrel: 76.7, cora: 88.4,
      citeseer: 77.4, pubmed: 90.2,
    }
  - says: It reaches 45 and 43.5 on filtered Chameleon and Squirrel.
    best_of: [auto]
    over: [chameleon_filtered, squirrel_filtered]
    at_least: {chameleon_filtered: 45, squirrel_filtered: 43.5}
  - says: It reaches a ROC AUC of 95 on Minesweeper and 84 on Tolokers.
    best_of: [auto]
    over: [minesweeper, tolokers]
    at_least: {minesweeper: 95, tolokers: 84}
budgets:
  quick:
    - only: {dataset: [texas, wisconsin, cornell, cora, chameleon_filtered, squirrel_filtered]}
  smoke:
    - {only: {dataset: texas}, set: {model.budget: smoke}}
