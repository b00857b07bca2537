# SAGE with residual connections and normalisation
_target_: hetero_bench.models.ResidualGNN
id: res_sage
name: ${model_label:}
paper: authors
conv: sage
hidden: ${recipe:model.hidden,64}
layers: ${recipe:model.layers,2}
dropout: ${recipe:model.dropout,0.5}
norm: ${recipe:model.norm,batch}
residual: ${recipe:model.residual,true}
input_linear: ${recipe:model.input_linear,false}
space:  # of sweep=model
  train:
    lr: [0.001, 0.005, 0.01]
    weight_decay: [0.0, 0.000005, 0.00005, 0.0005, 0.005]
  model:
    dropout: [0.2, 0.3, 0.5, 0.7]
    hidden: [64, 256, 512]
    layers: int(1,10)
    norm: [batch, layer, none]
    residual: [true, false]
