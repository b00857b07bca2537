# Figure 8 of the CAGNN paper: the time of an epoch, with and without CAGNN
name: cagnn_figure8
title: CAGNN, Figure 8
about: >-
  The mixer add has no gate, and differs from its CAGNN in nothing else. The verdicts hold for our code on the device that
  the caption names, and say nothing of the authors' own times.
view: timing
common:
  dataset: [texas, wisconsin, actor, squirrel, chameleon, cornell, citeseer, pubmed, cora]
  recipe: cagnn
  split.indices: [[0]]
  train.epochs: 200
  sweep.select: shared  # the paper's protocol
cells:
  - {model: [gin, gat, gcn]}
  - {model: [cagnn_gin, cagnn_gat, cagnn_gcn], model.mixer: [add, gate]}
options:
  claims:
    - says: CAGNN costs little more than its plain model (which we take as at most 1.5 times the epoch).
      pairs: [[cagnn_gin, gin], [cagnn_gat, gat], [cagnn_gcn, gcn]]
      most_ratio: 1.5
    - says: The gate itself costs little (at most 1.5 times the epoch with the mixer add).
      pairs: [[cagnn_gin, cagnn_gin-mixer_add], [cagnn_gat, cagnn_gat-mixer_add], [cagnn_gcn, cagnn_gcn-mixer_add]]
      most_ratio: 1.5
budgets:
  quick:
    - {epochs: 30}
  smoke:
    - only: {dataset: texas, model: [gcn, cagnn_gcn]}
