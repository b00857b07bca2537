# Graph convolutional network
_target_: hetero_bench.models.GCN  # The class.
id: gcn  # Finds the recipes and published scores.
name: ${model_label:}  # The name in tables and MLflow. A variant gets its own, such as `cagnn_gcn-mixer_add`.
paper: local_aggregation  # The recipe that `recipe=auto` takes.
hidden: ${recipe:model.hidden,64}  # The hidden width: of each head or relation, but of all MixHop's powers together.
layers: ${recipe:model.layers,3}  # The number of layers; 3 gives a plain network two hidden ones.
dropout: ${recipe:model.dropout,0.5}  # The dropout rate.
input_dropout: ${recipe:model.input_dropout,true}  # Whether the features get dropout too.
aggregation: symmetric  # A GCN layer's weights: `symmetric` or `mean`. CAGNN's `auto` follows its variant.
space:  # What `sweep=model` searches.
  train:
    lr: log(1e-3,1e-1)
    weight_decay: [0.0, 0.000005, 0.00005, 0.0005, 0.005]
  model:
    dropout: uniform(0,0.7)
    hidden: [64, 128, 256, 512]
    layers: int(2,3)
  graph:
    neighbors: [both, out, in]
