# Figure 6 of the CAGNN paper: accuracy against depth and against random edges
name: cagnn_figure6
title: CAGNN, Figure 6
about: The paper compares with the plain models alone. We also run CAGNN-GCN with the mixer add, which has no gate.
view: curves
common:
  dataset: [citeseer, chameleon]
  recipe: cagnn
  sweep.select: shared  # the paper's protocol
cells:
  - {<<: &depths {model.layers: [2, 4, 8, 16, 32]}, model: &models [cagnn_gcn, gcn, cagnn_gat, gat, cagnn_gin, gin]}
  - {<<: *depths, model: cagnn_gcn, model.mixer: add}
  - {<<: &noises {graph.noise: [0.0, 0.25, 0.5, 1.0, 2.0, 5.0]}, model: *models}
  - {<<: *noises, model: cagnn_gcn, model.mixer: add}
options:
  along:
    model.layers: Layers
    graph.noise: Random edges added for each existing one
  kin: [[cagnn_gcn, gcn, cagnn_gcn-mixer_add], [cagnn_gat, gat], [cagnn_gin, gin]]
claims:
  - says: With 16 layers, CAGNN-GCN beats both plain GCN and the mixer add.
    where: {model.layers: 16}
    best_of: [cagnn_gcn]
    beats: [gcn, cagnn_gcn-mixer_add]
  - says: With 500% random edges, CAGNN-GCN beats both plain GCN and the mixer add.
    where: {graph.noise: 5.0}
    best_of: [cagnn_gcn]
    beats: [gcn, cagnn_gcn-mixer_add]
budgets:
  quick:
    - {only: {model: [cagnn_gcn, gcn], model.layers: [2, 4, 16], graph.noise: [0.0, 1.0, 5.0]}, splits: 1, epochs: 150}
  smoke:
    - only: {model: cagnn_gcn, dataset: citeseer, model.layers: [2, 4], graph.noise: 1.0}
      splits: 1
