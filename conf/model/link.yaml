# Logistic regression on who a node's neighbours are
_target_: hetero_bench.models.LINK
id: link
name: ${model_label:}
paper: authors
c: ${recipe:model.c,10.0}  # The inverse of the L2 penalty.
space:  # of sweep=model
  model:
    c: log(1e-1,1e3)
