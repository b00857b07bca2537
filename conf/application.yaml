# How Hydra itself behaves: where jobs write, and the help text.
hydra:
  run:
    dir: ${output_folder:${stamp:}_${job_label:}}
  sweep:
    dir: ${output_folder:${stamp:}_multirun}
    subdir: ${hydra.job.num}_${job_label:}
  output_subdir: null  # result.json holds the resolved config, and rerun.yaml runs it again
  job:
    name: hetero-bench
  callbacks:
    check_jobs:
      _target_: hetero_bench.cli.multirun.CheckJobs
  help:
    app_name: hetero-bench
    template: |
      hetero-bench: node classification on heterophilic graphs

      Usage: hetero-bench [command] [key=value ...] [-m]

      Commands
        train      train a model on each split and log it to MLflow (the default)
        metrics    NIC, H_neighbor and homophily of a graph
        diagnose   will a GNN help on this graph? An audit, some training, and a verdict
        predict    score a graph with the models that a run saved
        study      run and write a paper's table or figure, ours beside theirs
        status     what is queued, running, finished and failed in the output folder
        report     the models × data sets table of your runs, as CSV, Markdown, LaTeX and HTML
        download   fetch the small graphs, or the one chosen, for use without a network
        list       describe the data sets, models, splits, recipes, sweeps, studies and budgets
        ui         serve the MLflow store on this machine, and print the link to the runs
        sync       import job folders into MLflow

      Examples
        hetero-bench model=cagnn_gcn dataset=squirrel
        hetero-bench model=sage dataset=texas train.lr=0.01 'split.indices=[0,1]'
        hetero-bench -m model=mlp,gcn,sage dataset=texas,actor
        hetero-bench model=sage dataset=texas sweep=local_aggregation
        hetero-bench -m model=gcn,sage dataset=squirrel sweep=cagnn cluster=slurm
        hetero-bench metrics dataset=chameleon
        hetero-bench diagnose dataset=files dataset.edges=e.csv dataset.nodes=n.csv dataset.label=class
        hetero-bench model=auto dataset=files dataset.edges=e.csv dataset.nodes=n.csv dataset.label=class
        hetero-bench predict predict.run=outputs/<run> dataset=files dataset.edges=e2.csv dataset.nodes=n2.csv
        hetero-bench study study=cagnn_table2 budget=quick

      Flags
        -m                    run every combination of comma-separated values
        --cfg job --resolve   show every key with its value, and run nothing
        --version             show the release's number
        --hydra-help          Hydra's other flags, and tab completion
