# Precedence, from the lowest: a default here or in the model's file, the recipe, sweep=model's rule for stopping,
# your config, the command line.
# `${recipe:key,default}` is the recipe's value for a key, or the default where the recipe has none.
defaults:
  - _self_
  - application
  - dataset: synthetic
  - model: cagnn_gcn
  - split: auto
  - recipe: auto
  - sweep: none
  - cluster: null
  - study: null
  - budget: quick
  - override hydra/job_logging: none

command: train
seed: 0  # drives training; never the data or the splits

graph:
  # For a stored edge u -> v: in (v reads u), out, both.
  neighbors: ${recipe:graph.neighbors,${oc.select:dataset.default_neighbors,both}}
  self_loops: ${recipe:graph.self_loops,true}
  features: ${recipe:graph.features,${dataset.default_features}}  # raw, row_normalized, standardized
  noise: 0.0  # random edges added, as a share of the existing ones
  seed: 0

train:
  lr: ${recipe:train.lr,0.01}
  weight_decay: ${recipe:train.weight_decay,0.0005}
  epochs: ${recipe:train.epochs,500}
  patience: ${recipe:train.patience,null}
  stop: ${recipe:train.stop,best}  # what patience counts: best, either, trend
  min_epochs: ${recipe:train.min_epochs,0}
  optimizer: ${recipe:train.optimizer,adam}  # adam, adamw, sgd
  no_decay: ${recipe:train.no_decay,[]}  # parameters without weight decay, as in ['*bias']
  schedule: ${recipe:train.schedule,constant}  # of the learning rate: constant, linear, plateau
  schedule_every: ${recipe:train.schedule_every,50}
  schedule_cut: ${recipe:train.schedule_cut,0.2}
  select: ${recipe:train.select,val_score}  # val_score, val_loss
  batch_size: null  # training nodes in a step; null trains on the whole graph at once
  fanout: [2000, 10]  # in batches, the most neighbours read at each hop; null for all
  steps: 100  # in batches, the most steps in an epoch
  class_weight: none  # or balanced, which gives every class the same weight in the loss
  save: auto  # keep each replicate's best weights; auto does so on your own graph
  seeds: 1  # replicates for each split
  device: auto
  stack: auto  # replicates trained as one
  workers: auto  # processes: one for each core, or for each GPU
  kernels: auto  # fused CPU kernels; false runs plain torch, and your own class as written
  spill: auto  # keep what the backward pass needs on the disk, or a GPU's on the host; auto if it does not fit
  replay: true  # on a GPU, run each epoch as one CUDA graph
  gpu_check: true  # on a GPU, first compare a tiny training with the CPU's

study:  # what a file in study/ may set
  name: null
  title: null
  about: null
  view: table
  options: {}  # of the view
  common: {}  # values for all cells
  cells: []
  claims: []
  budgets: {}
  shared_point: []  # with a sweep, these models all take the best one's best point
  tune: []  # these models get sweep=model wherever their recipe is only a fallback
  mem_gb: null  # the least that cluster.mem_gb=auto asks for
  train: true  # false writes the page from the finished cells, and trains nothing
  models: null  # only these of its models, as in [mlp,gcn]
  datasets: null

report:
  models: null  # only these rows, in this order, as in [mlp,gcn]
  datasets: null  # the same for the columns
  runs: null  # only the runs in these folders, which may be patterns
  names: null  # display names by label, as in {my_net.Net:Ours}

predict:
  run: null  # the folder of the job whose models score the data set
  explain: null  # ids, as in [c17,c42], for each of which the columns that moved its score most are listed

paths:
  output: outputs
  data: ${data_folder:}

mlflow:
  enabled: true
  experiment: hetero-bench
  port: 5000  # of `hetero-bench ui`
