# The papers' settings. A table gives its models the values of a row on that row's data sets, and the
# values under `always` too. Later tables add to earlier ones. docs/models.md says where these depart
# from the printed text, and why.

local_aggregation:
  - models: [mlp, gcn, sage]
    always:
      model.layers: 3
      model.input_dropout: true
      train.epochs: 2000
      graph.self_loops: true
      graph.features: row_normalized
    columns:                   [train.lr, model.dropout, model.hidden, train.weight_decay, graph.neighbors]
    rows:
      texas wisconsin cornell: [0.05,     0.4,           256,          0.0005,             in]
      actor:                   [0.005,    0.5,           256,          0.0,                in]
      chameleon squirrel:      [0.005,    0.6,           512,          0.0,                both]

cagnn:
  - models: [mlp, gcn, sage, gat, gin]
    always: {model.layers: 2, model.hidden: 64, train.epochs: 1000, graph.neighbors: both, graph.self_loops: true}
    columns:                                            [graph.features]
    rows:
      texas wisconsin cornell actor chameleon squirrel: [raw]
      cora citeseer pubmed:                             [row_normalized]

  # The paper has no CAGNN over SAGE, so that gets this table and the default optimiser settings.
  - models: [cagnn_gcn, cagnn_gat, cagnn_gin, cagnn_sage]
    always: {model.layers: 2, model.hidden: 64, train.epochs: 1000}
    columns:                                            [graph.neighbors, graph.self_loops, graph.features]
    rows:
      texas wisconsin cornell actor chameleon squirrel: [out,             false,            raw]
      cora citeseer pubmed:                             [both,            true,             row_normalized]

  - models: [cagnn_gcn]
    columns:                       [train.lr, train.weight_decay, model.dropout]
    rows:
      texas cornell cora citeseer: [0.05,     0.0005,             0.5]
      wisconsin chameleon pubmed:  [0.01,     0.00005,            0.5]
      actor:                       [0.05,     0.0005,             0.0]
      squirrel:                    [0.001,    0.0,                0.0]

  - models: [cagnn_gat]
    columns:                            [train.lr, train.weight_decay, model.dropout]
    rows:
      texas cornell chameleon squirrel: [0.01,     0.0005,             0.5]
      cora citeseer pubmed:             [0.01,     0.0005,             0.5]
      wisconsin:                        [0.05,     0.0005,             0.5]
      actor:                            [0.05,     0.0005,             0.0]

  - models: [cagnn_gin]
    columns:                            [train.lr, train.weight_decay, model.dropout]
    rows:
      texas wisconsin chameleon pubmed: [0.01,     0.00005,            0.5]
      cornell cora:                     [0.01,     0.0005,             0.5]
      citeseer:                         [0.05,     0.0005,             0.5]
      actor:                            [0.05,     0.0005,             0.0]
      squirrel:                         [0.001,    0.00005,            0.1]
