"""Save and load a fitted model, and let it answer on any graph."""
