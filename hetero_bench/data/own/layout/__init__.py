"""Finding out which column is what, and tying the edges to the nodes."""
