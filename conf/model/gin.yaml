# Graph isomorphism network
_target_: hetero_bench.models.GIN
id: gin
name: ${model_label:}
paper: cagnn
hidden: ${recipe:model.hidden,64}
layers: ${recipe:model.layers,2}
dropout: ${recipe:model.dropout,0.5}
input_dropout: ${recipe:model.input_dropout,true}
