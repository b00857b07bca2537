# @package _global_
# Submit each job to Slurm, as one array
defaults:
  - override /hydra/launcher: submitit_slurm

cluster:
  partition: null  # Slurm's partition; `null` leaves it to the cluster.
  account: null  # Slurm's account.
  qos: null  # Slurm's quality of service.
  constraint: null  # Slurm's constraint on the nodes.
  gpus: 1  # The GPUs of each job; with 0 it uses only CPUs.
  gpu_type: null  # Their type, as in `a100`.
  cpus: auto  # The CPUs of each job; `auto` is one for each GPU, and at least two.
  mem_gb: auto  # The memory that a job plans for; `auto` is 1, plus 3 for each CPU.
  timeout_min: 240  # The minutes that a job may run.
  requeues: 10  # How often it is requeued when they are up.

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
