"""Find out which column is what, and tie the edges to the nodes."""
