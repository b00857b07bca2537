# Precedence, from the lowest: a default here or in the model's file, the recipe, sweep=model's rule for stopping,
# your config, the command line.
# `${recipe:key,default}` is the recipe's value for a key, or the default where the recipe has none.
# In every file here, a capitalised comment beside or above a key describes it in docs/reference.md: `make reference`.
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

command: train  # The [command](usage.md), usually typed as the first word.
seed: 0  # Seeds the training and a sweep's sampler, never the data or the splits.

graph:
  # For a stored edge u → v, `in` lets v read u, and `out` lets u read v. It is `both` except on [two large
  # graphs](data.md#the-large-benchmarks).
  neighbors: ${recipe:graph.neighbors,${oc.select:dataset.default_neighbors,both}}
  self_loops: ${recipe:graph.self_loops,true}  # `true` gives each node exactly one self-loop, and `false` none.
  # `raw`, `standardized` or `row_normalized`, which refuses negative features. The data set has a default.
  features: ${recipe:graph.features,${dataset.default_features}}
  noise: 0.0  # Random edges to add, as a share of the existing ones.
  seed: 0  # Seeds those edges.
  repeats: ${recipe:graph.repeats,false}  # Whether an edge of your own without a weight weighs as many as its rows.

train:
  lr: ${recipe:train.lr,0.01}  # The learning rate.
  weight_decay: ${recipe:train.weight_decay,0.0005}  # The weight decay.
  epochs: ${recipe:train.epochs,500}  # An epoch is one step on the whole graph, and one evaluation.
  # The epochs that [early stopping](usage.md#the-best-epoch-and-early-stopping) waits; `null` runs all.
  patience: ${recipe:train.patience,null}
  stop: ${recipe:train.stop,best}  # The rule for stopping: `best`, `either` or `trend`.
  min_epochs: ${recipe:train.min_epochs,0}  # No rule stops earlier.
  optimizer: ${recipe:train.optimizer,adam}  # `adam`, `adamw` or `sgd`.
  no_decay: ${recipe:train.no_decay,[]}  # Parameters without weight decay, as in `['*bias']`.
  groups: {}  # [Groups of parameters](usage.md#the-optimiser), each with `params`, and an `lr` or `weight_decay`.
  clip: ${recipe:train.clip,null}  # The largest norm of a replicate's gradient.
  label_smoothing: ${recipe:train.label_smoothing,0.0}  # As in torch, for the training loss alone.
  warmup: ${recipe:train.warmup,0}  # The epochs in which the learning rate rises linearly.
  # `linear` regularly subtracts a share of the initial learning rate. `plateau` subtracts a share of the current one
  # when the validation loss stalls. `cosine` falls to 0 between the warm-up and `train.epochs`.
  schedule: ${recipe:train.schedule,constant}
  schedule_every: ${recipe:train.schedule_every,50}  # The epochs between cuts, or of a stall.
  schedule_cut: ${recipe:train.schedule_cut,0.2}  # The share that a cut subtracts.
  select: ${recipe:train.select,val_score}  # What picks the best epoch: `val_score` or `val_loss`.
  batch_size: null  # The most training nodes in a [batch](speed.md#batches); `null` trains on the whole graph.
  # The most neighbours that a batch reads at each hop. The last entry serves further hops; `null` or -1 means all.
  fanout: [2000, 10]
  steps: 100  # The most batches in an epoch.
  class_weight: none  # `balanced` weighs all classes alike in the training and validation losses.
  save: auto  # Whether to [save the model](predict.md); `auto` does on your own graph.
  precision: float32  # The [precision](speed.md#lower-precision) of dense products: `float32`, `bf16` or `tf32`.
  seeds: 1  # The replicates on each split.
  device: auto  # `auto`, `cpu`, `cuda` or `cuda:N`.
  stack: auto  # The replicates in a [stack](usage.md#terms).
  workers: auto  # The processes that train; `auto` is one for each GPU, or else each core.
  kernels: auto  # Whether to use fused CPU kernels. `false` runs plain torch, and your class as written.
  spill: auto  # Whether to [spill](speed.md#spilling); `auto` does if the job would not fit.
  replay: true  # Whether a GPU should replay each epoch as a CUDA graph.
  gpu_check: true  # Whether a GPU is [checked against the CPU](speed.md#the-self-check).

study:  # what a file in study/ may set
  name: null  # The name of the study's folder.
  title: null  # The page's title.
  about: null  # A paragraph for the page.
  view: table  # `table`, `curves`, `homophily`, `graphs`, `kendall`, `classes`, `gates`, `timing` or `metric_power`.
  # The view's options, as in `conf/study/`. In a table, `names` renames rows and columns, and `metrics` lists graph
  # metrics to show with the `gains`.
  options: {}
  common: {}  # Keys for every cell.
  cells: []  # The [jobs to run](studies.md#your-own-study).
  claims: []  # The [claims to judge](studies.md#claims-and-cuts).
  budgets: {}  # Each budget's [cuts](studies.md#claims-and-cuts).
  shared_point: []  # With a sweep, these models all take the best one's best point.
  tune: []  # These models get `sweep=model` where their authors chose no settings.
  mem_gb: null  # The least memory that its Slurm jobs ask for by default.
  train: true  # `false` trains nothing, and writes the page from the finished cells.
  reference: false  # `true` takes a cell that you have not trained from the [reference runs](report.md#reference-runs).
  models: null  # Runs only these models, as in `[mlp,gcn]`.
  datasets: null  # Runs only these data sets.

report:
  models: null  # Shows only these rows, in this order, as in `[mlp,gcn]`.
  datasets: null  # Shows only these columns, in this order.
  runs: null  # Reads only these folders: paths or patterns, from `paths.output` or else the working folder.
  names: null  # Renames models and data sets, as in `{my_net.Net:Ours}` or `'report.names.gcn=Plain GCN'`.
  reference: false  # `true` adds the [reference runs](report.md#reference-runs) as rows; a list of models adds those.

predict:
  run: null  # The folder of the job whose models predict.
  explain: null  # The ids whose scores to [explain](predict.md#why-a-node-has-its-score), as in `[c17,c42]`.

paths:
  output: outputs  # The folder of all results.
  data: ${data_folder:}  # The [data folder](data.md#the-data-folder): `HETERO_BENCH_DATA`, or else your user's cache.

mlflow:
  enabled: true  # Whether to log to MLflow.
  experiment: hetero-bench  # The experiment's name.
  port: 5000  # The port of `hetero-bench ui`.
