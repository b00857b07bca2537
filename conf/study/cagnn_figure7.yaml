# Figure 7 of the CAGNN paper: histograms of the gate's α by layer
name: cagnn_figure7
title: CAGNN, Figure 7
about: >-
  The paper does not say which epoch it plots, and we take the best. The last one gives the same on Cora and Squirrel. The
  authors' code calls the weight of a node's own state "a", which is 1 - α. That would explain Cora, but no other panel.
view: gates
common:
  sweep.select: shared  # the paper's protocol
cells:
  - {model: cagnn_gcn, dataset: [cora, squirrel, actor]}
options:
  claims:
    - {says: "On Cora most nodes take in their neighbours (a median α above 0.5 in layer 1).", dataset: cora, layer: 1, low: 0.5, high: 1}
    - {says: "On Squirrel the first layer's α is near 0.8 (a median from 0.7 to 0.9).", dataset: squirrel, layer: 1, low: 0.7, high: 0.9}
    - {says: "On Actor α is near 0 (a median below 0.1 in layer 1).", dataset: actor, layer: 1, low: 0, high: 0.1}
budgets:
  smoke:
    - only: {dataset: cora}
