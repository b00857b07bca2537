# Figure 2 of "On Local Aggregation": accuracy, NIC and the MAP bound on generated graphs
name: la_figure2
title: On Local Aggregation, Figure 2
about: >-
  The paper gives no m, feature distribution or training settings. Ours: 10,000 nodes, split twice 20/10/70, 16 Gaussian
  features of unit variance with a mean of 1.5 on the class's own, two hidden layers of 64, dropout 0.1 between them, Adam
  at 0.01. Its correlations are for one unstated m, and stand here beside each. The models and NIC have no self-loops: the
  paper's correlation of 0.0 needs a curve that is symmetric about homophily 0.5, and a self-loop favours high homophily.
view: homophily
cells:
  - dataset: synthetic
    model: [gcn, sage, mlp]
    dataset.num_classes: [2, 4]
    dataset.m: [2, 5, 10]
    dataset.homophily: [0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0]
    dataset.seed: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
common:
  sweep.select: shared  # the paper's protocol
  dataset.num_nodes: 10000
  split.train: 0.2
  split.val: 0.1
  split.count: 2  # the fewest that let a claim be tested
  graph.self_loops: false
  model.dropout: 0.1
  model.input_dropout: false
  train.epochs: 2000
options:
  nic: nic_no_loops
  panels: [dataset.num_classes, dataset.m]
  published_correlations:
    "num_classes=2,": {nic: 0.948, homophily: 0.0}
    "num_classes=4,": {nic: 0.948, homophily: 0.790}
claims:
  - says: With two classes and homophily 0, GCN beats MLP.
    where: {dataset.num_classes: 2, dataset.homophily: 0.0}
    best_of: [gcn]
    beats: [mlp]
    on_average: true
  - says: With two classes and homophily 0.5, MLP beats GCN.
    where: {dataset.num_classes: 2, dataset.homophily: 0.5}
    best_of: [mlp]
    beats: [gcn]
    on_average: true
  - says: GraphSage is never much worse than MLP (which we take as 3 points).
    best_of: [sage]
    beats: [mlp]
    margin: 3
budgets:
  quick:
    - {only: {dataset.seed: 0}, splits: 1, epochs: 100, set: {model.hidden: 32}}
  smoke:
    - only: {dataset.seed: 0, dataset.num_classes: 2, dataset.m: 2, dataset.homophily: [0.0, 0.5, 1.0], model: [gcn, mlp]}
      set: {dataset.num_nodes: 300}
