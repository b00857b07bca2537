# Your own graph: dataset.edges, .nodes and .label, or one file as dataset.path
format: files
name: ${dataset_label:}
edges: null  # CSV, TSV, whitespace-separated, Parquet or xlsx; gzipped too
nodes: null
path: null  # GraphML, GML, .npz, .mat or a Geom-GCN folder, in place of the two tables
features: null  # .npy, sparse .npz or JSON, in place of the node table's other columns
label: null  # this and the next five are columns: a header name, else a position from 0, or -1 for the last
id: null
source: null
target: null
split: null  # holds train, val and test
ignore: null  # as in [name,notes]
unlabeled: null  # the label that means none; an empty one always does
directed: null  # false, unless a GraphML or GML file says otherwise
header: auto  # auto, true, false
decimal: auto  # auto, point, comma
score: accuracy
default_features: raw
nic_neighbors: in
