# The papers' settings. A table gives its models the values of a row on that row's data sets, and the
# values under `always` too. Later tables add to earlier ones. docs/models.md says where these depart
# from the printed text, and why. `tuned_on` lists the data sets for which the authors chose the settings.
# On any other, the recipe is only a fallback, and the model counts as untuned.

local_aggregation:
  - models: [mlp, gcn, sage]
    tuned_on: texas wisconsin cornell actor chameleon squirrel mixhop syn_products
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
      mixhop:                  [0.05,     0.1,           1024,         0.0,                both]
      syn_products syn_cora:   [0.05,     0.5,           512,          0.0,                both]

  # Signed features cannot be row-normalised. The paper has no syn-cora, which gets the settings of syn-products.
  - models: [mlp, gcn, sage]
    columns:        [graph.features]
    rows:
      mixhop:       [standardized]
      syn_products: [raw]

  # The paper's correlation with NIC on syn-products fits only neighbourhoods without self-loops.
  - models: [gcn, sage]
    columns:                 [graph.self_loops]
    rows:
      syn_products syn_cora: [false]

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

  # On Actor and Squirrel these are the authors' scripts, which differ from their Table 5.
  - models: [cagnn_gcn]
    tuned_on: &nine texas wisconsin cornell actor chameleon squirrel cora citeseer pubmed
    columns:                       [train.lr, train.weight_decay, model.dropout]
    rows:
      texas cornell cora citeseer: [0.05,     0.0005,             0.5]
      wisconsin chameleon pubmed:  [0.01,     0.00005,            0.5]
      actor:                       [0.05,     0.0005,             0.0]
      squirrel:                    [0.001,    0.00005,            0.1]

  - models: [cagnn_gat]
    tuned_on: *nine
    columns:                            [train.lr, train.weight_decay, model.dropout]
    rows:
      texas cornell chameleon squirrel: [0.01,     0.0005,             0.5]
      cora citeseer pubmed:             [0.01,     0.0005,             0.5]
      wisconsin:                        [0.05,     0.0005,             0.5]
      actor:                            [0.05,     0.0005,             0.0]

  - models: [cagnn_gin]
    tuned_on: *nine
    columns:                            [train.lr, train.weight_decay, model.dropout]
    rows:
      texas wisconsin chameleon pubmed: [0.01,     0.00005,            0.5]
      cornell cora:                     [0.01,     0.0005,             0.5]
      citeseer:                         [0.05,     0.0005,             0.5]
      actor:                            [0.05,     0.0005,             0.0]
      squirrel:                         [0.001,    0.00005,            0.1]

