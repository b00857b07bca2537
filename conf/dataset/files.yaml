# Your own graph: dataset.edges, .nodes and .label, or one file as dataset.path
format: files
name: ${dataset_label:}
edges: null  # a table as below, or Pajek, Matrix Market, .npy, .npz
nodes: null  # CSV, TSV, whitespace-separated, Parquet or xlsx; gzipped too
path: null  # GraphML, GEXF, GML, node-link JSON, .npz, .mat or a Geom-GCN folder, in place of the two tables
features: null  # .npy, sparse .npz or JSON, in place of the node table's other columns; or a table of more
label: null  # this and the next five are columns: a header name, else a position from 0, or -1 for the last
id: null
source: null
target: null
split: null  # holds train, val and test
ignore: null  # as in [name,notes]
text: null  # columns of free text, taken as hashed bags of words
keep: null  # columns that are features, though they look like a layout or an identifier
layout: null  # of the edges: pairs, rows, adjacency_list, matrix. Without it, a file with two readings is refused
unlisted: refuse  # for an edge's end that the node table lacks: refuse, unlabeled, drop
unlabeled: null  # the label that means none; an empty one always does
directed: null  # false, unless dataset.path says otherwise
header: auto  # auto, true, false
decimal: auto  # auto, point, comma
delimiter: null  # comma, semicolon, tab, bar, space; null finds it
dates: null  # day_first or month_first, where the dates leave that open
comments: null  # false, if ids may start with #
score: accuracy  # or roc_auc, balanced_accuracy, f1_macro, average_precision
default_features: raw
nic_neighbors: in
