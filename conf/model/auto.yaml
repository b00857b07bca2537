# A fixed portfolio of models, blended on validation: the one to use on a graph of your own
_target_: hetero_bench.models.portfolio.Portfolio
id: auto
name: ${model_label:}
paper: authors
budget: paper  # The budget, which `budget=` sets.
most_epochs: {smoke: 10, quick: 100}  # The most epochs of a member under each budget.
# A member is the model that it will `use`, with any model, graph and train keys of its own, and `longer` times the
# epochs. It runs `when` the graph and the budget suit it. `null` takes a member out.
# The summary calls it by the words in `about`.
members:
  logreg: {use: logreg, about: linear model on own columns}
  trees: {use: trees, about: trees on own and neighbours' data, graph: {neighbors: out}}
  link:
    use: link
    about: linear model on who the neighbours are
    graph: {repeats: true}
    when: {least_budget: quick}
  svd:
    use: svd
    about: linear model on the place in the graph
    graph: {repeats: true}
    when: {least_budget: quick}
  vote:
    use: vote
    about: vote of the neighbours' labels
    graph: {repeats: true}
    when: {least_budget: quick}
  mlp: {use: mlp, about: neural network on own columns, model: {hidden: 256, layers: 2}}
  gcn: {use: gcn, about: GNN that averages neighbours, model: {layers: 2, aggregation: symmetric}}
  cagnn:
    use: cagnn_gcn
    about: GNN with a gate for neighbours
    graph: {neighbors: both, self_loops: false}
    train: {lr: 0.05}
    when: {least_budget: quick}
  gprgnn:
    use: gprgnn
    about: GNN that weighs each distance
    train: {lr: 0.05, no_decay: [gamma]}
    when: {least_budget: hour}
  fsgnn:
    use: fsgnn
    about: GNN that keeps distances apart
    when: {least_budget: quick}
  res_sage:
    use: res_sage
    about: GNN that keeps own columns apart
    model: {layers: 3, input_linear: true}
    graph: {self_loops: false}
    when: {least_budget: quick}
  res_gcn:
    use: res_gcn
    about: GNN of four layers
    model: {layers: 4, input_linear: true}
    when: {least_budget: hour}
  linkx:
    use: linkx
    about: neural network on who the neighbours are
    graph: {self_loops: false}
    when: {least_budget: hour}
  deep:  # for labels that depend on a wide neighbourhood. Where nodes have many neighbours, a few hops reach them all.
    use: res_sage
    about: GNN of ten layers
    model: {layers: 10, dropout: 0.2, input_linear: true}
    graph: {self_loops: false}
    train: {weight_decay: 0.0}
    longer: 2
    when: {least_nodes: 5000, most_degree: 20, least_budget: hour}
  fsgnn_along:
    use: fsgnn
    about: GNN along the edges' direction
    graph: {neighbors: out}
    longer: 2
    when: {directed: true, least_budget: hour}
  fsgnn_along_undecayed:
    use: fsgnn
    about: freer GNN along the edges' direction
    graph: {neighbors: out}
    train: {weight_decay: 0.0}
    longer: 2
    when: {directed: true, least_budget: quick}
  dir_gnn:
    use: dir_gnn
    about: deeper GNN along the edges' direction
    model: {layers: 4, hidden: 128, alpha: 1.0, dropout: 0.0}
    graph: {neighbors: out, self_loops: false}
    train: {weight_decay: 0.0}
    longer: 2
    when: {directed: true, least_budget: hour}
