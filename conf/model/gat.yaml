# Graph attention network with one head
_target_: hetero_bench.models.GAT
id: gat
name: ${model_label:}
paper: cagnn
hidden: ${recipe:model.hidden,64}
layers: ${recipe:model.layers,2}
dropout: ${recipe:model.dropout,0.5}
input_dropout: ${recipe:model.input_dropout,true}
