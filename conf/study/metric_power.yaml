# Beyond the papers: which graph metric best predicts a GNN's gain over an MLP
name: metric_power
title: Which metric predicts the gain of a GNN?
about: >-
  Every model has the same settings on every graph: two layers of 64, dropout 0.5 between them, the undirected graph. NIC
  is taken on that graph too. The gain is in points of the graph's own score. The graphs of one family are not
  independent, so the intervals are somewhat too narrow.
view: metric_power
common:
  model: [mlp, gcn, sage, cagnn_gcn]
  recipe: none
  model.layers: 2
  model.input_dropout: false
  dataset.nic_neighbors: both
cells:
  - dataset: [
      texas, wisconsin, cornell, cornell_corrected, actor, chameleon, squirrel, cora, citeseer, pubmed,
      chameleon_filtered, squirrel_filtered, minesweeper, tolokers, roman_empire, amazon_ratings, questions,
    ]
  - dataset: [mixhop, syn_cora, syn_products]
    dataset.homophily: [0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]
  - dataset: synthetic
    dataset.num_nodes: 2000
    dataset.num_classes: [2, 4, 8]
    dataset.homophily: [0.0, 0.2, 0.4, 0.6, 0.8]
budgets:
  quick:
    - {only: {model: [mlp, gcn, sage]}, epochs: 150}
    - {where: {dataset: [mixhop, pubmed, tolokers, minesweeper, syn_products, roman_empire, amazon_ratings, questions]}, splits: 1}
  smoke:
    - only: {model: [mlp, gcn], dataset: [texas, synthetic], dataset.num_classes: 2, dataset.homophily: [0.0, 0.4, 0.8]}
    - {where: {dataset: synthetic}, set: {dataset.num_nodes: 200}}
