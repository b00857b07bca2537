# Beyond the papers: six models on the fifteen large graphs, with NIC and H_neighbor beside each gain
name: large
title: Six models on the large benchmarks
about: >-
  Each graph has its official splits, score and direction, and one with a single split has five seeds. All models are
  untuned, whereas the published scores were tuned; sweep=model tunes all rows. On a graph that its benchmark makes
  undirected, Dir-GNN has no direction to use.
mem_gb: 64
common:
  model: [mlp, gcn, sage, cagnn_gcn, linkx, dir_gnn]
cells:
  - dataset: [penn94, arxiv_year, twitch_gamers, pokec, snap_patents, genius, yelpchi]
  - dataset: [ogbn_arxiv, hm_categories, pokec_regions, web_topics, tolokers_2, city_reviews, artnet_exp, web_fraud]
    train.seeds: 5
options:
  sections: [dataset.score]  # so that no average mixes two scores
  gains: [[gcn, mlp], [sage, mlp], [cagnn_gcn, mlp], [linkx, mlp], [dir_gnn, mlp], [cagnn_gcn, gcn]]
  metrics: [nic, h_neighbor]
budgets:
  quick:
    - {only: {dataset: tolokers_2}, seeds: 2}
  smoke:
    - only: {dataset: tolokers_2, model: [mlp, gcn]}