# From each baseline's official code. A row "*" holds its defaults, which apply on any graph.
authors:
  - models: [geom_gcn_i, geom_gcn_p, geom_gcn_s]
    tuned_on: *nine
    always:
      train.lr: 0.05
      train.epochs: 5000
      train.patience: 100
      train.stop: either
      train.schedule: plateau
      train.schedule_every: 50
      train.schedule_cut: 0.2
      graph.neighbors: in
    columns:                   [model.hidden, train.weight_decay]
    rows:
      "*":                     [32,           0.000005]
      texas wisconsin cornell: [32,           0.00005]
      chameleon squirrel:      [48,           0.000005]
      cora citeseer:           [16,           0.000005]
      pubmed:                  [64,           0.000005]

  # Keras's L2 of 5e-4, which it puts on the layers' matrices alone, is a weight decay of 1e-3.
  - models: [mixhop]
    always:
      model.dropout: 0.9
      model.feature_dropout: 0.7
      train.optimizer: sgd
      train.lr: 0.5
      train.weight_decay: 0.001
      train.no_decay: [q, norm.*]
      train.epochs: 400
      train.patience: 50
      train.schedule: linear
      train.schedule_every: 40
      train.schedule_cut: 0.01
    columns: [model.hidden]
    rows:
      "*":   [192]

  # Their norm rules out batches, so other graphs go without it.
  - models: [mixhop]
    columns: [model.whole_graph_norm]
    rows:
      texas wisconsin cornell actor chameleon squirrel cora citeseer pubmed mixhop: [true]

  - models: [mixhop]
    tuned_on: mixhop
    columns:  [model.hidden, model.feature_dropout, train.lr, train.weight_decay, train.patience]
    rows:
      mixhop: [60,           0.5,                   1.0,      0.01,               200]

  # Its authors give a grid and no choice. Their lower weight decay validated better for h2gcn1 on Texas, Chameleon
  # and Pubmed, and the graphs of the same families follow those.
  - models: [h2gcn1, h2gcn2]
    always: {train.epochs: 2000, graph.self_loops: false}
    columns:                                             [model.relu, model.dropout, train.weight_decay]
    rows:
      "*":                                               [true,       0.5,           0.001]
      texas wisconsin cornell chameleon squirrel pubmed: [true,       0.5,           0.00002]

  - models: [gprgnn]
    tuned_on: texas cornell actor chameleon squirrel cora citeseer pubmed
    always: {train.epochs: 1000, train.patience: 200, train.stop: trend, train.select: val_loss, train.no_decay: [gamma]}
    columns:     [train.lr, model.alpha, train.weight_decay, model.propagation_dropout]
    rows:
      "*":       [0.01,     0.1,         0.0005,             0.5]
      pubmed:    [0.05,     0.2,         0.0005,             0.5]
      chameleon: [0.05,     1.0,         0.0,                0.7]
      squirrel:  [0.05,     0.0,         0.0,                0.7]
      actor:     [0.01,     0.9,         0.0,                0.5]
      texas:     [0.05,     1.0,         0.0005,             0.5]
      cornell:   [0.05,     0.9,         0.0005,             0.5]

  - models: [fagcn]
    always: {model.hidden: 32, train.weight_decay: 0.00005, graph.self_loops: false}
    columns:                [train.select, train.patience]
    rows:
      "*":                  [val_score,    null]
      cora citeseer pubmed: [val_loss,     200]

  - models: [gcnii]
    tuned_on: texas wisconsin cornell chameleon cora citeseer pubmed
    always: {train.epochs: 1500, train.patience: 100, train.select: val_loss}
    columns:     [model.layers, model.alpha, model.theta, train.weight_decay]
    rows:
      cora:      [64,           0.2,         0.5,         0.0001]
      citeseer:  [64,           0.5,         0.5,         0.000005]
      pubmed:    [64,           0.1,         0.5,         0.000005]
      chameleon: [8,            0.2,         1.5,         0.0005]
      cornell:   [16,           0.5,         1.0,         0.001]
      texas:     [32,           0.5,         1.5,         0.0001]
      wisconsin: [16,           0.5,         1.0,         0.0005]

  # Its code keeps all stored edges directed. On WebKB we measured the undirected graph only, and so leave that.
  - models: [gcnii]
    columns:     [graph.neighbors]
    rows:
      chameleon: [out]

  - models: [nlmlp, nlgcn, nlgat]
    always: {model.hidden: 48, train.patience: 100, train.stop: trend}
    columns: [train.epochs, train.min_epochs]
    rows:
      "*":   [3000,         1500]

  - models: [nlmlp]
    tuned_on: texas wisconsin cornell actor
    always: {train.lr: 0.05}
    columns:     [train.weight_decay, model.dropout, model.sequence_dropout, model.kernel]
    rows:
      actor:     [0.0005,             0.0,           0.5,                    5]
      cornell:   [0.00005,            0.5,           0.0,                    3]
      texas:     [0.0005,             0.5,           0.0,                    5]
      wisconsin: [0.0005,             0.5,           0.0,                    3]

  - models: [nlgcn]
    tuned_on: chameleon squirrel
    always: {train.lr: 0.05, train.weight_decay: 0.0, model.dropout: 0.0}
    columns:     [model.hidden, model.sequence_dropout, train.epochs, train.min_epochs]
    rows:
      chameleon: [48,           0.0,                    6000,         3000]
      squirrel:  [96,           0.5,                    3000,         1500]

  # Its authors load a prepared graph whose direction they do not state. This one is better on validation.
  - models: [nlgcn]
    columns:     [graph.neighbors]
    rows:
      chameleon: [out]

  - models: [geom_gcn_i, geom_gcn_p, geom_gcn_s, h2gcn1, h2gcn2, gprgnn, fagcn, nlmlp, nlgcn, nlgat]
    columns: [graph.features]
    rows:
      texas wisconsin cornell actor chameleon squirrel cora citeseer pubmed: [row_normalized]

  - models: [gcnii]
    columns: [graph.features]
    rows:
      texas wisconsin cornell chameleon cora citeseer pubmed: [row_normalized]

  - models: [dir_gnn]
    always: {graph.neighbors: out, graph.self_loops: false}
    columns: []
    rows:
      "*":   []

  - models: [dir_gnn]
    tuned_on: chameleon squirrel
    always:
      model.hidden: 128
      model.alpha: 1.0
      model.dropout: 0.0
      train.weight_decay: 0.0
      train.epochs: 10000
      train.patience: 400
    columns:     [train.lr, model.layers]
    rows:
      chameleon: [0.005,    5]
      squirrel:  [0.01,     4]

  - models: [res_gcn, res_sage, res_gat]
    tuned_on: chameleon_filtered squirrel_filtered minesweeper roman_empire amazon_ratings
    columns:              [train.weight_decay, train.epochs, model.input_linear]
    rows:
      chameleon_filtered: [0.001,              200,          false]
      squirrel_filtered:  [0.0005,             500,          false]
      minesweeper:        [0.0,                2000,         false]
      roman_empire:       [0.0,                2500,         true]
      amazon_ratings:     [0.0,                2500,         false]

  - models: [res_gcn]
    columns:              [train.lr, model.hidden, model.layers, model.dropout, model.norm, model.residual]
    rows:
      chameleon_filtered: [0.005,    512,          5,            0.2,           none,       false]
      squirrel_filtered:  [0.01,     256,          4,            0.7,           batch,      true]
      minesweeper:        [0.01,     64,           12,           0.2,           batch,      true]
      roman_empire:       [0.001,    512,          9,            0.5,           batch,      true]
      amazon_ratings:     [0.001,    512,          4,            0.5,           batch,      true]

  - models: [res_sage]
    columns:              [train.lr, model.hidden, model.layers, model.dropout, model.residual]
    rows:
      chameleon_filtered: [0.01,     256,          4,            0.7,           true]
      squirrel_filtered:  [0.01,     256,          3,            0.7,           true]
      minesweeper:        [0.01,     64,           15,           0.2,           true]
      roman_empire:       [0.001,    256,          9,            0.3,           false]
      amazon_ratings:     [0.001,    512,          9,            0.5,           true]

  - models: [res_gat]
    columns:              [train.lr, model.hidden, model.layers, model.dropout]
    rows:
      chameleon_filtered: [0.01,     256,          2,            0.7]
      squirrel_filtered:  [0.005,    512,          7,            0.5]
      minesweeper:        [0.01,     64,           15,           0.2]
      roman_empire:       [0.001,    512,          10,           0.3]
      amazon_ratings:     [0.001,    512,          4,            0.5]

  - models: [sgc]
    always: {train.lr: 0.2, train.weight_decay: 0.000005, train.epochs: 100}
    columns: []
    rows:
      "*":   []

  - models: [appnp]
    tuned_on: cora citeseer pubmed
    always: {train.epochs: 1000, train.patience: 100, train.stop: either}
    columns: []
    rows:
      "*":   []

  - models: [fsgnn]
    always: {train.epochs: 1500, train.patience: 100, train.select: val_loss, graph.neighbors: out, graph.self_loops: false}
    columns: []
    rows:
      "*":   []

  - models: [fsgnn]
    tuned_on: *nine
    columns:     [model.selector_decay, train.weight_decay, model.output_decay, model.dropout, train.lr, model.selector_lr, model.normalize]
    rows:
      texas:     [0.001,                0.001,              0.0,                0.7,           0.01,     0.01,              true]
      wisconsin: [0.0001,               0.001,              0.0001,             0.5,           0.01,     0.01,              true]
      cornell:   [0.0,                  0.001,              0.001,              0.5,           0.01,     0.01,              true]
      actor:     [0.01,                 0.0001,             0.001,              0.7,           0.01,     0.01,              false]
      chameleon: [0.1,                  0.0,                0.0,                0.5,           0.005,    0.005,             true]
      squirrel:  [0.1,                  0.0,                0.001,              0.7,           0.01,     0.04,              true]
      cora:      [0.1,                  0.001,              0.0001,             0.6,           0.01,     0.01,              true]
      citeseer:  [0.0001,               0.001,              0.0,                0.5,           0.01,     0.005,             true]
      pubmed:    [0.01,                 0.0001,             0.0001,             0.7,           0.01,     0.005,             true]

  - models: [sgc, appnp, fsgnn, acm_gcn, glognn]
    columns: [graph.features]
    rows:
      texas wisconsin cornell actor chameleon squirrel cora citeseer pubmed: [row_normalized]

  - models: [acm_gcn, acm_gcn_plus]
    always: {train.epochs: 5000, train.patience: 200, train.stop: trend, train.select: val_loss}
    columns: []
    rows:
      "*":   []

  - models: [acm_gcn]
    tuned_on: *nine
    chosen_on_test: true
    columns:         [train.lr, train.weight_decay, model.dropout]
    rows:
      texas cornell: [0.05,     0.0005,             0.5]
      wisconsin:     [0.05,     0.001,              0.4]
      actor:         [0.01,     0.005,              0.0]
      chameleon:     [0.05,     0.00005,            0.7]
      squirrel:      [0.05,     0.000005,           0.7]
      cora:          [0.01,     0.00005,            0.6]
      citeseer:      [0.01,     0.000005,           0.3]
      pubmed:        [0.01,     0.00005,            0.4]

  - models: [acm_gcn_plus]
    tuned_on: *nine
    chosen_on_test: true
    columns:     [train.lr, train.weight_decay, model.dropout, model.structure, graph.features]
    rows:
      texas:     [0.01,     0.0005,             0.2,           true,            raw]
      wisconsin: [0.01,     0.001,              0.1,           true,            raw]
      cornell:   [0.05,     0.001,              0.1,           false,           row_normalized]
      actor:     [0.05,     0.005,              0.0,           false,           row_normalized]
      chameleon: [0.05,     0.0001,             0.7,           true,            raw]
      squirrel:  [0.002,    0.0001,             0.6,           true,            raw]
      cora:      [0.002,    0.0,                0.6,           false,           row_normalized]
      citeseer:  [0.01,     0.00005,            0.3,           false,           row_normalized]
      pubmed:    [0.05,     0.00005,            0.3,           false,           row_normalized]

  - models: [linkx]  # its authors give a grid, which is its `space`, and no winners
    always: {train.optimizer: adamw, train.weight_decay: 0.001, graph.self_loops: false}
    columns: []
    rows:
      "*":   []

  - &cited  # LINKX reads a paper's references, whereas the same authors' GNNs read the papers that cite it
    models: [linkx]
    columns:                   [graph.neighbors]
    rows:
      arxiv_year snap_patents: [out]

  - models: [glognn]
    always: {train.epochs: 2000, train.patience: 200, train.stop: trend, train.weight_decay: 0.00005}
    columns: []
    rows:
      "*":   []

  - models: [glognn]
    tuned_on: *nine
    columns:     [model.alpha, model.beta, model.gamma, model.delta, model.layers, model.hops, model.dropout, train.lr, train.weight_decay, train.patience]
    rows:
      texas:     [10.0,        0.01,       0.0,         1.0,         1,            2,          0.0,           0.01,     0.00005,            200]
      wisconsin: [0.5,         0.5,        0.0,         1.0,         3,            5,          0.0,           0.01,     0.00001,            200]
      cornell:   [0.0,         1.0,        0.0,         1.0,         2,            1,          0.0,           0.01,     0.00005,            200]
      actor:     [0.0,         1000.0,     0.1,         1.0,         2,            6,          0.0,           0.01,     0.001,              40]
      chameleon: [0.0,         1.0,        0.0,         0.0,         2,            1,          0.0,           0.01,     0.00005,            200]
      squirrel:  [0.0,         1.0,        0.0,         1.0,         2,            1,          0.8,           0.01,     0.00005,            200]
      cora:      [77.0,        1000.0,     0.8,         0.9,         2,            6,          0.8,           0.01,     0.00001,            40]
      citeseer:  [0.0,         1000.0,     0.8,         1.0,         3,            2,          0.9,           0.005,    0.00005,            40]
      pubmed:    [0.0,         2000.0,     0.8,         1.0,         1,            4,          0.5,           0.01,     0.00005,            40]

  - models: [polynormer]
    always: {train.lr: 0.001, train.weight_decay: 0.0}
    columns: []
    rows:
      "*":   []

  - models: [polynormer]
    tuned_on: roman_empire amazon_ratings minesweeper tolokers questions
    columns:          [model.heads, model.hidden, model.layers, model.global_layers, model.local_epochs, train.epochs, train.lr, model.feature_dropout, model.dropout, model.global_dropout, model.beta, model.pre_norm]
    rows:
      roman_empire:   [8,           64,           10,           2,                   100,                2600,         0.001,    0.15,                  0.3,           0.5,                  0.5,        false]
      amazon_ratings: [2,           256,          10,           1,                   200,                2700,         0.001,    0.2,                   0.3,           null,                 null,       false]
      minesweeper:    [8,           64,           10,           3,                   100,                2100,         0.001,    0.2,                   0.3,           null,                 null,       false]
      tolokers:       [16,          60,           7,            4,                   100,                900,          0.001,    0.2,                   0.5,           null,                 0.1,        false]
      questions:      [8,           64,           5,            3,                   200,                1700,         0.00003,  0.15,                  0.2,           0.5,                  0.4,        true]

  - models: [logreg, trees]  # one fit counts as one epoch. The trees look both ways along a directed edge.
    always: {train.epochs: 1, graph.neighbors: out, graph.self_loops: false}
    columns: []
    rows:
      "*":   []

  - models: [link, svd, vote]
    always: {train.epochs: 1, graph.self_loops: false, graph.repeats: true}
    columns: []
    rows:
      "*":   []

  - models: [auto]  # what its members start from
    always: {train.epochs: 200, train.patience: 60, train.stop: either}
    columns: []
    rows:
      "*":   []

