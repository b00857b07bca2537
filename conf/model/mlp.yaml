# A perceptron that ignores the graph
_target_: hetero_bench.models.MLP
id: mlp
name: ${model_label:}
paper: local_aggregation
hidden: ${recipe:model.hidden,64}
layers: ${recipe:model.layers,3}
dropout: ${recipe:model.dropout,0.5}
input_dropout: ${recipe:model.input_dropout,true}
