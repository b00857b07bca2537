# @package _global_
# Submit each job to Slurm, as one array
defaults:
  - override /hydra/launcher: submitit_slurm

cluster:
  partition: null  # the cluster's default
  gpus: 1
  timeout_min: 240
  requeues: 10  # after running out of time; a preempted job is always requeued

hydra:
  mode: MULTIRUN
  launcher:
    partition: ${cluster.partition}
    gpus_per_node: ${none_if_zero:${cluster.gpus}}
    timeout_min: ${cluster.timeout_min}
    max_num_timeout: ${cluster.requeues}
    submitit_folder: ${hydra.sweep.dir}/slurm/%j
  sweeper:
    params:
      sweep.job: range(0,${sweep.jobs})
