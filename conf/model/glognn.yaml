# GloGNN: each node aggregates from all nodes, with coefficients in closed form
_target_: hetero_bench.models.GloGNN
id: glognn
name: ${model_label:}
paper: authors
hidden: ${recipe:model.hidden,64}
layers: ${recipe:model.layers,2}
dropout: ${recipe:model.dropout,0.5}
hops: ${recipe:model.hops,2}
alpha: ${recipe:model.alpha,0.0}  # The ridge penalty on the coefficients.
beta: ${recipe:model.beta,1.0}  # The weight of the graph's hops.
gamma: ${recipe:model.gamma,0.5}  # The weight of the first state.
delta: ${recipe:model.delta,1.0}  # The features' weight against the adjacency matrix's rows.
space:  # of sweep=model
  train:
    lr: [0.005, 0.01]
    weight_decay: [0.00001, 0.00005, 0.0001, 0.001]
  model:
    dropout: uniform(0,0.9)
    layers: int(1,3)
    hops: int(1,6)
    alpha: [0.0, 1.0, 10.0]
    beta: [0.1, 1.0, 10.0, 100.0, 1000.0]
    gamma: uniform(0,0.9)
    delta: [0.0, 0.5, 0.9, 1.0]
