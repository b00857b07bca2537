"""One module a command. Each has a `run` that wires the other packages together."""
