# A vote of the neighbours' training labels
_target_: hetero_bench.models.NeighborVote
id: vote
name: ${model_label:}
paper: authors
space:  # of sweep=model
  graph:
    repeats: [true, false]
