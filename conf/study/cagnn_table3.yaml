# Table 3 and Figure 3 of the CAGNN paper: which metric ranks the graphs by accuracy
name: cagnn_table3
title: CAGNN, Table 3 and Figure 3
about: >-
  A lower H_neighbor means an easier graph, so its τ should be negative. The paper prints the size alone. H_neighbor is
  taken as published, a convention that we inferred from the paper's values of it, and not from any accuracy.
view: kendall
common:
  sweep.select: shared  # the paper's protocol
cells:
  - {model: cagnn_gcn, dataset: [texas, wisconsin, actor, squirrel, chameleon, cornell, citeseer, pubmed, cora]}
  - {model: gcn, recipe: cagnn, dataset: [actor, squirrel, chameleon, citeseer, pubmed, cora]}
options:
  ranked: cagnn_gcn
  plotted: gcn
  published_metrics:
    h_node: {texas: 0.06, wisconsin: 0.16, actor: 0.24, squirrel: 0.22, chameleon: 0.25, cornell: 0.11, citeseer: 0.71, pubmed: 0.79, cora: 0.83}
    h_edge: {texas: 0.11, wisconsin: 0.21, actor: 0.22, squirrel: 0.22, chameleon: 0.23, cornell: 0.30, citeseer: 0.74, pubmed: 0.80, cora: 0.81}
    h_neighbor_as_published: {texas: 0.45, wisconsin: 0.72, actor: 0.98, squirrel: 0.92, chameleon: 0.91, cornell: 0.55, citeseer: 0.87, pubmed: 0.85, cora: 0.72}
  printed:
    over 500 nodes: {h_node: 0.733, h_edge: 0.828, h_neighbor_as_published: 0.867}
    all: {h_node: 0.11, h_edge: 0.25, h_neighbor_as_published: 0.59}
budgets:
  hour:
    - {where: {model: cagnn_gcn}, full: true}
  smoke:
    - only: {dataset: [texas, wisconsin, cora]}
