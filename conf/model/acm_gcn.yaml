# ACM-GCN: each node mixes a low-pass, a high-pass and an identity channel
_target_: hetero_bench.models.ACMGCN
id: ${either:${.plus},acm_gcn_plus,acm_gcn}  # each variant has recipes of its own
name: ${model_label:}
paper: authors
hidden: ${recipe:model.hidden,64}
dropout: ${recipe:model.dropout,0.5}
plus: false  # Whether it is ACM-GCN+.
structure: ${recipe:model.structure,false}  # Adds a channel of the adjacency matrix's rows.
space:  # of sweep=model
  train:
    lr: [0.002, 0.01, 0.05]
    weight_decay: [0.0, 0.000005, 0.00005, 0.0005, 0.001, 0.005]
  model:
    dropout: uniform(0,0.7)
