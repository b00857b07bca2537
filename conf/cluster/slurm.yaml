# @package _global_
# Submit each job to Slurm, as one array
defaults:
  - override /hydra/launcher: submitit_slurm

cluster:
  partition: null  # null leaves each of these four to the cluster
  account: null
  qos: null
  constraint: null
  gpus: 1
  gpu_type: null  # as in a100; null for any
  cpus: auto  # one per GPU, and at least two
  mem_gb: auto  # 1, and 3 per CPU
  timeout_min: 240
  requeues: 10  # after running out of time

hydra:
  mode: MULTIRUN
  launcher:
    partition: ${cluster.partition}
    account: ${cluster.account}
    qos: ${cluster.qos}
    constraint: ${cluster.constraint}
    gpus_per_node: ${slurm:gpus_per_node}
    gres: ${slurm:gres}
    cpus_per_task: ${slurm:cpus_per_task}
    mem_gb: ${slurm:mem_gb}
    timeout_min: ${cluster.timeout_min}
    max_num_timeout: ${cluster.requeues}
    submitit_folder: ${hydra.sweep.dir}/slurm/%j
    additional_parameters:
      requeue: true  # a cluster with JobRequeue=0 requeues only the jobs that ask for it
    setup:
      - unset SLURM_CLUSTERS  # given several, scontrol would not requeue the job
  sweeper:
    params:
      sweep.job: range(0,${sweep.jobs})
