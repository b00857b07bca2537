# Geom-GCN with Isomap neighbourhoods
_target_: hetero_bench.models.GeomGCN
id: geom_gcn_i
name: ${model_label:}
paper: authors
embedding: isomap  # `isomap`, `poincare` or `struc2vec`.
hidden: ${recipe:model.hidden,64}  # for each of the nine relations
layers: ${recipe:model.layers,2}
dropout: ${recipe:model.dropout,0.5}
input_dropout: ${recipe:model.input_dropout,true}
space:  # of sweep=model
  train:
    lr: log(1e-3,1e-1)
    weight_decay: [0.0, 0.000005, 0.00005, 0.0005, 0.005]
  model:
    dropout: uniform(0,0.7)
    hidden: [16, 32, 48, 64]
