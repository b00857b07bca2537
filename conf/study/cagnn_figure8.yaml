# Figure 8 of the CAGNN paper: the time of an epoch, with and without CAGNN
name: cagnn_figure8
title: CAGNN, Figure 8
about: >-
  A control is that CAGNN with its gate held open: the same graph.* keys, aggregation, depth, width and optimiser.
view: timing
common:
  dataset: [texas, wisconsin, actor, squirrel, chameleon, cornell, citeseer, pubmed, cora]
  recipe: cagnn
  split.indices: [[0]]
  train.epochs: 200
  sweep.select: shared  # the paper's protocol
cells:
  - {model: [gin, gat, gcn]}
  - {model: cagnn_gin, model._target_: hetero_bench.models.Ungated, model.name: gin-control}
  - {model: cagnn_gat, model._target_: hetero_bench.models.Ungated, model.name: gat-control}
  - {model: cagnn_gcn, model._target_: hetero_bench.models.Ungated, model.name: gcn-control}
  - {model: [cagnn_gin, cagnn_gat, cagnn_gcn]}
options:
  claims:
    - says: CAGNN costs little more than its plain model (which we take as at most 1.5 times the epoch).
      pairs: [[cagnn_gin, gin], [cagnn_gat, gat], [cagnn_gcn, gcn]]
      most_ratio: 1.5
    - says: The gate itself costs little (at most 1.5 times the control's epoch).
      pairs: [[cagnn_gin, gin-control], [cagnn_gat, gat-control], [cagnn_gcn, gcn-control]]
      most_ratio: 1.5
budgets:
  quick:
    - {epochs: 30}
  smoke:
    - only: {dataset: texas, model: [gcn, gcn-control, cagnn_gcn]}
