"""Training a large graph in sampled batches."""
