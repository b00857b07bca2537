# Extremely randomised trees on a node's features and its neighbours' features and labels
_target_: hetero_bench.models.Trees
id: trees
name: ${model_label:}
paper: authors
trees: ${recipe:model.trees,150}  # The number of trees.
leaf: ${recipe:model.leaf,2}  # The fewest training nodes in a leaf.
space:  # of sweep=model
  model:
    leaf: [1, 2, 5, 10, 20]
