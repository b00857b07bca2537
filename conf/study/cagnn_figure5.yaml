# Figure 5 of the CAGNN paper: each class's accuracy beside its H_neighbor
name: cagnn_figure5
title: CAGNN, Figure 5
view: classes
common:
  sweep.select: shared  # the paper's protocol
cells:
  - {model: cagnn_gcn, dataset: [cora, citeseer, pubmed, chameleon, squirrel, actor]}
budgets:
  smoke:
    - only: {dataset: cora}
