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
split: null  # holds train, val and test; null finds such a column
weight: null  # a column of the edges; null finds one called weight, and false takes none
time: null  # a column of the edges with dates or numbers; null finds it, and false takes none
as_of: null  # the moment that ages count from, as in 2024-06-30; later edges are left out. null: the newest edge's
bipartite: null  # true if the ends of an edge are two kinds of node, whose ids may coincide
ignore: null  # columns of the nodes or the edges, as in [name,notes]
text: null  # columns of free text, taken as hashed bags of words
categories: null  # columns of numbers that are codes
keep: null  # columns to take as they are, though they look like a layout, an identifier, a split, codes or the label
scale: true  # false leaves a matrix or a vector as it is, whatever the size of its numbers
layout: null  # of the edges: pairs, rows, adjacency_list, matrix. Without it, a file with two readings is refused
unlisted: refuse  # for an edge's end that the node table lacks: refuse, unlabeled, drop
unlabeled: null  # a label that means none, beside -1, unknown and the like; false makes every spelling a class
directed: null  # true, false, or auto for what the edges show. null: what the file says; else false, but auto for model=auto
header: auto  # auto, true, false
decimal: auto  # auto, point, comma
delimiter: null  # comma, semicolon, tab, bar, space; null finds it
encoding: null  # of text files, as in cp1250; null finds it
dates: null  # day_first, month_first or year_first, where the dates leave that open
comments: null  # false, if ids may start with #
score: auto  # by the sizes of the classes; or accuracy, roc_auc, balanced_accuracy, f1_macro, average_precision
default_features: raw
nic_neighbors: in
