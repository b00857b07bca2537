# Table 2 of the CAGNN paper: 14 models on nine graphs, and a control for each CAGNN
name: cagnn_table2
title: CAGNN, Table 2
about: >-
  The plain models read the undirected graph, and CAGNN the directed one, so the paper's gains mix the gate with
  direction. A control is that CAGNN with its gate held open: the same graph.* keys, aggregation, depth, width and optimiser.
  The paper quotes its plain models' scores and gives no settings for them, so they run untuned here; sweep=model tunes all rows.
common:
  dataset: [texas, wisconsin, actor, squirrel, chameleon, cornell, citeseer, pubmed, cora]
  sweep.select: shared  # the paper's protocol
cells:
  - {model: [geom_gcn_i, geom_gcn_p, geom_gcn_s, mixhop, h2gcn1, h2gcn2, gprgnn, fagcn], recipe: authors}
  - {model: gcnii}
  - {model: [mlp, gin, gat, gcn], recipe: cagnn}
  - {model: cagnn_gin, model._target_: hetero_bench.models.Ungated, model.name: gin-control}
  - {model: cagnn_gat, model._target_: hetero_bench.models.Ungated, model.name: gat-control}
  - {model: cagnn_gcn, model._target_: hetero_bench.models.Ungated, model.name: gcn-control}
  - {model: [cagnn_gin, cagnn_gat, cagnn_gcn]}
tune: [mixhop, h2gcn1, h2gcn2, gprgnn, fagcn, gcnii]
options:
  families: {geom_gcn: [geom_gcn_i, geom_gcn_p, geom_gcn_s]}
  published:
    geom_gcn: {
      texas: 67.57, wisconsin: 64.12, actor: 31.63, squirrel: 38.14, chameleon: 60.90, cornell: 60.81,
      citeseer: 77.99, pubmed: 90.05, cora: 85.27,
    }
  gains:
    - [cagnn_gin, gin]
    - [cagnn_gin, gin-control]
    - [cagnn_gat, gat]
    - [cagnn_gat, gat-control]
    - [cagnn_gcn, gcn]
    - [cagnn_gcn, gcn-control]
claims:
  - says: CAGNN-GCN beats plain GCN on the three WebKB graphs and Chameleon.
    best_of: [cagnn_gcn]
    beats: [gcn]
    over: &four [texas, wisconsin, cornell, chameleon]
  - says: It does so through its gate, and beats its control there too.
    best_of: [cagnn_gcn]
    beats: [gcn-control]
    over: *four
budgets:
  hour:
    - {only: {model: [gcn, gcn-control, cagnn_gcn]}, full: true}
    - {where: {dataset: [actor, squirrel, citeseer, pubmed, cora]}, only: {model: cagnn_gcn}}
  quick:
    - {where: {dataset: [actor, squirrel, chameleon, citeseer, pubmed, cora]}, only: {model: [gcn, gcn-control, cagnn_gcn]}}
  smoke:
    - only: {dataset: texas, model: [geom_gcn_i, geom_gcn_p, gcn, gcn-control, cagnn_gcn]}
