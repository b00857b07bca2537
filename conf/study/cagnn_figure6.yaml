# Figure 6 of the CAGNN paper: accuracy against depth and against random edges, with controls
name: cagnn_figure6
title: CAGNN, Figure 6
about: >-
  A control is that CAGNN with its gate held open: the same graph.* keys, aggregation, depth, width and optimiser.
view: curves
common:
  dataset: [citeseer, chameleon]
  recipe: cagnn
  sweep.select: shared  # the paper's protocol
cells:
  - {<<: &depths {model.layers: [2, 4, 8, 16, 32]}, model: &models [cagnn_gcn, gcn, cagnn_gat, gat, cagnn_gin, gin]}
  - {<<: *depths, model: cagnn_gin, model._target_: hetero_bench.models.Ungated, model.name: gin-control}
  - {<<: *depths, model: cagnn_gat, model._target_: hetero_bench.models.Ungated, model.name: gat-control}
  - {<<: *depths, model: cagnn_gcn, model._target_: hetero_bench.models.Ungated, model.name: gcn-control}
  - {<<: &noises {graph.noise: [0.0, 0.25, 0.5, 1.0, 2.0, 5.0]}, model: *models}
  - {<<: *noises, model: cagnn_gin, model._target_: hetero_bench.models.Ungated, model.name: gin-control}
  - {<<: *noises, model: cagnn_gat, model._target_: hetero_bench.models.Ungated, model.name: gat-control}
  - {<<: *noises, model: cagnn_gcn, model._target_: hetero_bench.models.Ungated, model.name: gcn-control}
options:
  along:
    model.layers: Layers
    graph.noise: Random edges added for each existing one
  kin: [[cagnn_gcn, gcn, gcn-control], [cagnn_gat, gat, gat-control], [cagnn_gin, gin, gin-control]]
claims:
  - says: With 16 layers, CAGNN-GCN beats both plain GCN and its control.
    where: {model.layers: 16}
    best_of: [cagnn_gcn]
    beats: [gcn, gcn-control]
  - says: With 500% random edges, CAGNN-GCN beats both plain GCN and its control.
    where: {graph.noise: 5.0}
    best_of: [cagnn_gcn]
    beats: [gcn, gcn-control]
budgets:
  quick:
    - {only: {model: [cagnn_gcn, gcn, gcn-control], model.layers: [2, 4, 16], graph.noise: [0.0, 1.0, 5.0]}, splits: 1, epochs: 150}
  smoke:
    - only: {model: [cagnn_gcn, gcn-control], dataset: citeseer, model.layers: [2, 4], graph.noise: 1.0}
      splits: 1
