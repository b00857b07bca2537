# Table 2 of "On Local Aggregation": all its models on six graphs; sweep=local_aggregation tunes afresh
name: la_table2
title: On Local Aggregation, Table 2
common:
  dataset: [chameleon, squirrel, cornell, texas, wisconsin, actor]
  sweep.select: shared  # the paper's protocol
cells:
  - split: geom_gcn
    train.seeds: 10
    model: [mlp, gcn, sage, geom_gcn_i, geom_gcn_p, geom_gcn_s, h2gcn1, h2gcn2]
  - split: random
    train.seeds: 5
    model: [mlp, gcn, sage, nlmlp, nlgcn, nlgat]
  - split: random
    train.seeds: 5
    model: ph_gcn
    dataset: [cornell, texas, wisconsin, actor]
shared_point: [mlp, gcn, sage]
tune: [h2gcn1, h2gcn2, nlmlp, nlgcn, nlgat, ph_gcn]
options:
  sections: [split]
  families: {nlgnn: [nlmlp, nlgcn, nlgat]}
  published:
    nlgnn: {chameleon: 70.1, squirrel: 59.0, cornell: 84.9, texas: 85.4, wisconsin: 87.3, actor: 37.9}
    ph_gcn-reconstruction: {cornell: 74.3, texas: 63.2, wisconsin: 68.2, actor: 34.3}
claims:
  - says: The best of MLP, GCN and GraphSage is within a standard deviation of the best published special model, or above it.
    where: {split: geom_gcn}
    best_of: [mlp, gcn, sage]
    over: [chameleon, squirrel, cornell, texas, wisconsin, actor]
    at_least: {chameleon: 60.90, squirrel: 38.14, cornell: 77.36, texas: 78.09, wisconsin: 81.98, actor: 34.83}
  - says: MLP beats GCN and GraphSage on Cornell, Texas and Wisconsin.
    where: {split: geom_gcn}
    best_of: [mlp]
    beats: [gcn, sage]
    over: [cornell, texas, wisconsin]
  - says: GCN beats MLP on Chameleon and Squirrel.
    where: {split: geom_gcn}
    best_of: [gcn]
    beats: [mlp]
    over: [chameleon, squirrel]
budgets:
  hour:
    - {only: {split: geom_gcn, model: [mlp, gcn, sage]}, epochs: 500}
    - {where: {dataset: [cornell, texas, wisconsin]}, full: true, seeds: 1}
  quick:
    - {where: {dataset: [chameleon, squirrel, actor]}, only: {split: geom_gcn, model: [mlp, gcn, sage]}}
    - {where: {dataset: [chameleon, squirrel, actor]}, set: {model.hidden: 64}}
  smoke:
    - only: {dataset: texas}
