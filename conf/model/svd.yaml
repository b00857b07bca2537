# Logistic regression on a low-rank embedding of the graph
_target_: hetero_bench.models.LINK
id: svd
name: ${model_label:}
paper: authors
c: ${recipe:model.c,10.0}  # The inverse of the L2 penalty.
rank: ${recipe:model.rank,64}  # The number of singular vectors.
space:  # of sweep=model
  model:
    c: log(1e-1,1e3)
    rank: [16, 32, 64, 128]
