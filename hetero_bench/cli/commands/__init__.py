"""Each command is a module, whose `run` wires the other packages together."""
