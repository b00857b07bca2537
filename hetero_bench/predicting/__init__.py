"""A fitted model, its files, and its answers on any graph."""
