# CAGNN's gate over GIN
_target_: hetero_bench.models.CAGNN
id: cagnn_gin
name: ${model_label:}
paper: cagnn
hidden: ${recipe:model.hidden,64}
layers: ${recipe:model.layers,2}
dropout: ${recipe:model.dropout,0.5}
input_dropout: ${recipe:model.input_dropout,true}
conv: gin
mixer: gate  # gate, add, concat, global
norm: l2  # l2, none, batch, layer
variant: code  # code (as its authors ran it), paper (as printed)
aggregation: auto  # GCN's weights: auto (the variant's), mean, symmetric
