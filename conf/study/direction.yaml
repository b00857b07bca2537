# Beyond the papers: what edge direction and duplicate nodes do to Chameleon and Squirrel
name: direction
title: Direction and duplicates on Chameleon and Squirrel
about: >-
  Every cell has the same settings: two layers of 64, dropout 0.5, Adam at 0.01 with a weight decay of 5e-5, raw features,
  no self-loops. The filtered graphs lack the duplicate nodes, and have splits of their own.
common:
  dataset: [chameleon, chameleon_filtered_directed, squirrel, squirrel_filtered_directed]
  recipe: none
  model.layers: 2
  graph.self_loops: false
  train.weight_decay: 0.00005
  train.epochs: 1000
cells:
  - {model: mlp}
  - {model: [sage, cagnn_gcn], graph.neighbors: [out, in, both]}
claims:
  - says: On the original graphs, CAGNN-GCN is best when a node reads the pages that it links to.
    best_of: [cagnn_gcn (neighbors=out)]
    beats: [cagnn_gcn (neighbors=in), cagnn_gcn (neighbors=both)]
    over: [chameleon, squirrel]
  - says: That lead survives the removal of the duplicates.
    best_of: [cagnn_gcn (neighbors=out)]
    beats: [cagnn_gcn (neighbors=in), cagnn_gcn (neighbors=both)]
    over: [chameleon_filtered_directed, squirrel_filtered_directed]
  - says: Without the duplicates, the best GNN still beats the MLP.
    best_of: [
      cagnn_gcn (neighbors=out), cagnn_gcn (neighbors=in), cagnn_gcn (neighbors=both),
      sage (neighbors=out), sage (neighbors=in), sage (neighbors=both),
    ]
    beats: [mlp]
    over: [chameleon_filtered_directed, squirrel_filtered_directed]
budgets:
  quick:
    - {splits: 3}
  smoke:
    - only: {dataset: chameleon_filtered_directed, model: [mlp, cagnn_gcn]}
