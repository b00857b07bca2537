# Logistic regression on a node's own features, from scikit-learn
_target_: hetero_bench.models.LogisticRegression
id: logreg
name: ${model_label:}
paper: authors
c: ${recipe:model.c,1.0}  # The inverse of the L2 penalty.
space:  # of sweep=model
  model:
    c: log(1e-3,1e3)
