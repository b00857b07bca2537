# Table 2 of the CAGNN paper: 14 models on nine graphs, and two mixers of its Table 4
name: cagnn_table2
title: CAGNN, Table 2
about: >-
  The plain models read the undirected graph, and CAGNN the directed one, so the paper's gains mix the gate with
  direction. The gain over the mixers add and global, of its Table 4, is the gate's alone. The paper gives no settings for
  its plain models, and quotes all but GIN's scores, so they run untuned here; sweep=model tunes all rows.
common:
  dataset: [texas, wisconsin, actor, squirrel, chameleon, cornell, citeseer, pubmed, cora]
  sweep.select: shared  # the paper's protocol
cells:
  - {model: [geom_gcn_i, geom_gcn_p, geom_gcn_s, mixhop, h2gcn1, h2gcn2, gprgnn, fagcn], recipe: authors}
  - {model: gcnii}
  - {model: [mlp, gin, gat, gcn], recipe: cagnn}
  - {model: [cagnn_gin, cagnn_gat, cagnn_gcn]}
  - {model: cagnn_gcn, model.mixer: [add, global]}
tune: [mixhop, h2gcn1, h2gcn2, gprgnn, fagcn, gcnii]
options:
  families: {geom_gcn: [geom_gcn_i, geom_gcn_p, geom_gcn_s]}
  published_columns: 9
  published:
    cagnn_gcn-mixer_add: {Average: 71.41}
    cagnn_gcn-mixer_global: {Average: 73.43}
    gcnii: {actor: 35.58, squirrel: 47.21}  # where it has no recipe
    geom_gcn: {
      texas: 67.57, wisconsin: 64.12, actor: 31.63, squirrel: 38.14, chameleon: 60.90, cornell: 60.81,
      citeseer: 77.99, pubmed: 90.05, cora: 85.27,
    }
  gains:
    - [cagnn_gin, gin]
    - [cagnn_gat, gat]
    - [cagnn_gcn, gcn]
    - [cagnn_gcn, cagnn_gcn-mixer_add]
    - [cagnn_gcn, cagnn_gcn-mixer_global]
claims:
  - says: CAGNN-GCN beats plain GCN on the three WebKB graphs and Chameleon.
    best_of: [cagnn_gcn]
    beats: [gcn]
    over: &four [texas, wisconsin, cornell, chameleon]
  - says: It does so through its gate, and beats the mixers add and global there too.
    best_of: [cagnn_gcn]
    beats: [cagnn_gcn-mixer_add, cagnn_gcn-mixer_global]
    over: *four
budgets:
  hour:
    - {only: {model: [gcn, cagnn_gcn]}, full: true}
    - {where: {dataset: [actor, squirrel, citeseer, pubmed, cora]}, only: {model: cagnn_gcn}}
  quick:
    - {where: {dataset: [actor, squirrel, chameleon, citeseer, pubmed, cora]}, only: {model: [gcn, cagnn_gcn]}}
  smoke:
    - only: {dataset: texas, model: [geom_gcn_i, geom_gcn_p, gcn, cagnn_gcn]}
