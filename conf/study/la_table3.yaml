# Table 3 and Figure 1b of "On Local Aggregation": syn-products, and the same on syn-cora
name: la_table3
title: On Local Aggregation, Table 3 and Figure 1b
about: >-
  The paper used syn-products, and its published values belong to that alone. syn-cora is a smaller family from the same
  generator, with Cora's features. The models and NIC have no self-loops, which we inferred from the paper's own numbers.
view: homophily
common:
  sweep.select: shared  # the paper's protocol
cells:
  - dataset: [syn_products, syn_cora]
    model: [gcn, sage, mlp, h2gcn1, h2gcn2]
    dataset.homophily: [0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0]
    dataset.replicate: [1, 2, 3]
tune: [h2gcn1, h2gcn2]
options:
  nic: nic_no_loops
  table: true
  published_correlations:
    syn_products: {nic: 0.987, homophily: 0.800}
  published_scores:
    syn_products:
      gcn:    [0.85, 0.68, 0.60, 0.62, 0.70, 0.81, 0.91, 0.97, 0.99, 1.00, 1.00]
      sage:   [0.95, 0.86, 0.83, 0.84, 0.87, 0.91, 0.95, 0.98, 0.99, 1.00, 1.00]
      mlp:    [0.67, 0.67, 0.67, 0.67, 0.67, 0.67, 0.67, 0.67, 0.67, 0.67, 0.67]
      h2gcn1: [0.83, 0.78, 0.79, 0.81, 0.84, 0.88, 0.92, 0.96, 0.98, 1.00, 1.00]
      h2gcn2: [0.84, 0.80, 0.81, 0.83, 0.87, 0.91, 0.95, 0.98, 0.99, 1.00, 1.00]
claims:
  - &low_homophily
    says: On syn-products, GraphSage beats H2GCN at homophily 0.2 and below.
    where: {dataset: syn_products, dataset.homophily: [0.0, 0.1, 0.2]}
    best_of: [sage]
    beats: [h2gcn1, h2gcn2]
    on_average: true
  - <<: *low_homophily
    says: The same holds on syn-cora, which the paper did not try.
    where: {dataset: syn_cora, dataset.homophily: [0.0, 0.1, 0.2]}
budgets:
  quick:
    - {only: {dataset.replicate: 1}, set: {model.hidden: 64}}
    - {where: {dataset: syn_products}, only: {model: [gcn, sage, mlp]}, splits: 1, epochs: 100}
  smoke:
    - only: {dataset.replicate: 1, dataset.homophily: [0.0, 0.5, 1.0], model: [gcn, h2gcn1]}
      set: {model.hidden: 16}
