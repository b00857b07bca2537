"""Users' files, on their way to a graph.

formats/ opens a file as tables or arrays, and headers.py and layouts.py find what their rows and columns are.
preparing.py makes a graph of those raw parts, for a training or for a saved model: joining.py ties the edges to the
nodes, columns.py gives each column its role, and rules.py and encoding.py turn the columns into features.
edge_columns.py reads the edges' other columns, summaries.py makes features of them, and timeline.py splits by time.
"""
