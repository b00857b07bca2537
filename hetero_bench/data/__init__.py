"""This package knows of graphs: where they come from, how they are split, and what `graph.*` does to them."""