# recipe=auto takes these where the authors' settings are only a fallback, or were `chosen_on_test`. We chose them on the
# validation nodes of other graphs, as docs/results.md describes.
general:
  - models: [linkx]
    always: {graph.self_loops: false}
    columns: [model.layers, train.lr, train.weight_decay]
    rows:
      "*":   [1,            0.01,     0.001]

  - *cited

  - models: [acm_gcn, acm_gcn_plus]
    always: {train.epochs: 5000, train.patience: 200, train.stop: trend, train.select: val_loss}
    columns: [train.lr, train.weight_decay]
    rows:
      "*":   [0.05,     0.005]

  - models: [polynormer]
    columns: [train.lr, train.weight_decay]
    rows:
      "*":   [0.005,    0.0]

  - models: [appnp]
    always: {train.epochs: 1000, train.patience: 100, train.stop: either}
    columns: [model.alpha]
    rows:
      texas wisconsin cornell actor chameleon squirrel: [0.9]

  - models: [fagcn]
    always: {model.hidden: 32, train.weight_decay: 0.00005, graph.self_loops: false, graph.features: row_normalized}
    columns: [train.lr, model.epsilon]
    rows:
      texas wisconsin cornell actor chameleon squirrel: [0.05, 0.7]

  - models: [acm_gcn]
    columns: [graph.features]
    rows:
      texas wisconsin cornell actor chameleon squirrel cora citeseer pubmed: [row_normalized]

  - models: [gprgnn]
    always: {train.epochs: 1000, train.patience: 200, train.stop: trend, train.select: val_loss, train.no_decay: [gamma]}
    columns: [train.lr, model.alpha]
    rows:
      "*":   [0.01,     1.0]

  - models: [mixhop]
    always: {train.no_decay: [q, norm.*]}
    columns: [train.lr, train.weight_decay]
    rows:
      "*":   [0.05,     0.005]
