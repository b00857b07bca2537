"""This package builds the graph, the splits and the task of a config, and the keys that identify them."""
