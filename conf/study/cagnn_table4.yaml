# Table 4 of the CAGNN paper: ablations of the mixer and the norm
name: cagnn_table4
title: CAGNN, Table 4
about: Each variant keeps the full model's optimiser settings. The paper gives only the averages over all nine graphs.
common:
  model: [cagnn_gcn, cagnn_gat, cagnn_gin]
  dataset: [texas, wisconsin, actor, squirrel, chameleon, cornell, citeseer, pubmed, cora]
  sweep.select: shared  # the paper's protocol
cells:
  - {model.mixer: gate}
  - {model.mixer: [add, concat, global]}
  - {model.norm: [none, batch, layer]}
options:
  published_columns: 9
  published:
    cagnn_gcn-mixer_add: {Average: 71.41}
    cagnn_gcn-mixer_concat: {Average: 72.23}
    cagnn_gcn-mixer_global: {Average: 73.43}
    cagnn_gcn-norm_none: {Average: 73.01}
    cagnn_gcn-norm_batch: {Average: 64.92}
    cagnn_gcn-norm_layer: {Average: 72.45}
    cagnn_gat-mixer_add: {Average: 70.63}
    cagnn_gat-mixer_concat: {Average: 71.27}
    cagnn_gat-mixer_global: {Average: 72.52}
    cagnn_gat-norm_none: {Average: 73.03}
    cagnn_gat-norm_batch: {Average: 61.61}
    cagnn_gat-norm_layer: {Average: 72.19}
    cagnn_gin-mixer_add: {Average: 71.91}
    cagnn_gin-mixer_concat: {Average: 69.50}
    cagnn_gin-mixer_global: {Average: 72.17}
    cagnn_gin-norm_none: {Average: 72.29}
    cagnn_gin-norm_batch: {Average: 65.11}
    cagnn_gin-norm_layer: {Average: 72.41}
claims:
  - says: Over GCN, the gate beats the best other mixer on the average of these graphs.
    best_of: [cagnn_gcn]
    beats: [cagnn_gcn-mixer_add, cagnn_gcn-mixer_concat, cagnn_gcn-mixer_global]
    on_average: true
  - says: Over GCN, the L2 norm beats the best other norm on the average of these graphs.
    best_of: [cagnn_gcn]
    beats: [cagnn_gcn-norm_none, cagnn_gcn-norm_batch, cagnn_gcn-norm_layer]
    on_average: true
budgets:
  quick:
    - only: {model: cagnn_gcn, dataset: [texas, wisconsin, chameleon, cornell, citeseer, cora]}
  smoke:
    - only: {model: cagnn_gcn, dataset: texas}
