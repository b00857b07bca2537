# Figure 1a of "On Local Aggregation": accuracy and NIC on MixHop's graphs
name: la_figure1a
title: On Local Aggregation, Figure 1a
about: The paper copies MixHop's curve from its authors. Ours is trained, with their settings for these graphs.
view: homophily
common:
  sweep.select: shared  # the paper's protocol
cells:
  - dataset: mixhop
    model: [gcn, sage, mlp, mixhop]
    dataset.homophily: [0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]
    train.seeds: 10
options:
  published_correlations:
    mixhop: {nic: 0.997, homophily: 0.970}
claims:
  - says: GraphSage is at least as good as MixHop at every level, to within a point.
    best_of: [sage]
    beats: [mixhop]
    margin: 1
budgets:
  quick:
    - {epochs: 400, seeds: 2}
    - {where: {model: [gcn, sage, mlp]}, set: {model.hidden: 64}}
  smoke:
    - only: {dataset.homophily: [0.0, 0.5, 0.9], model: [gcn, mixhop]}
      set: {model.hidden: 16}
