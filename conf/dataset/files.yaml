# Your own graph: dataset.edges, .nodes and .label, or one file as dataset.path
format: files
name: ${dataset_label:}
edges: null  # The table of edges, or a SIF, Pajek, Matrix Market, `.npy` or sparse `.npz` file.
nodes: null  # The table of nodes.
path: null  # [One file](own-graph.md#one-file) in place of both tables.
features: null  # A [separate file of features](own-graph.md#features).
label: null  # The column of classes.
# The column of ids: by default `id`, `node`, the first, or the one that the edges fit. `row_from_0` and `row_from_1`
# number the rows.
id: null
source: null  # The column of an edge's start: by default `source`, `from` or the first that holds nodes.
target: null  # That of its end: by default `target`, `to` or the second such.
split: null  # The column that holds `train`, `val` or `test`.
weight: null  # The column of [weights](edges.md#weights); `false` takes none.
time: null  # The column of the edges' [times](edges.md#times); `false` takes none.
as_of: null  # The moment that ages count from, by default the newest edge's. Later edges are left out.
bipartite: null  # `true` if an edge's ends are [two kinds of node](edges.md#two-kinds-of-node).
ignore: null  # Columns of either table that are no features, as in `[name,notes]`.
text: null  # Columns of free text, whose words become features.
categories: null  # Columns of numbers that are only codes, which the label may be too.
keep: null  # Columns to take as they are, though they look like ids, a layout, a split, codes or the label.
# `false` leaves [a matrix or a vector](own-graph.md#a-matrix-of-features) unscaled, as typing `graph.features` does.
scale: true
layout: null  # The edges are `pairs`, two `rows` like `edge_index`, an `adjacency_list` or a square `matrix`.
unlisted: refuse  # For an edge's end that the node table lacks: `refuse`, add it `unlabeled`, or `drop` the edge.
unlabeled: null  # A label that [means none](own-graph.md#the-labels); `false` makes every spelling a class.
directed: null  # Whether the edges have a [direction](own-graph.md#the-direction): `true`, `false` or `auto`.
header: auto  # Whether the first row is a header.
decimal: auto  # `point` or `comma`, if nothing shows what the text `1,234` means.
delimiter: null  # `comma`, `semicolon`, `tab`, `bar` or `space`.
encoding: null  # The code page of text files, as in `cp1250`.
dates: null  # `day_first`, `month_first` or `year_first`, if nothing shows what `01/02/2024` means.
# How a column's cells are [written](own-graph.md#numbers-and-times), as in `dataset.formats.date=%d/%m/%Y` or
# `dataset.formats.amount=de_DE`.
formats: null
comments: null  # `false` if ids can start with `#`.
score: auto
default_features: raw
nic_neighbors: in
