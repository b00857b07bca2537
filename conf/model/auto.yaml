# A fixed portfolio of models, blended on validation: the one to use on a graph of your own
_target_: hetero_bench.models.portfolio.Portfolio
id: auto
name: ${model_label:}
paper: authors
budget: paper  # The budget, which `budget=` sets.
most_epochs: {smoke: 10, quick: 100}  # The most epochs of a member under each budget.
# A member is the model that it will `use`, with any model, graph and train keys of its own, and `longer` times the
# epochs. It runs `when` the graph and the budget suit it. `null` takes a member out.
members:
  logreg: {use: logreg}
  trees: {use: trees, graph: {neighbors: out}}
  mlp: {use: mlp, model: {hidden: 256, layers: 2}}
  gcn: {use: gcn, model: {layers: 2, aggregation: symmetric}}
  cagnn:
    use: cagnn_gcn
    graph: {neighbors: both, self_loops: false}
    train: {lr: 0.05}
    when: {least_budget: quick}
  gprgnn:
    use: gprgnn
    train: {lr: 0.05, no_decay: [gamma]}
    when: {least_budget: hour}
  fsgnn:
    use: fsgnn
    when: {least_budget: quick}
  res_sage:
    use: res_sage
    model: {layers: 3, input_linear: true}
    graph: {self_loops: false}
    when: {least_budget: quick}
  res_gcn:
    use: res_gcn
    model: {layers: 4, input_linear: true}
    when: {least_budget: hour}
  linkx:
    use: linkx
    graph: {self_loops: false}
    when: {least_budget: hour}
  deep:  # for labels that depend on a wide neighbourhood. Where nodes have many neighbours, a few hops reach them all.
    use: res_sage
    model: {layers: 10, dropout: 0.2, input_linear: true}
    graph: {self_loops: false}
    train: {weight_decay: 0.0}
    longer: 2
    when: {least_nodes: 5000, most_degree: 20, least_budget: hour}
  fsgnn_along:
    use: fsgnn
    graph: {neighbors: out}
    longer: 2
    when: {directed: true, least_budget: hour}
  fsgnn_along_undecayed:
    use: fsgnn
    graph: {neighbors: out}
    train: {weight_decay: 0.0}
    longer: 2
    when: {directed: true, least_budget: quick}
  dir_gnn:
    use: dir_gnn
    model: {layers: 4, hidden: 128, alpha: 1.0, dropout: 0.0}
    graph: {neighbors: out, self_loops: false}
    train: {weight_decay: 0.0}
    longer: 2
    when: {directed: true, least_budget: hour}
