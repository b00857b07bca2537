"""Users' files, on their way to a graph.

formats/ opens a file as tables of text. headers.py and layouts.py find what their rows and columns are, joining.py
ties the edges to the nodes, and columns.py gives each column its role. assembly.py makes the graph of those parts.
"""
