"""From a config to the graph, the splits and the task that it describes, and the keys that identify them."""
